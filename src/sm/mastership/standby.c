#include "sm/mastership/standby.h"

#include "plan/lids.h"
#include "sm/addresses.h"
#include "sm/core.h"
#include "sm/mastership/election.h"
#include "sm/mastership/inheritance.h"
#include "sm/mastership/peers.h"
#include "sm/store.h"

enum { WARM_UP_S = 30 };

static const struct finding_kind mirror_incomplete = {
	"mirror_incomplete", SEVERITY_NOTICE,
	"After a takeover hosts register again; check that both managers have the same sa_key"
};

static void add_request(const struct sm *sm, GArray *requests, uint64_t guid, uint16_t lid)
{
	uint32_t port = fabric_find_port(sm->fabric, guid);
	struct lid_request request = { guid, lid, sm->config->lmc, .live = true };

	if (port != NO_INDEX)
		request.lmc = addresses_lmc(sm, port);
	if (lid % (1U << request.lmc))
		request.lmc = 0;
	if (lid_is_unicast(lid))
		g_array_append_val(requests, request);
}

/* So that a host which is off during a failover gets its own LID back. */
static void remember_lids(struct sm *sm, GArray *requests)
{
	if (sm->config->honor_guid2lid_file)
		return;
	lids_plan((struct lid_request *)requests->data, requests->len,
		  &(struct lid_rules){ LID_UNICAST_MAX }, sm->store->lids);
	store_save(sm);
}

void standby_begin(struct sm *sm)
{
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct lid_request));

	if (!sm->standby->mirror)
		sm->standby->mirror = mirror_new(sm->host.transport, sm->host.log);
	sm->standby->warm_by_us = sm->now_us + SECONDS(WARM_UP_S);
	for (uint32_t port = 0; port < sm->fabric->port_count; port++)
		if (port_at(sm, port)->known && fabric_is_end_port(sm->fabric, port) &&
		    addresses_in_use(sm, port))
			add_request(sm, requests, endpoint_at(sm, port)->guid,
				    port_at(sm, port)->info.lid);
	remember_lids(sm, requests);
}

static void take_in_round(struct sm *sm)
{
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct lid_request));
	size_t count;
	const struct mirror_port *ports = mirror_ports(sm->standby->mirror, &count);

	for (size_t i = 0; i < count; i++) {
		if (ports[i].present)
			add_request(sm, requests, ports[i].guid, ports[i].lid);
		if (ports[i].pkey_count)
			inherited_pkeys_note(sm->store->holdings, ports[i].guid, ports[i].pkeys,
					     ports[i].pkey_count, ports[i].present);
	}
	remember_lids(sm, requests);
	inheritance_compare(sm);
}

/* The master's, once it has configured our port: before that its SA would not answer. Else 0. */
static uint16_t serving_lid(const struct sm *sm)
{
	uint32_t master = election_master_port(sm);

	if (master == NO_INDEX)
		return 0;

	const struct fabric_port *own = port_at(sm, sm->fabric->own_port);
	uint16_t lid = port_at(sm, master)->info.lid;
	bool active = !own->number || own->info.state == LINK_ACTIVE;

	return active && lid_is_unicast(lid) && own->info.sm_lid == lid ? lid : 0;
}

static bool is_warming(const struct sm *sm, const struct mirror_status *status)
{
	return !status->rounds && !status->problem && sm->config->sa_mirror_interval_s &&
	       sm->now_us < sm->standby->warm_by_us && serving_lid(sm) &&
	       !peer_outranks_us(sm, peers_find(sm, election_master_port(sm)));
}

void standby_run(struct sm *sm)
{
	struct standby *standby = sm->standby;

	standby->deadline_us = NEVER;
	if (!standby->mirror || sm->state != SM_STANDBY)
		return;

	standby->deadline_us = mirror_run(standby->mirror, sm->config, serving_lid(sm), sm->now_us);

	struct mirror_status status = mirror_status(standby->mirror);

	if (status.problem)
		findings_raise(sm->findings, &mirror_incomplete, NO_INDEX, sm->now_us,
			       "this standby cannot follow the master in full: %s", status.problem);
	else
		findings_close(sm->findings, &mirror_incomplete, NO_INDEX);
	if (status.rounds != standby->rounds)
		take_in_round(sm);
	standby->rounds = status.rounds;
	standby->warming = is_warming(sm, &status);
	if (standby->warming)
		standby->deadline_us = earliest(standby->deadline_us, standby->warm_by_us);
}

void standby_hand_over(struct sm *sm)
{
	if (!sm->standby->mirror)
		return;
	mirror_hand_over(sm->standby->mirror, sm->sa, sm->now_us);
	g_clear_pointer(&sm->standby->mirror, mirror_free);
	sm->standby->rounds = 0;
	findings_close(sm->findings, &mirror_incomplete, NO_INDEX);
}
