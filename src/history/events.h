/* What happened, with its kind and its nodes: writing events to the history, and finding them. */
#pragma once

#include "fabric/findings.h"
#include "history/ports.h"

enum history_kind {
	HISTORY_STARTED,
	HISTORY_STOPPED,
	HISTORY_ROLE,
	HISTORY_SUBNET_UP,
	HISTORY_SWITCH_LOST,
	HISTORY_SWITCH_ARRIVED,
	HISTORY_SWITCH_RESET,
	HISTORY_HOST_LOST,
	HISTORY_HOST_ARRIVED,
	HISTORY_LINK_DOWN,
	HISTORY_LINK_UP,
	HISTORY_FINDING_OPENED,
	HISTORY_FINDING_CLOSED,
	HISTORY_DRAIN,
	HISTORY_UNDRAIN,
	HISTORY_FORGET,
	HISTORY_COMMAND,
	HISTORY_GAP,
	HISTORY_KINDS,
};

/* As they are stored and shown. */
extern const char *const history_kind_names[HISTORY_KINDS];

struct history_event {
	int64_t id; /* given by the file; it only rises */
	int64_t time_ms;
	enum history_kind kind;
	enum severity severity;
	char *finding; /* the kind of the finding that opened or closed, or NULL */
	char *who;     /* who ordered it, or NULL */
	char *text;
	/* Of struct history_port. Where one link is meant, its two ends come first. */
	GArray *ports;
};

/* A GArray of struct history_event that frees what they hold. */
GArray *history_events_new(void);

/* Also adds each link that fell by itself to its cable's record. */
void history_events_write(struct database *database, const GArray *events);

struct history_window {
	int64_t since_ms, until_ms; /* since 1970, both included */
};

struct history_filter {
	struct history_window window;
	int64_t after_id;
	const GArray *ports; /* of struct history_port, of which one must fit; NULL for any */
	char **kinds;	     /* of events or of findings, of which one must fit; NULL for any */
	unsigned limit;
};

/* The newest that fit, oldest first. `more` tells whether older ones were left out. */
GArray *history_events_read(struct database *database, const struct history_filter *filter,
			    bool *more);

struct history_falls {
	struct history_port port; /* without a name */
	uint32_t count;
	int64_t last_ms;
};

/* For each port whose link fell in that time, for whatever cause, a struct history_falls. */
GArray *history_events_falls(struct database *database, struct history_window window);

bool history_events_have_finding(struct database *database, const char *kind);

/* The time of the oldest event, or 0. */
int64_t history_events_begin_ms(struct database *database);

/* Drops what is older, and then the oldest until `most` are left. Returns whether any went. */
bool history_events_expire(struct database *database, int64_t before_ms, int64_t most);
int64_t history_events_count(struct database *database);

/* An estimate, from the newest. */
uint64_t history_events_bytes(struct database *database);
