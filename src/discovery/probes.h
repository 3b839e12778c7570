/*
 * A probe is a NodeInfo request that finds out what is behind a port. Probes decide which links
 * exist, tell a moved cable from a duplicate GUID, and tell a mute peer from a broken way to it.
 */
#pragma once

#include "discovery/presence.h"

struct probes {
	struct context *context;
	struct fabric *fabric;
	struct survey *survey;
	struct presence *presence;
	struct probe {
		uint64_t failing_since_us, retry_us;
		uint32_t claimant; /* a port whose probe landed here: a hint of what is behind */
		uint32_t asked, answered; /* serial numbers, for settling rival claims */
		uint8_t strikes, disputes;
		bool failed; /* and it is not yet known whether the link or the way here is to blame
			      */
		bool mute, duplicate;
		bool spared;	   /* a known host behind it is silent, and stays in service */
		bool doubted;	   /* another manager may have changed what is behind it */
		bool runs_manager; /* the disputed device behind it does */
	} * ports;
	GArray *waiting;    /* ports with a retry_us */
	GArray *mute_ports; /* all that are, and some that no longer are */
	uint64_t deadline_us;
	unsigned first_tries; /* that are still unanswered */
	uint32_t serial;
	unsigned start_tries;
	uint64_t start_retry_us, start_since_us;
};

/* Its owner is the struct probes. */
extern const struct source_kind probe_source;

void probes_init(struct probes *probes, struct presence *presence);
void probes_clear(struct probes *probes);

/* Begins a survey with the manager's own node. The fabric must be empty. */
void probes_start(struct probes *probes);

/* The port's own PortInfo was just read, so the way to it works. */
void probes_port_answered(struct probes *probes, uint32_t port);

/* Starts the retries that are due. */
void probes_run(struct probes *probes);
uint64_t probes_deadline(const struct probes *probes);

/* Whether any port waits for another try. */
bool probes_are_failing(const struct probes *probes);

/* Whether a port has had a first answer that the other end has yet to confirm. */
bool probes_await_claims(const struct probes *probes);

/* Whether some link's last probe failed, be the next one waiting or on its way. */
bool probes_are_unanswered(const struct probes *probes);

/* Whether some link's probes have failed, but not yet often enough for a finding. */
bool probes_await_verdict(const struct probes *probes);

/* Whether an Active link leads to a device that was given up, and that may still forward. */
bool probes_see_live_mute_link(const struct probes *probes);

/* Whether the host behind the port is silent, and yet known by its link having stayed Active. */
bool probes_spare_host(const struct probes *probes, uint32_t port);

/* Whether the link must carry no traffic, since what is behind it is mute or a duplicate. */
static inline bool probes_reject(const struct probes *probes, uint32_t port)
{
	return probes->ports[port].mute || probes->ports[port].duplicate;
}
