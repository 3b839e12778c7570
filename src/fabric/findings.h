/*
 * What is wrong at the moment. A finding is logged once when it opens or changes and once when it
 * closes, and stands in `weft status` meanwhile. The core's thread only.
 */
#pragma once

#include "base/log.h"

enum severity { SEVERITY_NOTICE, SEVERITY_WARNING, SEVERITY_ERROR };

/* Define each kind once, as a static constant, where it is raised. */
struct finding_kind {
	const char *name; /* stable: it appears in JSON and metrics */
	enum severity severity;
	const char *remedy;
};

struct finding {
	const struct finding_kind *kind;
	uint32_t port; /* the fabric port it concerns, or NO_INDEX */
	uint64_t since_us;
	char *text;
};

struct findings;

struct findings *findings_new(struct log *log);
void findings_free(struct findings *findings);

/* Opens or rewords the one finding of this kind at this port. */
void findings_raise(struct findings *findings, const struct finding_kind *kind, uint32_t port,
		    uint64_t now_us, const char *format, ...) G_GNUC_PRINTF(5, 6);
/* One finding for the whole fabric that lists these strings, or none if there are none. */
void findings_raise_list(struct findings *findings, const struct finding_kind *kind,
			 uint64_t now_us, const GPtrArray *texts);

void findings_close(struct findings *findings, const struct finding_kind *kind, uint32_t port);

/* These drop without a word what can no longer be known: one finding, or all of a port. */
void findings_forget(struct findings *findings, const struct finding_kind *kind, uint32_t port);
void findings_forget_port(struct findings *findings, uint32_t port);

const struct finding *findings_find(const struct findings *findings,
				    const struct finding_kind *kind, uint32_t port);

/* The open findings, worst first and then oldest first. Valid until they next change. */
GPtrArray *findings_list(const struct findings *findings);

/* Rises whenever a finding opens or closes. */
uint64_t findings_version(const struct findings *findings);

/* Puts a node's new name, in quotes, for its old one in the findings at a port. */
void findings_rename(struct findings *findings, uint32_t port, const char *old_name,
		     const char *new_name);

/* A list of struct finding that owns its texts, and so may go to any thread. */
GArray *finding_list_new(void);
void finding_list_add(GArray *list, const struct finding_kind *kind, uint32_t port,
		      uint64_t since_us, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The open findings as such a list, in the order of findings_list. */
GArray *findings_copy(const struct findings *findings);

/* Of these kinds, which end with NULL, opens those in the list and closes all others. */
void findings_replace(struct findings *findings, const struct finding_kind *const *kinds,
		      const GArray *list, uint64_t now_us);

const char *severity_name(enum severity severity);
