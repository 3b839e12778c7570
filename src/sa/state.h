/* What the modules of the SA share. Each keeps its own part behind a pointer here. */
#pragma once

#include "config/security.h"
#include "fabric/findings.h"
#include "mad/requester.h"
#include "sa/counters.h"
#include "sa/path.h"

/* Each kind of message has its own bound, so that a flood of one hides no other. */
enum warning {
	WARNING_DROPPED,
	WARNING_DENIED,
	WARNING_LIMIT,
	WARNING_JOIN,
	WARNING_NO_GROUP,
	WARNING_POLICY,
	WARNING_SEND,
	WARNING_KINDS,
};

struct sa {
	const struct published *view;
	struct requester *requester;
	struct log *log;
	struct findings *findings;
	struct sa_counters counters;
	uint64_t change_count;
	uint64_t now_us; /* of the latest call */
	struct log_limit warnings[WARNING_KINDS];

	GPtrArray *clients; /* by endpoint; NULL where there is none yet */
	GHashTable *endpoint_of_alias;
	struct path_floor floor;
	GQueue tables; /* unfinished answers, oldest first */
	struct groups *groups;
	struct services *services;
	struct subscriptions *subscriptions;
	GQueue changed_aliases; /* endpoints */
	uint32_t last_assigned_alias;
};

static inline const struct config *sa_config(const struct sa *sa)
{
	return sa->view->settings->config;
}

#define sa_warn(sa, kind, ...) \
	log_limited((sa)->log, &(sa)->warnings[kind], (sa)->now_us, LOG_LEVEL_ERROR, __VA_ARGS__)
