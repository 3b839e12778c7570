/*
 * This module decides when an adapter port's virtual ports are scanned, and reports the ports whose
 * guests cannot be brought up. Only the master scans. The scans have a walker that goes after all
 * others, so that guests never hold up the repair of a cable.
 */
#pragma once

#include "discovery/survey.h"
#include "discovery/vport_scan.h"

struct vports {
	struct context *context;
	struct survey *survey;
	struct walker *walker;
	struct roster roster;
	struct vport_marks {
		struct vport_scan *scan; /* NULL unless the port seems to have virtual ports */
		bool due, queued, in_process;
		bool is_first;	  /* it counts in first_scans */
		bool was_scanned; /* at any time since it was reset */
	} * ports;
	GArray *capable;      /* the ports that have a scan */
	GQueue queue;	      /* those that wait for their turn */
	GArray *in_process;   /* and those that have it */
	unsigned first_scans; /* those that are due or under way, and have not been tried before */
	uint32_t next_checked;
	uint64_t report_us, own_poll_us;
};

void vports_init(struct vports *vports, struct survey *survey, struct walker *walker);
void vports_clear(struct vports *vports);

/* The settings have changed. Devices that did not fit get another chance. */
void vports_configure(struct vports *vports);

/* A trap says that a virtual port's state has changed, or with `anything` some other fact. */
void vports_take_trap(struct vports *vports, uint32_t port, bool anything);

/* Starts the scans that have their turn. Returns when it next has work. */
uint64_t vports_run(struct vports *vports);
bool vports_are_read(const struct vports *vports);

/* The rest is for those who write to virtual ports. */

uint32_t vports_modifier(const struct vports *vports, uint32_t port, unsigned index,
			 unsigned block);

/* Whether modifiers with a block above 0 are known to be understood. */
bool vports_blocks_are_proven(const struct vports *vports, uint32_t port);

/* Takes a reply with VPortInfo. If it shows another guest or a restart, the keys read are void. */
bool vports_take_info(struct vports *vports, uint32_t endpoint, const uint8_t *reply);

/* Has the virtual port read again. With `what`, a Set failed; `reply` may be NULL. */
void vports_doubt(struct vports *vports, uint32_t endpoint, const char *what, const uint8_t *reply);

/* Whether a scan is on its way to read the virtual port again. */
bool vports_has_doubt(const struct vports *vports, uint32_t endpoint);

/* A guest became Active, so the device does take Sets. It is read again with the next scan. */
void vports_note_activation(struct vports *vports, uint32_t endpoint);

/* Has the port's guests told to register with the SA again. */
void vports_ask_to_reregister(struct vports *vports, uint32_t port);
