/* The queries to one performance agent, and what their answers mean. */
#pragma once

#include "perf/records.h"

/* In this order. Those from POLL_NARROW to POLL_CLEAR_FEC are about one port. */
enum poll_step {
	POLL_CAPABILITIES,
	POLL_NARROW,
	POLL_EXTENDED,
	POLL_FEC,
	POLL_CLEAR,
	POLL_CLEAR_FEC,
	POLL_FIRMWARE,
};

/* The walk through one agent's ports. It has one query out at a time, to spare the device. */
struct poll {
	bool active, waiting;
	uint32_t agent; /* the end port that answers */
	uint32_t port;
	uint64_t node_guid;
	enum poll_step step;
	uint8_t redirections;
	uint32_t to_clear;
	struct sample sample;
};

void poll_start(struct perf *perf, struct poll *poll, uint32_t agent);
void poll_send(struct perf *perf, struct poll *poll, uint64_t now_us);

/* The channel's handler. A request's note is a pointer to its poll. */
void poll_done(void *owner, void *note, const struct reply *reply);
