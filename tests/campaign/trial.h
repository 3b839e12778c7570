/* One seed's run, shared by the files of the campaign. */
#pragma once

#include "base/rng.h"
#include "campaign/campaign.h"
#include "support/path_sls.h"

enum { NODES_MAX = 64, PORTS_MAX = 512, MANAGERS_MAX = 3, TENANTS = 3, GROUPS = 3 };

/* To the rules and the histories, guests are the last few ports. */
enum { GUESTS = 6, FIRST_GUEST = PORTS_MAX - GUESTS };

/* In a wide trial these come first, so that tenants and groups lie in second blocks. */
enum { FILLER_PARTITIONS = 33, FIRST_FILLER_KEY = 0x10 };

/* Tenants that are made at run time. */
enum { API_TENANTS = 2, FIRST_API_KEY = 0x201 };

enum { CAMPAIGN_SM_KEY = 0x5ec1e7 };

/* What a host can register: each group, and these. */
enum { REGISTERED_ALIAS = GROUPS, REGISTERED_SERVICE, REGISTRATIONS };

enum standing { NO_MEMBER, LIMITED_MEMBER, FULL_MEMBER };

/* Partition 0 is the default one. */
struct rules {
	const char *engine;
	bool qos, optimized_sl2vl, enforce;
	unsigned lmc, max_op_vls, auto_max_vls, qos_variant;
	uint64_t m_key;
	unsigned m_key_protection;
	bool m_key_per_port, lists_managers;
	uint8_t membership[PORTS_MAX][1 + TENANTS];
};

/* A list of VLs for the SLs, and the weights of VLs 0 and up in both arbitration tables. */
struct qos_variant {
	uint8_t vls[SL_COUNT];
	uint8_t low[3], high[3];
};

extern const struct qos_variant qos_variants[2];

struct registration {
	bool wanted, ever_wanted, acknowledged;
	uint16_t mlid;
	uint32_t tid;
};

struct tenancy_record {
	uint8_t standing; /* as last asked for */
	bool in_doubt;
	uint8_t granted; /* a bit for each enum standing that was asked for */
};

/* What the campaign remembers about a port of the simulator. */
struct port_history {
	/* Since the last rest. A bit for each enum standing; full implies limited. */
	uint8_t granted[1 + TENANTS];
	struct tenancy_record tenancies[API_TENANTS];
	uint64_t own_guid;
	uint16_t given_lid;
	uint32_t given_by; /* the number of a manager's life */

	uint8_t hosted; /* a bit for each guest that it ever had */
	uint64_t guest_left_us[GUESTS];
	bool had_cable, faced_host;
	uint64_t unheard_until_us[MANAGERS_MAX]; /* each may think that its cable leads elsewhere */

	struct sim_client *client;
	struct registration registrations[REGISTRATIONS];
	uint32_t query_tid;
	int query_status;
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
	bool wide; /* its tables have several blocks */
	bool has_guests;
	int torus_file;	   /* a descriptor of the torus-2QoS configuration, or -1 */
	bool may_inherit;  /* the partitions changed with several managers, since the last rest */
	bool had_own_keys; /* m_key_per_port was on at some time */
	bool disk_full[MANAGERS_MAX];
	struct port_history ports[PORTS_MAX];
	uint64_t own_guids[NODES_MAX];
	uint32_t lives[PORTS_MAX], lives_begun; /* of the manager at each port */
	struct path_sls *sls;

	/* Until when what a Set meant for another device did to a node is excused. */
	uint64_t keys_excused_us[NODES_MAX], routes_excused_us[NODES_MAX];

	uint32_t lives_that_wrote[MANAGERS_MAX];
	struct rivalry {
		bool open;
		uint64_t contact_us, faults_at_contact;
	} rivalry;

	uint32_t event_kinds;		/* a bit for each that this seed uses */
	unsigned per_mille[MAD_FAULTS]; /* how often each strikes */
	uint16_t target_attribute;	/* if not 0, only this one is struck */
	uint64_t wake_at_write;
	uint32_t tid;
	struct sim_client *intruder;
	uint64_t intruder_guid;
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

/* The number of the manager at a port, or NO_INDEX. */
static inline unsigned manager_at(const struct trial *trial, uint32_t port)
{
	for (unsigned i = 0; i < manager_count(trial); i++)
		if (nth_manager(trial, i)->port == port)
			return i;
	return NO_INDEX;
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
bool world_is_well(const struct trial *trial); /* no device is mute or slow */

/* rules.c */
void rules_draw(struct trial *trial);
void rules_change(struct trial *trial);
void rules_draw_partitions(struct trial *trial);
void rules_forget_former(struct trial *trial); /* what they granted is no longer excused */
bool rules_may_use_vls(const struct rules *rules);
void rules_apply(struct trial *trial); /* to every manager */

static inline uint16_t partition_key(unsigned partition, enum standing membership)
{
	return (partition ? 0x100 + partition : PKEY_DEFAULT) |
	       (membership == FULL_MEMBER ? PKEY_FULL : 0);
}

/* storm.c and noise.c */
void storm_run(struct trial *trial);
void storm_end(struct trial *trial);
void noise_watch(struct trial *trial);
void noise_start(struct trial *trial);
void noise_end(struct trial *trial);

/* hosts.c */
void hosts_register(struct trial *trial, uint32_t port, unsigned kind, bool wanted);
void hosts_watch(struct trial *trial, const struct sim_write *write);
void hosts_repeat(struct trial *trial);
char *hosts_check(struct trial *trial, const bool *linked);

/* strays.c. A probe that nothing spoils tells a manager of a move, and so does a fresh start. */
void strays_pull_cable(struct trial *trial, uint32_t port);
void strays_lay_cable(struct trial *trial, uint32_t port, uint32_t peer);
void strays_note_probe(struct trial *trial, const struct sim_transit *transit);
void strays_forget(struct trial *trial, const struct manager *manager);
void strays_watch(struct trial *trial, const struct sim_write *write);

/* guests.c */
void guests_prepare(struct trial *trial);
void guests_change(struct trial *trial);
bool guests_have_misfit(const struct trial *trial); /* a device that fits no reading */
bool guests_set_missed(const struct trial *trial, const struct sim_write *write);
bool guests_were_granted(const struct trial *trial, uint32_t port, uint16_t key); /* its guests */
enum standing guests_standing(const struct trial *trial, uint32_t port, unsigned partition);
/* Whether the LID is no physical port's, and so may be that of a guest that this port has had. */
bool guests_may_have_lid(const struct trial *trial, uint32_t port, unsigned lid);
char *guests_find_breach(const struct trial *trial, uint32_t port);
char *guests_check_keys(const struct trial *trial, uint32_t port);

/* rivalry.c */
void rivalry_watch(struct trial *trial, const struct sim_write *write);
void rivalry_note_handover(struct trial *trial, const struct sim_transit *transit);

/* drains.c */
void drains_toggle(struct trial *trial, struct manager *manager, uint32_t port);
char *drains_check(struct trial *trial);

/* tenants.c. The check adds the number of tenants' keys that the port holds to `key_count`. */
void tenants_change(struct trial *trial, uint32_t port);
bool tenants_granted(const struct port_history *history, uint16_t key);
char *tenants_check(const struct trial *trial, uint32_t port, uint32_t owner, unsigned *key_count);
char *tenants_check_revocation(struct trial *trial, uint32_t port);

/* intruder.c */
void intruder_start(struct trial *trial, uint32_t port);

/* jobs.c */
void jobs_start_or_end(struct trial *trial);
char *jobs_check(struct trial *trial);

/* sabotage.c. NULL if the options ask for none. */
struct tap *sabotage_new(const struct campaign_options *options);
void sabotage_free(struct tap *tap);

/* safety.c and outcome.c */
void safety_watch(void *context, const struct sim_write *write);
bool safety_was_granted(const struct port_history *history, uint16_t key);
char *safety_find_breach(struct trial *trial);
char *outcome_check(struct trial *trial);
char *outcome_check_keys(const struct trial *trial);
bool outcome_is_inherited(const struct trial *trial);
