/*
 * A strict InfiniBand fabric on a virtual clock, with Linux's MAD layer at each port.
 * It belongs to one thread, uses no randomness, and so replays exactly.
 *
 * Nodes and ports have the indices of the topology it was made from. Nothing happens between calls
 * of sim_step or sim_run_until; callbacks come from inside those, and may call anything else here.
 */
#pragma once

#include "sim/device.h"
#include "transport/transport.h"

struct sim;
struct sim_client;

/* Every cabled link starts in Init, with the LIDs that the topology gives and empty tables. */
struct sim *sim_new(const struct topology *topology);

/* Also frees the clients that are still attached. */
void sim_free(struct sim *sim);

/* ---- The clock, which starts at 0 ---- */

uint64_t sim_now(const struct sim *sim);
uint64_t sim_next_event(const struct sim *sim); /* NEVER if there is none */

/* Runs the next event if it is due by `limit_us`. If none is, returns false and keeps the time. */
bool sim_step(struct sim *sim, uint64_t limit_us);
void sim_run_until(struct sim *sim, uint64_t until_us);
void sim_schedule(struct sim *sim, uint64_t at_us, void (*callback)(void *context), void *context);

/* ---- Devices. Pointers last until the next sim_add_node. ---- */

uint32_t sim_node_count(const struct sim *sim);
uint32_t sim_port_count(const struct sim *sim);
struct sim_node *sim_node(const struct sim *sim, uint32_t node);
struct sim_port *sim_port(const struct sim *sim, uint32_t port);
uint32_t sim_port_of(const struct sim *sim, uint32_t node, unsigned number);
uint32_t sim_origin(const struct sim *sim); /* the topology's */

/* The port that holds the address for this one: port 0 on a switch, else the port itself. */
uint32_t sim_end_port(const struct sim *sim, uint32_t port);

/*
 * "NODE:PORT" or "NODE[PORT]", where NODE is a description or a GUID. NODE alone gives port 0 of a
 * switch, else the first cabled port. NO_INDEX on failure.
 */
uint32_t sim_find_port(const struct sim *sim, const char *name, GError **error);

/* Gives a node this device ID and, if it is one of enum nvidia_device, that model's abilities. */
void sim_set_device(struct sim *sim, uint32_t index, uint16_t device_id);

/*
 * Leaves a switch as NVIDIA's manager does, with adaptive routing and fast recovery on. Its routes
 * become the static ports. False for a device that cannot.
 */
bool sim_enable_adaptive_routing(struct sim *sim, uint32_t index);

/* ---- Programs on the fabric ---- */

/* The packet lasts for the call. */
typedef void sim_receiver(void *context, const struct packet *packet);

/* At an adapter's port or a switch's port 0. It gets replies and timeouts; see sim_listen. */
struct sim_client *sim_attach(struct sim *sim, uint32_t port, sim_receiver *receive, void *context);

/* As the guest with this GUID on that port. It can send only while the guest is there and Active.
 */
struct sim_client *sim_attach_guest(struct sim *sim, uint32_t port, uint64_t guid,
				    sim_receiver *receive, void *context);

/* Claims a class's requests; bit n of `methods` is method n. EINVAL if another client has one. */
int sim_listen(struct sim_client *client, uint8_t mgmt_class, uint64_t methods);

/* Attaches and claims what a subnet manager does. NULL if the port has one already. */
struct sim_client *sim_attach_manager(struct sim *sim, uint32_t port, sim_receiver *receive,
				      void *context);
struct transport *sim_transport(struct sim_client *client);

/* As when a process ends: IsSM clears, and what it sent is still on its way. */
void sim_detach(struct sim_client *client);

/*
 * As when the port's adapter is removed or its driver unloaded, except that the link stays: the
 * clients there hear nothing more, not even timeouts, and each of their sends fails with EIO.
 */
void sim_remove_clients(struct sim *sim, uint32_t port);

/* ---- Things that happen to a fabric. Each sets change bits and sends traps as it should. ---- */

/* A new node with no cables, as topology_add_node makes it. */
uint32_t sim_add_node(struct sim *sim, enum node_type type, unsigned port_count, uint64_t guid,
		      const char *description);

/* Lays a cable, first removing any from either port: so it also moves one. */
void sim_connect(struct sim *sim, uint32_t port, uint32_t peer);
void sim_disconnect(struct sim *sim, uint32_t port);

/* Both ends of a link that goes down lose their LID, P_Keys, SL2VL and VLArb, but no M_Key. */
void sim_cut(struct sim *sim, uint32_t port);
void sim_restore(struct sim *sim, uint32_t port);
void sim_reset_port(struct sim *sim, uint32_t port); /* down, and back in Init at once */

/* Cuts every cable between the nodes whose entry in `side` is true and the rest. */
void sim_split(struct sim *sim, const bool *side);
void sim_restore_all(struct sim *sim); /* cables only */

/* Power. A node that loses it keeps nothing: no forwarding table and no M_Key. */
void sim_unplug(struct sim *sim, uint32_t node);
void sim_plug(struct sim *sim, uint32_t node);
void sim_reboot(struct sim *sim, uint32_t node);

/* Retrains the link at no more than this width and speed; the ports support what they did. */
void sim_limit_link(struct sim *sim, uint32_t port, enum link_width width, enum link_speed speed);

/* Makes both ends and the cable this fast, and retrains. */
void sim_upgrade_link(struct sim *sim, uint32_t port, enum link_width width, enum link_speed speed);

/* Reboots `node` with the node and port GUIDs of `original`. */
void sim_duplicate_guid(struct sim *sim, uint32_t node, uint32_t original);
void sim_set_description(struct sim *sim, uint32_t node, const char *description);

/* From the port's node, about that port. Sent at once, and each second until it is repressed. */
void sim_send_trap(struct sim *sim, uint32_t port, enum trap_number number);

/* Performance counters. A rate counts while the port is Active. */
uint64_t sim_counter(struct sim *sim, uint32_t port, enum counter counter);
void sim_set_counter(struct sim *sim, uint32_t port, enum counter counter, uint64_t value);
void sim_set_counter_rate(struct sim *sim, uint32_t port, enum counter counter,
			  uint64_t per_second);

/* The share of the bits that reach this port wrong, before the link's code corrects any. */
#define SIM_BIT_ERROR_RATE_MAX 0.01
void sim_set_bit_error_rate(struct sim *sim, uint32_t port, double rate);

/* One of the commands that sim_command_help lists, such as `cut S3:7`. Returns what it did. */
char *sim_command(struct sim *sim, const char *line, GError **error);
extern const char sim_command_help[];

/* ---- Faults and observers ---- */

/* A MAD leaving a client, again on each retry; or a trap leaving a device. */
struct sim_transit {
	struct sim_client *client; /* NULL for a device's trap */
	struct mad_header header;
	const uint8_t *mad;
	uint32_t from;
	uint32_t to; /* the port it will come in by; NO_INDEX if it will get nowhere */
	bool is_retry;
};

/* All zeros is no fault. Packets to one device stay in order, however late; replies do not. */
struct sim_fault {
	int send_error; /* an errno value for transport.send to return; on a retry, a loss */
	bool lose;
	bool duplicate;
	uint64_t delay_us;

	/* For a request that a device answers. A client's reply is a transit of its own. */
	bool lose_reply;
	bool duplicate_reply;
	uint64_t reply_delay_us;
	uint16_t bad_status; /* the reply has this status and a spoilt payload */
	bool apply_anyway;   /* and yet the Set takes effect */
};

typedef struct sim_fault sim_fault_hook(void *context, const struct sim_transit *transit);
void sim_set_fault_hook(struct sim *sim, sim_fault_hook *hook, void *context);

/* A SMP Set has just been carried out, or refused with `status`. */
struct sim_write {
	uint32_t from; /* the sender's port */
	uint32_t port; /* the one that the modifier names; port 0 for a whole switch's attribute */
	uint16_t status;
	const struct smp *request;
};

typedef void sim_observer(void *context, const struct sim_write *write);
void sim_set_observer(struct sim *sim, sim_observer *observer, void *context);

enum { SIM_ATTRIBUTE_SLOTS = ATTR_PORT_STATE_TABLE + 2 };

/* Set it to zeros whenever you like. SMPs are counted as they leave a client, retries included. */
struct sim_stats {
	uint64_t gets, sets;			       /* SMInfo is in neither */
	uint64_t by_attribute[2][SIM_ATTRIBUTE_SLOTS]; /* see sim_count */
	uint64_t general_mads;			       /* of other classes */
	uint64_t traps, represses;
	uint64_t timeouts;
	uint64_t vl15_drops;
	uint64_t key_violations;
	uint64_t reregistrations;	/* Sets of ClientReregister */
	uint64_t guest_reregistrations; /* of VClientReregister */
	uint64_t refused;		/* MADs that broke a rule of the hardware or of Linux */
	char last_refusal[192];
};

struct sim_stats *sim_stats(struct sim *sim);

/* `method` is MAD_GET or MAD_SET. */
uint64_t sim_count(const struct sim *sim, enum mad_method method, enum smp_attribute attribute);
