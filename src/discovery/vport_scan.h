/*
 * A scan reads one adapter port's virtual ports, one SMP at a time. Much about these attributes is
 * inferred, so the scan also proves each inference by Gets before anything is written. A reply that
 * does not fit makes it start again, and a port that keeps giving such replies is left alone.
 */
#pragma once

#include "discovery/vport_roster.h"

enum scan_stage {
	SCAN_DONE,
	SCAN_INFO,
	SCAN_OWN_GUID, /* index 0 must show the physical port's GUID */
	SCAN_WRITE_INFO,
	SCAN_STATES,
	SCAN_VPORT,
	SCAN_VNODE,
	SCAN_DESCRIPTION,
	SCAN_FIRST_KEYS, /* two blocks of a guest's P_Key table must differ */
	SCAN_SECOND_KEYS,
};

enum vport_fit { VPORTS_FIT, VPORTS_READ_ONLY, VPORTS_UNREADABLE };

/* The ways to clear VPortStateChange, in the order in which they are tried. */
enum change_clearing { CLEAR_BY_ONE, CLEAR_BY_ZERO, CLEAR_NEVER };

struct vport_scan {
	struct roster *roster;
	uint32_t port;

	/* What has been learnt about the device. */
	enum vport_fit fit;
	enum change_clearing clearing;
	bool index_is_low, own_guid_proven, index_proven, block_proven;
	bool is_checked;       /* a whole scan has fitted, so it may be written to */
	bool enabled_unproven; /* it shows nothing while virtualisation is off */
	uint8_t mismatches[2]; /* since a scan went through, by index_is_low */
	uint8_t refused_gets;
	uint8_t refused_sets, unkept_sets; /* since a guest came up; one for each scan */
	bool failure_counted;
	unsigned pause_checks, checks_to_wait;
	unsigned losses;     /* scans in a row that were interrupted */
	unsigned strays;     /* scans in a row that another host answered */
	unsigned silences;   /* scans in a row that ended at the SMP below */
	uint64_t unanswered; /* its attribute and modifier */
	char *misfit;	     /* what did not fit, with the raw reply; or NULL */

	/* What the next scan has to do. */
	bool has_news, reread_all, reregister;

	/* The scan that is under way. */
	enum scan_stage stage;
	bool interrupted; /* an SMP was lost, so it ended early */
	bool in_flight, rereads_waiting, rereads_all, enable;
	uint32_t index;
	uint8_t states[SMP_DATA_SIZE], last_reply[SMP_DATA_SIZE];
	struct fabric_vport found;
};

void scan_begin(struct vport_scan *scan);

/* Fills in the scan's next SMP. False while one is out, and once it is done. */
bool scan_next_step(struct vport_scan *scan, struct step *step);

/* A Set did not have its effect. `reply` is NULL if it was refused. */
void scan_note_refusal(struct vport_scan *scan, const char *what, const uint8_t *reply);

/* Gives a device that did not fit another chance. */
void scan_forgive(struct vport_scan *scan);
