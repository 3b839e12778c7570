/* Paths and groups choose P_Keys, MTUs and rates by the same rules, which are here. All is pure. */
#pragma once

#include "fabric/fabric.h"
#include "wire/sa_records.h"
#include "wire/sa_values.h"

static inline uint16_t pkey_partition(uint16_t pkey)
{
	return pkey & ~PKEY_FULL;
}

/* The table's best key for this key's partition, or 0. */
uint16_t pkeys_lookup(const struct pkey_list *table, uint16_t pkey);

/* Whether a holder of `pkey` can talk to a port with this table: one must be a full member. */
bool pkeys_admit(const struct pkey_list *table, uint16_t pkey);

/* Whether the holders of these tables can talk, in any partition. */
bool pkeys_shared(const struct pkey_list *one, const struct pkey_list *other);

/* What a query asks of an MTU, a rate or a lifetime. It counts only if both parts are masked. */
struct selection {
	enum sa_selector selector;
	int64_t value;
};

static inline struct selection selection_of(uint64_t mask, uint64_t components, unsigned selector,
					    int64_t value)
{
	return (struct selection){ (mask & components) == components ? selector : SELECT_BEST,
				   value };
}

bool selection_allows(struct selection selection, int64_t value);

/* The highest value up to `ceiling` that the selection allows; negative if there is none. */
int64_t selection_highest(struct selection selection, int64_t ceiling);

/* The capabilities that say which rate codes an end port knows, for sa_rate_code. */
uint16_t port_rate_knowledge(const struct fabric *fabric, uint32_t port);
