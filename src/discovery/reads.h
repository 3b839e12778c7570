/*
 * Discovery's reading of NodeDescription, NodeInfo, SwitchInfo and PortInfo, and its clearing of a
 * switch's PortStateChange. The reply to a Set of SwitchInfo or PortInfo is a reading too, so
 * whoever sends one has it recorded here.
 */
#pragma once

#include "discovery/probes.h"
#include "discovery/vendor.h"

struct reads {
	struct context *context;
	struct fabric *fabric;
	struct survey *survey;
	struct presence *presence;
	struct probes *probes;
	struct vendor *vendor;
};

/* Gives the survey's walker its sources. */
void reads_init(struct reads *reads, struct probes *probes, struct vendor *vendor);

/* Reads PortStateChange once more on the switches that owe it. Its owner is the struct reads. */
extern const struct source_kind owed_check_source;

uint32_t reads_port_modifier(const struct reads *reads, uint32_t port, uint8_t method);

/* Each records the reply to a Set. */
void reads_port_was_set(struct reads *reads, uint32_t port, const uint8_t *data);
void reads_switch_was_set(struct reads *reads, uint32_t node, const uint8_t *data);

/* After a Set that failed, its subject is stale. */
void reads_port_set_failed(struct reads *reads, uint32_t port);
void reads_switch_set_failed(struct reads *reads, uint32_t node);

/* A Set of the switch's SwitchInfo that changes nothing, for the caller to amend. */
struct switch_info reads_switch_unchanged(const struct reads *reads, uint32_t node);
