/*
 * What simulated devices hold. Anyone on the simulator's thread may read it. The fields marked as
 * knobs may also be written at any time, as may a port's PortInfo, to stage what a manager finds.
 */
#pragma once

#include "topology/topology.h"
#include "wire/congestion.h"
#include "wire/firmware.h"
#include "wire/perf.h"
#include "wire/vendor.h"

/* Ways in which real devices differ from the strictest reading of the rules. */
enum sim_quirk {
	/* Accepts M_Key, NeighborMTU, SMSL, SubnetTimeOut, enforcement, MFT top; keeps none. */
	SIM_FORGETS_FIELDS = 1 << 0,
	SIM_REFUSES_MFT_TOP = 1 << 1, /* though it advertises the field */
	SIM_KEEPS_SETTINGS = 1 << 2,  /* a lost link costs the port neither LID nor tables */
	SIM_SELF_ACTIVATES = 1 << 3,  /* an Armed port follows its peer to Active */
	SIM_SHOWS_SPEEDS = 1 << 4,    /* gives extended speeds without modifier bit 31 */
	SIM_SENDS_NO_TRAPS = 1 << 5,
	SIM_NO_PERF_AGENT = 1 << 6,
	SIM_NO_CONGESTION_AGENT = 1 << 7,
	SIM_DROPS_ABOVE_TOP = 1 << 8, /* keeps no LFT entry above its LinearFDBTop */

	/* Its driver fails the send of a hop-0 SMP with a wrong M_Key, with EINVAL, as qib does. */
	SIM_DRIVER_CHECKS_KEY = 1 << 9,
	/* It answers a Set of this table with status 0, and shows and keeps what it had. */
	SIM_IGNORES_SL2VL = 1 << 10,
	SIM_IGNORES_VLARB = 1 << 11,
	SIM_IGNORES_MFT = 1 << 12,
	/* It refuses a Set of an LFT block that begins above its LinearFDBTop. */
	SIM_REFUSES_ABOVE_TOP = 1 << 13,
	SIM_NO_FEC = 1 << 14,		   /* its links correct no errors, at any speed */
	SIM_NO_FEC_COUNTERS = 1 << 15,	   /* it refuses PortExtendedSpeedsCounters */
	SIM_SILENT_VENDOR_AGENT = 1 << 16, /* as when a VS_Key is set */
};

/* What a switch that routes adaptively does with its ordinary forwarding table. */
enum sim_ar_reading {
	/* A Get shows the static ports. A Set ends adaptive routing, and the other blocks are void.
	 */
	SIM_AR_VOIDS_TABLE,
	SIM_AR_HIDES_TABLE, /* the same, but a Get shows zeros */
	SIM_AR_KEEPS_TABLE, /* a Set ends adaptive routing, and the other blocks keep their ports */
	SIM_AR_STAYS_ON,    /* a Set changes static ports and nothing else */
};

enum { SIM_CC_TABLE_BLOCKS = 2 };

struct sim_congestion {
	struct cc_switch_setting sw;
	struct cc_ca_setting adapter;
	struct cc_block table[SIM_CC_TABLE_BLOCKS];
};

struct sim_port {
	/* Knobs: capabilities, vl_cap, mtu_cap, the VLArb and GUID caps, what is supported. */
	struct port_info info;
	uint64_t guid;
	uint32_t node;
	uint32_t peer; /* at the cable's other end, even while it is cut; or NO_INDEX */
	uint8_t number;
	bool cut;
	bool retraining;
	uint8_t cable_width, cable_speed; /* the most that the cable carries */
	bool fdr10_supported, fdr10_enabled, fdr10_active;
	uint32_t resets;	  /* how often it has lost its settings */
	uint32_t reregistrations; /* how often it was sent ClientReregister */
	uint64_t lease_end_us;	  /* 0 unless an M_Key violation has started the lease */

	/* Read these through the functions below. NULL stands for the state after power-on. */
	uint16_t *pkeys;
	uint64_t sl2vl;
	uint64_t *sl2vl_by_input;
	struct vlarb_block *vlarb;
	uint64_t *guids;
	struct sim_congestion *congestion; /* of an end port, or of a switch in port 0 */
	struct sim_counters *counters;
	struct sim_noise *noise;
	struct sim_client *clients;
	struct sim_trap *traps;
	struct sim_vports *vports; /* see vports.h */
	uint16_t pkeys_room;
};

struct sim_node {
	struct node_info info; /* knobs: partition_cap, the ids */
	struct switch_info sw; /* knobs: the caps, enhanced_port0, optimized_sl2vl */
	char description[TOPOLOGY_DESCRIPTION_MAX + 1];
	uint32_t first_port; /* the index of port 0, a placeholder unless this is a switch */
	bool unplugged;

	/* Knobs of NVIDIA's devices, which sim_set_device fills in. */
	struct general_info general; /* all zeros if it does not have the attribute */
	struct ar_info ar;
	enum sim_ar_reading ar_reading;
	bool aggregates; /* its switch marks it as an aggregation node, whatever its device ID */

	/* Knobs. */
	bool mute;		/* its agents answer nothing; a switch still forwards */
	unsigned vport_reading; /* of enum sim_vport_reading */
	unsigned quirks;	/* of enum sim_quirk */
	uint32_t service_us;	/* if not 0, it takes SMPs one at a time, each for this long */
	uint32_t vl15_slots;	/* how many SMPs may then be waiting or in work; 0 for any number */
	uint16_t perf_capabilities;
	uint32_t perf_capabilities2;
	struct firmware firmware;
	uint32_t perf_redirect_qp; /* if not 0, counters are served there alone */

	uint32_t queued;
	uint64_t busy_until_us, last_arrival_us;
	uint8_t *lft;
	uint16_t *mft;
	uint32_t lft_room, mft_room;
};

/* Entries in the port's P_Key table, and one of them. */
struct sim;
unsigned sim_pkey_capacity(const struct sim *sim, uint32_t port);
uint16_t sim_pkey(const struct sim *sim, uint32_t port, unsigned index);
bool sim_has_pkey(const struct sim *sim, uint32_t port, uint16_t key_with_membership);

/* The table for packets that leave by `port`; `input` counts on a switch only. */
uint64_t sim_sl2vl(const struct sim *sim, uint32_t port, unsigned input);

/* `block` is 1 to 4. */
struct vlarb_block sim_vlarb(const struct sim *sim, uint32_t port, unsigned block);
uint64_t sim_alias_guid(const struct sim *sim, uint32_t port, unsigned index);

/* Where a switch sends a LID: LFT_DROP for one above its top. */
static inline uint8_t sim_lft(const struct sim_node *node, unsigned lid)
{
	return lid <= node->sw.lft_top && lid < node->lft_room ? node->lft[lid] : LFT_DROP;
}

/* Whether a switch copies a multicast LID to a port. Honours MulticastFDBTop. */
bool sim_mft(const struct sim_node *node, unsigned mlid, unsigned port_number);
