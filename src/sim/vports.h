/*
 * The virtual ports of simulated adapters, as SR-IOV guests use them. Virtual port 0 is the
 * physical port itself. A guest's starts in Init with the default P_Key, and passes no packet until
 * a manager has enabled virtualisation on its port and made it Active.
 *
 * Much about these attributes is not public, so each plausible reading of it is a knob.
 */
#pragma once

#include "sim/device.h"
#include "wire/vports.h"

/*
 * With none of these, the index is in the modifier's high half, Armed is optional, writing 1 clears
 * VPortStateChange, guests show while virtualisation is off, and port 0 has its port's P_Keys.
 */
enum sim_vport_reading {
	SIM_VPORT_INDEX_LOW = 1 << 0,
	SIM_VPORT_NEEDS_ARMED = 1 << 1,
	SIM_VPORT_REFUSES_ARMED = 1 << 2,
	SIM_VPORT_ZERO_CLEARS = 1 << 3, /* VPortStateChange holds what is written */
	SIM_VPORT_READ_CLEARS = 1 << 4,
	SIM_VPORT_NOTHING_CLEARS = 1 << 5,
	SIM_VPORT_HIDDEN_WHILE_OFF = 1 << 6, /* only VirtualizationInfo answers */
	SIM_VPORT_OWN_TABLE = 1 << 7,	     /* virtual port 0 has P_Keys of its own */

	/* Devices that fit no reading. */
	SIM_VPORT_INDEX_ELSEWHERE = 1 << 8, /* in the modifier's second byte */
	SIM_VPORT_IGNORES_BLOCK = 1 << 9,
	SIM_VPORT_NEVER_ACTIVE = 1 << 10, /* it takes the Set, and stays as it was */
};

enum { SIM_VPORT_CAP = 256, SIM_VPORT_PKEYS = 128 };

struct sim_vport {
	struct vport_info info; /* knobs: lid_required, lid_by_index */
	uint32_t port;
	uint16_t index;
	uint16_t pkeys[SIM_VPORT_PKEYS];
	char description[TOPOLOGY_DESCRIPTION_MAX + 1];
	struct sim_vport *duplicate; /* the next younger one with this GUID */
};

struct sim_vports {
	bool enabled, changed;
	GPtrArray *by_index; /* NULL where there is none */
};

/*
 * Starts a guest at the lowest free index. An NVIDIA adapter of any model learns virtualisation by
 * this. The GUID may be in use elsewhere. NULL on failure.
 */
struct sim_vport *sim_add_vport(struct sim *sim, uint32_t port, uint64_t guid, bool wants_lid,
				GError **error);
void sim_remove_vport(struct sim *sim, struct sim_vport *vport);
void sim_rename_vport(struct sim *sim, struct sim_vport *vport, const char *description);

/* These give NULL if there is none. Of several guests with one GUID, the oldest is found. */
struct sim_vport *sim_find_vport(const struct sim *sim, uint64_t guid);
struct sim_vport *sim_guest_on(const struct sim *sim, uint32_t port, uint64_t guid);
struct sim_vport *sim_vport_at(const struct sim *sim, uint32_t port, unsigned index);

bool sim_vport_has_pkey(const struct sim_vport *vport, uint16_t key);

/* The LID that the guest's packets carry. */
uint16_t sim_vport_lid(const struct sim *sim, const struct sim_vport *vport);

/* From a name that sim_command_help lists, such as "index-low"; 0 if there is no such name. */
unsigned sim_vport_reading_named(const char *name);

/* The rest is for the simulator's own files. */

struct sim_vport *sim_vport_new(struct sim_vports *all, uint32_t port, uint64_t guid,
				bool wants_lid);
bool sim_has_vports(const struct sim *sim, uint32_t port);
struct sim_vports *sim_vports_of(struct sim *sim, uint32_t port); /* made on first use */

/* Sends the port's virtual ports back to Init; with `forget`, they also lose what was set. */
void sim_vports_reset(struct sim *sim, uint32_t port, bool forget);
void sim_vports_free(struct sim_port *port);

/* The Active guest that has this LID for its own, or NULL. */
struct sim_vport *sim_guest_with_lid(const struct sim *sim, uint32_t port, uint16_t lid);
