/*
 * What all parts of the manager share: the observed fabric, the settings, the time, and the ways to
 * tell news. It holds nothing that a part has concluded. Each part keeps that to itself, in
 * columns, which are arrays that run parallel to the fabric's and grow with them. The core's thread
 * only.
 */
#pragma once

#include "base/indices.h"
#include "fabric/events.h"
#include "fabric/fabric.h"
#include "fabric/findings.h"

struct sm_counters {
	uint64_t gets, sets, lft_writes, mft_writes;
	uint64_t timeouts, bad_statuses, failed_sends;
	uint64_t traps, traps_throttled, bad_packets;
	uint64_t passes, routings, repairs;
	/* From the first news of a change to the last write. */
	uint64_t last_repair_us, total_repair_us;
	uint64_t last_routing_us;
};

struct context {
	struct fabric *fabric;
	struct findings *findings;
	struct log *log;
	const struct settings *settings;
	const struct config *config; /* that of the settings */
	uint64_t own_guid;
	uint64_t now_us;
	struct sm_counters counters;
	GArray *listeners, *columns;
};

/* With an empty fabric and no settings. Clearing frees the columns too. */
void context_init(struct context *context, struct log *log, uint64_t own_guid, uint64_t now_us);
void context_clear(struct context *context);

/* Listeners are called in the order in which they came, and stay as long as the context. */
void context_listen(struct context *context,
		    void (*listener)(void *owner, const struct fabric_event *event), void *owner);

void emit(struct context *context, enum event_kind kind, const void *detail);
void emit_node(struct context *context, enum event_kind kind, uint32_t node);
void emit_port(struct context *context, enum event_kind kind, uint32_t port);
void emit_endpoint(struct context *context, enum event_kind kind, uint32_t endpoint);
void emit_event(struct context *context, const struct fabric_event *event);

enum column_scope { BY_NODE, BY_PORT, BY_SWITCH, BY_ENDPOINT };

/* Keeps the pointer `array` pointing at an item for each index. New items are all zeros. */
#define CONTEXT_COLUMN(context, scope, array) \
	context_add_column(context, scope, &(array), sizeof(*(array)))
void context_add_column(struct context *context, enum column_scope scope, void *pointer,
			size_t item_size);

/* Call whenever the fabric has grown. */
void context_grow_columns(struct context *context);

/* A deadline that has passed wakes nobody. */
static inline uint64_t if_ahead(const struct context *context, uint64_t time_us)
{
	return time_us > context->now_us ? time_us : NEVER;
}
