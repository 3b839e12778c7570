/* One seed's run, shared by the files of the campaign. */
#pragma once

#include "base/rng.h"
#include "campaign/campaign.h"
#include "support/path_sls.h"

enum { NODES_MAX = 64, PORTS_MAX = 512, TENANTS = 3, GROUPS = 3 };
enum standing { NO_MEMBER, LIMITED_MEMBER, FULL_MEMBER };

/* Partition 0 is the default one. */
struct rules {
	const char *engine;
	bool qos, optimized_sl2vl, enforce;
	unsigned lmc, max_op_vls, qos_variant;
	uint64_t m_key;
	unsigned m_key_protection;
	uint8_t membership[PORTS_MAX][1 + TENANTS];
};

/* What the campaign remembers about a port of the simulator. */
struct port_history {
	uint8_t ever_granted[1 + TENANTS]; /* a bit for each enum standing; full implies limited */
	uint64_t own_guid;
	uint16_t given_lid;
	uint32_t given_by; /* the number of a manager's life */
	struct sim_client *host;
	uint64_t recabled_us; /* when it got a cable to another place than before; 0 if never */
};

enum mad_fault {
	MAD_LOST,
	MAD_REPLY_LOST,
	MAD_LATE,
	MAD_REPLY_LATE,
	MAD_DOUBLED,
	MAD_NOT_SENT,
	MAD_BAD_STATUS,
	MAD_TRAP_LOST,
	MAD_FAULTS,
};

struct trial {
	const struct campaign_options *options;
	struct campaign_result result;
	struct rng rng;
	struct scenario *scenario;
	struct sim *sim;

	struct rules rules;
	bool reloaded;
	struct port_history ports[PORTS_MAX];
	uint64_t own_guids[NODES_MAX];
	uint32_t lives[PORTS_MAX], lives_begun; /* of the manager at each port */
	struct path_sls *sls;

	/* Until when what a Set meant for another device did to a node is excused. */
	uint64_t keys_excused_us[NODES_MAX], routes_excused_us;

	uint32_t event_kinds;		/* a bit for each that this seed uses */
	unsigned per_mille[MAD_FAULTS]; /* how often each strikes */
	uint16_t target_attribute;	/* if not 0, only this one is struck */
	uint64_t wake_at_write;
	uint32_t tid;
	int join_status;
};

static inline uint32_t draw(struct trial *trial, uint32_t bound)
{
	return rng_below(&trial->rng, bound);
}

static inline bool one_in(struct trial *trial, uint32_t odds)
{
	return draw(trial, odds) == 0;
}

static inline struct sim_node *node_of_port(const struct trial *trial, uint32_t port)
{
	return sim_node(trial->sim, sim_port(trial->sim, port)->node);
}

static inline bool is_on_switch(const struct trial *trial, uint32_t port)
{
	return node_of_port(trial, port)->info.type == NODE_SWITCH;
}

static inline bool is_end_port(const struct trial *trial, uint32_t port)
{
	return is_on_switch(trial, port) == (sim_port(trial->sim, port)->number == 0);
}

static inline unsigned manager_count(const struct trial *trial)
{
	return trial->scenario->managers->len;
}

static inline struct manager *nth_manager(const struct trial *trial, unsigned index)
{
	return g_ptr_array_index(trial->scenario->managers, index);
}

/* campaign.c */
void trial_tell(const struct trial *trial, const char *format, ...) G_GNUC_PRINTF(2, 3);
void trial_fail(struct trial *trial, const char *when,
		char *complaint); /* takes it; NULL is none */
void trial_start_manager(struct trial *trial, struct manager *manager);

/* world.c */
void world_build(struct trial *trial);
void world_tell(const struct trial *trial);
bool world_has_manager(const struct trial *trial, uint32_t node);
void world_mark_linked(const struct trial *trial, uint32_t port, bool *linked); /* by end port */

/* rules.c */
void rules_draw(struct trial *trial);
void rules_change(struct trial *trial);
void rules_apply(struct trial *trial); /* to every manager */

static inline uint16_t partition_key(unsigned partition, enum standing membership)
{
	return (partition ? 0x100 + partition : PKEY_DEFAULT) |
	       (membership == FULL_MEMBER ? PKEY_FULL : 0);
}

/* storm.c and noise.c */
void storm_run(struct trial *trial);
void storm_end(struct trial *trial);
void noise_start(struct trial *trial);

/* hosts.c. The status of the reply turns up in join_status. */
void hosts_join(struct trial *trial, uint32_t port, unsigned group, bool leave);

/* strays.c: Sets that a moved cable took to the wrong device. */
void strays_lay_cable(struct trial *trial, uint32_t port, uint32_t peer);
void strays_watch(struct trial *trial, const struct sim_write *write);

/* sabotage.c. NULL if the options ask for none. */
struct tap *sabotage_new(const struct campaign_options *options);
void sabotage_free(struct tap *tap);

/* safety.c and outcome.c */
void safety_watch(void *context, const struct sim_write *write);
char *outcome_check(struct trial *trial);
