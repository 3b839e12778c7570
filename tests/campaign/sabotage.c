/*
 * Proves that the campaign can fail. It lies to a manager about what devices did, which leaves the
 * fabric as a manager with the matching bug would.
 */
#include "campaign/trial.h"

enum { SWALLOW_ONE_IN = 4 };

struct saboteur {
	struct tap tap;
	const struct campaign_options *options;
	GHashTable *sets;	/* the struct smp of each Set to be lied about, by TID */
	GHashTable *was_active; /* of port_name */
	struct rng rng;
};

static gpointer tid_of(const struct smp *smp)
{
	return GUINT_TO_POINTER((uint32_t)smp->tid);
}

static gpointer port_name(const struct smp *smp)
{
	uint64_t hash = smp->modifier & ~PORT_INFO_EXTENDED_SPEEDS;

	for (unsigned hop = 1; hop <= smp->hop_count; hop++)
		hash = rng_mix(hash) + smp->initial_path[hop];
	return GUINT_TO_POINTER((uint32_t)hash);
}

static void outgoing(struct tap *tap, uint8_t *mad)
{
	struct saboteur *saboteur = (struct saboteur *)tap;
	const struct campaign_options *options = saboteur->options;
	struct smp smp;

	smp_decode(&smp, mad);
	if (smp.method != MAD_SET || smp.attribute == ATTR_SM_INFO)
		return;

	bool swallows = options->sabotage == SABOTAGE_SWALLOW_SETS &&
			smp.attribute == options->attribute &&
			rng_below(&saboteur->rng, SWALLOW_ONE_IN) == 0;

	if (swallows || options->sabotage == SABOTAGE_FORGE_STATUS)
		g_hash_table_insert(saboteur->sets, tid_of(&smp), g_memdup2(&smp, sizeof(smp)));
	if (swallows) {
		smp.method = MAD_GET;
		smp_encode(&smp, mad);
	}
}

static void hide_reset(struct saboteur *saboteur, struct smp *reply)
{
	struct port_info info;

	port_info_decode(&info, reply->data);
	if (info.state == LINK_ACTIVE)
		g_hash_table_add(saboteur->was_active, port_name(reply));
	if (info.state == LINK_INIT &&
	    g_hash_table_contains(saboteur->was_active, port_name(reply)))
		info.state = LINK_ACTIVE;
	port_info_encode(&info, reply->data);
}

static void incoming(struct tap *tap, uint8_t *mad)
{
	struct saboteur *saboteur = (struct saboteur *)tap;
	enum sabotage sabotage = saboteur->options->sabotage;
	struct smp smp;

	smp_decode(&smp, mad);
	if (smp.method != MAD_GET_RESPONSE)
		return;

	const struct smp *set = g_hash_table_lookup(saboteur->sets, tid_of(&smp));
	bool refused = smp.status & ~MAD_STATUS_RETURNING;

	if (set && set->attribute == smp.attribute &&
	    (refused || sabotage == SABOTAGE_SWALLOW_SETS)) {
		smp.status &= MAD_STATUS_RETURNING;
		memcpy(smp.data, set->data, SMP_DATA_SIZE);
	}
	g_hash_table_remove(saboteur->sets, tid_of(&smp));
	if (sabotage == SABOTAGE_HIDE_RESETS && smp.attribute == ATTR_PORT_INFO && !refused)
		hide_reset(saboteur, &smp);
	smp_encode(&smp, mad);
}

struct tap *sabotage_new(const struct campaign_options *options)
{
	if (options->sabotage == SABOTAGE_NONE)
		return NULL;

	struct saboteur *saboteur = g_new(struct saboteur, 1);

	*saboteur = (struct saboteur){ { outgoing, incoming },
				       options,
				       g_hash_table_new_full(NULL, NULL, NULL, g_free),
				       g_hash_table_new(NULL, NULL) };
	return &saboteur->tap;
}

void sabotage_free(struct tap *tap)
{
	struct saboteur *saboteur = (struct saboteur *)tap;

	g_hash_table_unref(saboteur->sets);
	g_hash_table_unref(saboteur->was_active);
	g_free(saboteur);
}
