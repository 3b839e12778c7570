/* This is the state of a simulator, and the calls between its files. It is private to src/sim. */
#pragma once

#include "sim/sim.h"

/* First in a g_malloc'd block that owns nothing else, so that sim_free can release it. */
struct sim_timer {
	void (*fire)(struct sim *sim, struct sim_timer *timer);
	uint32_t slot; /* in the heap, from 1; 0 while it is not running */
};

struct sim_alarm {
	uint64_t at_us, order;
	struct sim_timer *timer;
};

struct sim {
	struct sim_node *nodes;
	struct sim_port *ports;
	uint32_t node_count, port_count, origin;

	uint64_t now_us, alarms_set;
	struct sim_alarm *heap; /* from index 1 */
	uint32_t heap_count, heap_room;

	void (*arrive)(struct sim *sim, struct sim_timer *flight); /* at the end of its route */
	GHashTable *pending; /* of struct pending, each its own key */
	struct sim_raw *raw_ports;
	GHashTable *guests; /* the oldest struct sim_vport of each GUID */
	uint32_t clients_made;
	uint64_t traps_made;

	sim_fault_hook *hook;
	void *hook_context;
	sim_observer *observer;
	void *observer_context;
	struct sim_stats stats;
};

static inline struct sim_node *node_of(const struct sim *sim, uint32_t port)
{
	return &sim->nodes[sim->ports[port].node];
}

static inline bool is_switch(const struct sim_node *node)
{
	return node->info.type == NODE_SWITCH;
}

static inline bool is_sm_class(uint8_t mgmt_class)
{
	return mgmt_class == MAD_CLASS_SM || mgmt_class == MAD_CLASS_SM_DIRECTED;
}

static inline bool is_response(uint8_t method)
{
	return method & MAD_RESPONSE || method == MAD_TRAP_REPRESS;
}

/* clock.c. Starting a running timer moves it. */
void sim_timer_start(struct sim *sim, struct sim_timer *timer, uint64_t at_us);
void sim_timer_stop(struct sim *sim, struct sim_timer *timer);

/* access.c. Counts a broken rule, and returns MAD_STATUS_BAD_VALUE. */
uint16_t sim_refuse(struct sim *sim, uint32_t port, const char *rule);
void sim_count_mad(struct sim *sim, const struct mad_header *header);

/* reset.c */
void sim_port_support(struct sim *sim, uint32_t index, enum link_width width,
		      enum link_speed speed);
void sim_port_forget(struct sim *sim, uint32_t index);
void sim_node_forget(struct sim *sim, uint32_t index);

/* links.c. Brings the link up or down if it is not as its cable, power and settings allow. */
void sim_link_update(struct sim *sim, uint32_t port);
void sim_link_bounce(struct sim *sim, uint32_t port);

/* A packet on its way. */
struct flight {
	struct sim_timer timer;
	uint32_t from, to;		/* the sender's end port, and the port it comes in by */
	uint64_t from_guest, to_guest;	/* GUIDs; 0 for the physical port */
	struct mad_address source;	/* as the receiver is told */
	struct mad_address destination; /* as the sender gave it */
	uint32_t qp;			/* that it is for */
	struct sim_fault fault;
	struct mad_header header;
	size_t length;
	uint8_t mad[];
};

/* route.c. Each sets flight->to, NO_INDEX for a packet that is lost, and returns the hops. */
unsigned sim_route_directed(struct sim *sim, struct flight *flight);
unsigned sim_route_by_lid(struct sim *sim, struct flight *flight,
			  const struct mad_address *address);

/* The last step of a packet that has reached `to`: it is lost unless the P_Keys match. */
void sim_route_accept(struct sim *sim, struct flight *flight, const struct mad_address *address,
		      uint32_t to);

/* The adapters' ports (uint32_t) to which the switches copy a multicast packet. */
GArray *sim_route_multicast(struct sim *sim, const struct flight *flight);

/* raw.c. Returns whether a host with its own MAD layer took it. */
bool sim_offer_to_raw_ports(struct sim *sim, const struct flight *flight);

/* flight.c. Returns 0 or the errno value that the fault hook chose. */
int sim_transmit(struct sim *sim, struct sim_client *client, uint32_t from, uint64_t guest,
		 const struct packet *packet, bool is_retry);

/* Takes over the flight, and sends it back as its own reply. */
void sim_reply(struct sim *sim, struct flight *flight, uint16_t status);

/* arrival.c */
void sim_arrive(struct sim *sim, struct sim_timer *timer);

/* mad_layer.c. Returns whether a client took it. */
bool sim_offer_to_clients(struct sim *sim, const struct flight *flight);
GHashTable *sim_pending_new(void);
void sim_free_clients(struct sim_port *port);

/* Agents turn a request's payload into the reply's, and return the status or SIM_NO_REPLY. */
enum { SIM_NO_REPLY = -1 };
int sim_sm_agent(struct sim *sim, struct flight *flight);
int sim_perf_agent(struct sim *sim, struct flight *flight);
int sim_vendor_agent(struct sim *sim, struct flight *flight);
int sim_congestion_agent(struct sim *sim, struct flight *flight);

/* One SMP in a device's hands. */
struct sim_request {
	struct sim *sim;
	struct sim_node *node;
	uint32_t arrival; /* the port it came in by */
	uint32_t target;  /* the port it turns out to be about */
	bool is_set;
	bool knows_key;
	const struct smp *smp;
	uint8_t *reply; /* SMP_DATA_SIZE zeros to begin with */
};

/* port_agent.c and tables.c */
int sim_answer_port_info(struct sim_request *request);
int sim_answer_vendor_port_info(struct sim_request *request);
int sim_answer_pkeys(struct sim_request *request);
int sim_answer_sl2vl(struct sim_request *request);
int sim_answer_vlarb(struct sim_request *request);
int sim_answer_guids(struct sim_request *request);
int sim_answer_lft(struct sim_request *request);
int sim_answer_mft(struct sim_request *request);

/* vendor_agent.c */
int sim_answer_general_info(struct sim_request *request);
int sim_answer_ar_info(struct sim_request *request);
bool sim_has_vendor_port_info(const struct sim_node *node);
bool sim_leads_to_aggregation_node(const struct sim *sim, uint32_t port);
bool sim_lft_is_hidden(const struct sim_node *node);
void sim_lft_will_be_set(struct sim_node *node);

/* access.c. Points the request at a port of its node; 0 on an adapter is the arrival port. */
bool sim_request_aim(struct sim_request *request, unsigned number);
int sim_request_refuse(struct sim_request *request, const char *rule);

/* sm_agent.c. Whether an end port takes the SMP; if not, it counts a violation. */
bool sim_check_key(struct sim *sim, uint32_t port, const struct smp *smp);
/* vport_agent.c */
int sim_answer_vports(struct sim_request *request);

/* traps.c */
void sim_trap_vport(struct sim *sim, uint32_t port, unsigned number, unsigned index);
void sim_trap_local_change(struct sim *sim, uint32_t port, uint16_t change_flags);
void sim_trap_repress(struct sim *sim, uint32_t port, uint64_t tid);
void sim_traps_forget(struct sim *sim, uint32_t port);

/* fec.c. Advancing returns the symbol errors since the last time. */
uint64_t sim_noise_advance(struct sim *sim, uint32_t index);
void sim_noise_set(struct sim *sim, uint32_t port, double rate);
void sim_noise_clear(struct sim_port *port);
int sim_answer_fec_counters(struct sim *sim, uint32_t index, bool is_set, uint8_t *data);
int sim_answer_port_info_extended(struct sim_request *request);

/* perf_agent.c. Settles the rates before a port's state changes. */
void sim_counters_advance(struct sim *sim, uint32_t port);
void sim_counter_add(struct sim *sim, uint32_t port, enum counter counter);
