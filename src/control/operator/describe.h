/* The JSON that several commands share, and how it reads as text. Any thread. */
#pragma once

#include "control/output.h"
#include "fabric/fabric.h"
#include "fabric/findings.h"
#include "routing/graph.h"

/* Down for a port that is absent or unread. */
enum link_state port_state(const struct fabric *fabric, uint32_t port);

/* The port's peer; of a dead link, the last one, unless that has found another; or NO_INDEX. */
uint32_t port_far_end(const struct fabric *fabric, uint32_t port);

/* Absent, and every port that it was cabled to leads to something else now. */
bool node_is_replaced(const struct fabric *fabric, uint32_t node);

enum endpoint_kind node_kind(const struct fabric_node *node);
/* NAME of a managed switch's "MF0;NAME:MODEL/U1"; else the whole name. Not terminated. */
const char *node_given_name(const char *name, size_t *length);

const char *node_kind_name(const struct fabric_node *node);
const char *link_state_name(enum link_state state);

json_t *describe_guid(uint64_t guid);
json_t *describe_pkey(uint16_t pkey);

/* ISO 8601 in UTC, from microseconds since 1970. */
json_t *describe_time(int64_t wall_us);

/* Null for NAN. */
json_t *describe_number(double value);

/* {"node", "guid", "port"}, or null for NO_INDEX. */
json_t *describe_port(const struct fabric *fabric, uint32_t port);

/* Such as "4x EDR"; null for a port that is down. */
json_t *describe_speed(const struct fabric *fabric, uint32_t port);

json_t *describe_finding(const struct fabric *fabric, const struct finding *finding,
			 uint64_t now_us, int64_t wall_offset_us);

/* A string that may hold any bytes; and several, as an array. */
json_t *describe_text(const char *raw);
json_t *describe_texts(const GPtrArray *texts);

/* A port as commands take it: NAME:PORT. Empty for null. */
struct label show_port(const json_t *port);

/* Such as "3 min" and "1.2 GB/s"; the second is "-" for null. */
struct label show_age(double seconds);
struct label show_bytes_rate(const json_t *rate);

enum style show_state_style(const char *state);
void show_findings(const json_t *findings, size_t most, struct output *out);

/* Each string of an array on a line of its own, after the prefix. */
void show_texts(const json_t *texts, const char *prefix, struct output *out);

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* Walks over a JSON array, declaring `item`. */
#define FOR_ITEMS(item, array)                                                                    \
	for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)      \
		for (const json_t *item = json_array_get(array, item##_index); item; /* NOLINT */ \
		     (item) = NULL)
