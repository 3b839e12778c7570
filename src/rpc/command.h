/*
 * A command's syntax: its name, its arguments and its help. `weft` and the console parse typed
 * words by it, and the daemon checks each request against it. Any thread.
 */
#pragma once

#include "base/error.h"
#include "rpc/json.h"

#define NAME_HELP "a description, GUID or LID, with :PORT for one port"
#define NAMES_HELP "descriptions, host lists, GUIDs or LIDs, with :PORT for one port"

/* Also the exit statuses of `weft`. */
enum outcome {
	OUTCOME_OK = 0,
	OUTCOME_FAILED = 1,	 /* refused, not found, timed out, or the answer is bad news */
	OUTCOME_USAGE = 2,	 /* the request itself is malformed */
	OUTCOME_UNREACHABLE = 3, /* no daemon answered */
};

enum outcome outcome_of(enum error_code code);

enum argument_kind {
	ARGUMENT_REQUIRED, /* a word; in JSON, a string */
	ARGUMENT_OPTIONAL, /* a word that may be left out */
	ARGUMENT_REST,	   /* all remaining words; in JSON, an array of strings */
	ARGUMENT_NAMES, /* all remaining words, at least one; in JSON, a string or such an array */
	ARGUMENT_ANY_NAMES, /* the same, but it may be left out */
	ARGUMENT_FLAG,	    /* --name; in JSON, true */
	ARGUMENT_PATH,	/* --name FILE, which the daemon opens, so a typed one is made absolute */
	ARGUMENT_VALUE, /* --name VALUE; in JSON, a string */
};

struct argument {
	const char *name; /* lower case, without leading dashes */
	enum argument_kind kind;
	const char *help;
};

enum { COMMAND_ARGUMENTS_MAX = 24 };

struct command {
	const char *name;
	const char *summary; /* one line, with no full stop */
	const char *details; /* more for `weft help NAME`, or NULL */
	const char *example; /* what follows "weft " */
	struct argument arguments[COMMAND_ARGUMENTS_MAX];
	bool changes;	  /* only root and the daemon's own user may call it */
	bool for_tenants; /* tenant_api_user may call it, and no other */
	bool for_jobs;	  /* job_user may call it too */
	bool streams;	  /* it may send items ahead of its result */
};

/* The argument after `previous`, or the first for NULL; NULL after the last. */
const struct argument *command_next_argument(const struct command *command,
					     const struct argument *previous);

/* Turns typed words (those after the command's name, ended by NULL) into an arguments object. */
json_t *command_parse(const struct command *command, char *const *words, GError **error);

/* Whether an arguments object from outside fits the command. */
bool command_check(const struct command *command, const json_t *arguments, GError **error);

/* These read an arguments object. Text is NULL if absent; an absent number leaves *value alone. */
const char *argument_text(const json_t *arguments, const char *name);
bool argument_flag(const json_t *arguments, const char *name);
bool argument_number(const json_t *arguments, const char *name, uint64_t max, uint64_t *value,
		     GError **error);

/* The words of an argument that takes several; NULL if absent. Free only the array, with g_free. */
const char **argument_words(const json_t *arguments, const char *name);
