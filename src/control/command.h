/*
 * What a command is. The socket, the console and `weft web` share one table of them (commands.c).
 * A handler runs in the daemon, on the core's thread, and gives JSON. A renderer turns that JSON
 * into text wherever the reader is, and knows nothing else.
 */
#pragma once

#include "control/output.h"

struct call;

/* Also the exit statuses of `weft`. */
enum outcome {
	OUTCOME_OK = 0,
	OUTCOME_FAILED = 1,	 /* refused, not found, timed out, or the answer is bad news */
	OUTCOME_USAGE = 2,	 /* the request itself is malformed */
	OUTCOME_UNREACHABLE = 3, /* no daemon answered */
};

enum argument_kind {
	ARGUMENT_REQUIRED, /* a word; in JSON, a string */
	ARGUMENT_OPTIONAL, /* a word that may be left out */
	ARGUMENT_REST,	   /* all remaining words; in JSON, an array of strings */
	ARGUMENT_FLAG,	   /* --name; in JSON, true */
	ARGUMENT_VALUE,	   /* --name VALUE; in JSON, a string */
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
	bool changes;	   /* only root and the daemon's own user may call it */
	bool console_only; /* on the console it also hides a general command of the same name */

	/* Gets arguments that fit the list above. See call.h for how to answer. */
	void (*handle)(struct call *call);
	/* For the result, unless that is JSON null. */
	void (*render)(const json_t *result, struct output *out);
	/* For each streamed item; NULL if the command does not stream. */
	void (*render_item)(const json_t *item, struct output *out);
};

/* The table, in the order of `weft help`, ended by NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name, bool on_console);

/* Turns typed words (those after the command's name, ended by NULL) into an arguments object. */
json_t *command_parse(const struct command *command, char *const *words, GError **error);

/* Whether an arguments object from outside fits the command. */
bool command_check(const struct command *command, const json_t *arguments, GError **error);

/* These read an arguments object. Text is NULL if absent; an absent number leaves *value alone. */
const char *argument_text(const json_t *arguments, const char *name);
bool argument_flag(const json_t *arguments, const char *name);
bool argument_number(const json_t *arguments, const char *name, uint64_t max, uint64_t *value,
		     GError **error);

/* Usage, arguments and example. `prefix` is "weft ", or empty on the console. */
void command_help(const struct command *command, const char *prefix, struct output *out);
