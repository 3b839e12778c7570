/*
 * The subnet administrator, as the reconciler sees it. It runs on the core's thread, does no I/O
 * but sending, and never waits: routes are computed elsewhere and replace the view's when
 * installed.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/findings.h"
#include "plan/settings.h"
#include "routing/routes.h"
#include "transport/transport.h"

/* What the SA answers from. The reconciler owns it and keeps it current between calls. */
struct sa_view {
	const struct fabric *fabric;
	const struct settings *settings;
	const struct routes *routes; /* installed; NULL before the first */
	struct sm_info self;
	uint16_t mlid_top; /* the highest MLID that every switch can forward */
	bool serving;	   /* master, with the subnet configured; otherwise the SA is silent */
};

struct sa;

struct sa *sa_new(const struct sa_view *view, struct transport *transport, struct log *log,
		  struct findings *findings);
void sa_free(struct sa *sa);

/* Any packet of the SA class, timeouts of its own sends included. */
void sa_receive(struct sa *sa, const struct packet *packet, uint64_t now_us);

/* Does what is due, such as ending leases; returns when it next has work. */
uint64_t sa_run(struct sa *sa, uint64_t now_us);

/* The view began serving, or its settings or the ports' P_Keys changed while it serves. */
void sa_refresh(struct sa *sa, uint64_t now_us);

/* An end port is now in service; or is about to leave it, and still has its LID. */
void sa_port_arrived(struct sa *sa, uint32_t port, uint64_t now_us);
void sa_port_leaving(struct sa *sa, uint32_t port, uint64_t now_us);

/* Passes a device's trap on to subscribers. */
void sa_forward_trap(struct sa *sa, const struct notice *notice, uint64_t now_us);

struct sa_member {
	uint32_t port;
	bool receives;
};

/* Takes one MLID whose members changed since it was last taken. */
bool sa_take_changed_group(struct sa *sa, uint16_t *mlid);

/* Appends to `members` (struct sa_member) the ports of all groups that use this MLID. */
void sa_group_members(const struct sa *sa, uint16_t mlid, GArray *members);

/* The highest MLID in use, or 0. */
uint16_t sa_highest_mlid(const struct sa *sa);

/* Takes one end port whose alias GUIDs changed since it was last taken. */
bool sa_take_changed_aliases(struct sa *sa, uint32_t *port);

/* Fills a GUIDInfo block as the port should hold it; false if it never had an alias there. */
bool sa_alias_block(const struct sa *sa, uint32_t port, unsigned block,
		    uint64_t guids[GUID_BLOCK_GUIDS]);

/* Registrations in the format of opensm-sa.dump. The count rises whenever they change. */
uint64_t sa_change_count(const struct sa *sa);
char *sa_dump(const struct sa *sa);

/* Once the view is serving. Registrations of ports that are not there are left out. */
bool sa_restore(struct sa *sa, const char *file, const char *text, uint64_t now_us, GError **error);
