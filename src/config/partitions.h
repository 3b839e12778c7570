/*
 * The partitions say which port holds which P_Key, and which multicast groups exist before anyone
 * joins. They come from partitions.conf, and do not change once parsed.
 */
#pragma once

#include "config/membership.h"
#include "config/tenants.h"
#include "wire/attributes.h"

/* What a file with no rule means, and how to ask for that on purpose. */
#define PARTITIONS_OPEN_RULE "Default=0x7fff, ipoib : ALL=full ;"

/* An end port, as policy sees it. */
struct policy_port {
	uint64_t guid;
	enum node_type type;
	bool is_sm; /* this manager's own port */
	/* Only the QoS policy looks at these two. */
	const char *description;
	uint8_t number;
};

/* One mention of ports in one definition. */
struct partition_grant {
	uint64_t guid;	/* 0 where a keyword names the ports */
	uint32_t order; /* of mention in the file: the last one decides */
	uint16_t pkey;
	uint8_t membership;
	bool index0;
};

struct partitions {
	GArray *list;	      /* struct partition, by P_Key; the default one is always there */
	unsigned rule_count;  /* definitions in the file; 0 means the open default */
	uint16_t written_sls; /* a bit for each SL that the file names, with QoS on or off */
	bool has_both;	      /* some member is given both keys */
	GPtrArray *warnings;  /* strings: where the file hardly means what it says */

	/* Arrays of struct partition_grant, by GUID and then by rank. */
	GArray *by_type[NODE_GUEST + 1], *by_self, *by_guid;
	GHashTable *first_by_guid;
};

/*
 * A text with no definition gives the open default: all ports full members, with IPoIB.
 * Without `qos`, every SL is 0.
 */
struct partitions *partitions_parse(const char *file, const char *text, bool qos,
				    GPtrArray *notices, GError **error);
void partitions_free(struct partitions *partitions);

/* Ignores the membership bit. NULL if there is no such partition. */
const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey);

/* The same, but NULL for a default partition that the file does not mention. */
const struct partition *partitions_find_in_file(const struct partitions *partitions, uint16_t pkey);

/* Whether an adapter that the file does not name is a full member of the default partition. */
bool partitions_default_is_open(const struct partitions *partitions);

/* The order that fills a table: as under OpenSM, by the P_Key's low byte, then its high byte. */
static inline unsigned partition_rank(uint16_t pkey)
{
	return (pkey & 0xff) << 8 | (pkey & PKEY_DEFAULT) >> 8;
}

/*
 * Replaces `grants` (struct partition_grant) with one for each of the port's partitions, by rank.
 * The default partition is always among them, and comes last.
 */
void partitions_of_port(const struct partitions *partitions, const struct policy_port *port,
			GArray *grants);

/*
 * Adds the port's tenants to what partitions_of_port gave. A tenant whose P_Key the file also
 * defines grants nothing, since its members would otherwise meet the file's.
 */
void partitions_add_tenants(const struct partitions *partitions, const struct tenants *tenants,
			    uint64_t guid, GArray *grants);

/* Appends to `changes` (strings) a line for each partition that was added, removed or changed. */
void partitions_describe_changes(const struct partitions *before, const struct partitions *after,
				 GPtrArray *changes);
