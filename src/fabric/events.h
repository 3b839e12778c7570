/*
 * The news that the manager's parts tell each other. Calls go down the rooms, and news comes up as
 * one of these events, each of which names its scope. A listener is called at once, in the middle
 * of the teller's work, so it only takes note and leaves sending to its own turn.
 */
#pragma once

#include "base/base.h"

enum event_kind {
	/* From the sending of SMPs. */
	EVENT_NO_ANSWER,	/* port: an SMP for it timed out, so the way there is suspect */
	EVENT_LINK_UNCONFIRMED, /* port: only a probe can tell what is behind it now */
	EVENT_SET_STRAYED,	/* port: a Set crossed its cable and reached some other device */
	EVENT_NODE_REACHABLE,	/* node: what could not be sent to it is worth another try */
	EVENT_NODE_RECOVERED,	/* node: it failed, and is well again */

	/* From discovery. */
	EVENT_NODE_ARRIVED,	/* node: nothing but its NodeInfo is known yet */
	EVENT_NODE_READ,	/* node: discovery has read what it doubted there */
	EVENT_NODE_RENAMED,	/* node */
	EVENT_NODE_LEFT,	/* node */
	EVENT_END_PORT_ARRIVED, /* port */
	EVENT_END_PORT_READ,	/* port: any PortInfo reply */
	EVENT_END_PORT_LEFT,	/* port */
	EVENT_SWITCH_CHANGED,	/* node: its SwitchInfo was unknown, and has been read */
	EVENT_PORT_CHANGED,	/* port: its state, its parameters or the hold on its link */
	EVENT_LINK_FOUND,	/* port and peer: a cable was recorded */
	EVENT_LINK_CONFIRMED,	/* port and peer: a probe found what is recorded */
	EVENT_LINK_REJECTED,	/* port: the device behind it is mute, or has a duplicate GUID */
	EVENT_LINK_CAME_BACK,	/* port: it was Down and has a link again */
	EVENT_LINK_DOWN,	/* port, and peer if it had one: it was seen Down */
	EVENT_LINK_RESET,	/* port and peer: an Active link was found in an earlier state */
	EVENT_LINK_BABBLES,	/* port: policy has its link disabled for its traps */
	EVENT_PORT_RESET,	/* port: it has lost whatever was written to it */
	EVENT_SWITCH_RESET,	/* node: it has lost its forwarding tables */
	EVENT_FOREIGN_WRITER,	/* node: it may hold tables that we did not mean for it */
	EVENT_FOREIGN_MASTER,	/* hosts may have registered with another SA */
	EVENT_CHECK_BEGAN,	/* a periodic check, or one that was asked for */
	EVENT_LOCAL_CHANGE,	/* port: a trap says that its capabilities may have changed */
	EVENT_TRAP,		/* port: the sender; detail: the struct notice */
	EVENT_VPORT_ARRIVED, /* endpoint: it is new, has got its GUID, or is managed or no longer */
	EVENT_VPORT_RESET,   /* endpoint: it may have lost what was written to it */
	EVENT_VPORT_UNSURE,  /* endpoint: the same, though nothing has shown it */
	EVENT_VPORT_LEAVING, /* endpoint: it is still in the fabric */
	EVENT_VPORTS_READ,   /* port: a scan of its virtual ports has ended */
	EVENT_GUID_CLAIMED,  /* endpoint: a physical port shows this guest's GUID */

	/* From applying the plan. */
	EVENT_PKEYS_READ,	  /* port: a reply showed a block of its P_Key table */
	EVENT_GUEST_PKEYS_READ,	  /* endpoint: the same for a virtual port */
	EVENT_LID_CHANGING,	  /* port: it still has its former LID */
	EVENT_GUEST_LID_CHANGING, /* endpoint: the same for a guest */
	EVENT_LINK_UP,		  /* port and peer: both are Active now */
	EVENT_ROUTING_BEGAN,	  /* detail: the struct routing_request */
	EVENT_ROUTES_INSTALLED,	  /* the last step of new routes has been sent */
	EVENT_SERVICE_BEGAN,	  /* the SA answers from now on */
	EVENT_PASS_ENDED,
	EVENT_SUBNET_UP,      /* a pass went through that is worth announcing */
	EVENT_SUBNET_CHANGED, /* a pass ended that changed something */

	/* From the election. */
	EVENT_MASTER_SEEN, /* detail: the uint64_t GUID of another manager that is or was master */
	EVENT_COPY_TAKEN,  /* a standby has read the master's records once more */
	EVENT_WRITING_BEGAN, /* this manager is master, and has found no rival */
	EVENT_WRITING_ENDED, /* detail: a bool, true if the manager is stopping */
};

struct fabric_event {
	enum event_kind kind;
	uint32_t node, port, peer; /* NO_INDEX where the kind has none; a port brings its node */
	const void *detail;
	uint32_t endpoint; /* only where the kind names one; it brings its port */
};
