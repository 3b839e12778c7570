/*
 * Reads the definitions of partitions.conf as they are written. Several may name the same
 * partition, and partitions.c merges them. Any thread.
 */
#pragma once

#include "config/membership.h"
#include "wire/attributes.h"

/* Zero stands for "not given" wherever it is no valid value. */
struct group_flags {
	uint8_t mtu, rate, sl, tclass;
	uint16_t scopes; /* a bit for each */
	uint32_t qkey, flow_label;
	bool has_sl, has_qkey;
};

struct written_group {
	uint8_t mgid[16];
	struct group_flags flags; /* those of the definition, overlaid with the group's own */
	unsigned line;
};

/* Besides a bit for each node type. */
enum { PORTS_SELF = 1 << 0 };

struct written_member {
	uint64_t guid;
	uint8_t ports; /* what a keyword names; 0 for a GUID */
	uint8_t membership;
};

struct definition {
	char *name;
	uint16_t pkey; /* 0 if none is given */
	bool ipoib, index0;
	struct group_flags flags;
	unsigned line;
	GArray *members, *groups;
};

/* An array of struct definition that frees what they hold. */
GArray *partitions_read_definitions(const char *file, const char *text, GPtrArray *notices,
				    GError **error);
