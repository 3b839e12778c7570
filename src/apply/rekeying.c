#include "apply/rekeying.h"

#include "apply/tables/guest_pkeys.h"
#include "apply/tables/pkeys.h"

enum { REVIEW_MS = 500 };

static const struct finding_kind pkeys_not_revoked = {
	"pkeys_not_revoked", SEVERITY_ERROR,
	"It returns to service once it takes its P_Keys; see `weft why`, or restart the host"
};

struct revocation {
	uint64_t guid, since_us;
	uint16_t pkey; /* 0 for several, or for one that is no tenant's */
	bool overdue;
};

static void on_event(void *owner, const struct fabric_event *event)
{
	struct rekeying *rekeying = owner;

	if (event->kind == EVENT_WRITING_ENDED) {
		g_hash_table_remove_all(rekeying->revocations);
		g_array_set_size(rekeying->visited, 0);
		rekeying->review_us = 0;
	}
	rekeying->has_hidden_device |= event->kind == EVENT_LINK_REJECTED;
}

void rekeying_init(struct rekeying *rekeying, struct service *service, struct walker *walker)
{
	struct ledger *ledger = service->ledger;
	struct table *end = ledger_table(ledger, &end_pkeys_table);
	struct table *facing = ledger_table(ledger, &facing_pkeys_table);
	struct table *guest = ledger_table(ledger, &guest_pkeys_table);
	const struct source sources[] = { table_reader(end),	table_reader(facing),
					  table_reader(guest),	table_writer(end),
					  table_writer(facing), table_writer(guest) };

	*rekeying = (struct rekeying){ ledger, service, walker,
				       g_hash_table_new_full(NULL, NULL, NULL, g_free),
				       .visited = indices_new() };
	walker_set_sources(walker, sources, G_N_ELEMENTS(sources));
	context_listen(ledger->context, on_event, rekeying);
}

void rekeying_clear(struct rekeying *rekeying)
{
	g_hash_table_unref(rekeying->revocations);
	g_array_unref(rekeying->visited);
}

/* By the switch's word if there is one, since the host may not be answering. */
static bool has_live_link(const struct fabric *fabric, uint32_t port)
{
	uint32_t facing = facing_port(fabric, port);

	return !fabric->ports[port].number ||
	       port_state(fabric, facing == NO_INDEX ? port : facing) > LINK_INIT;
}

/*
 * NO_INDEX unless the port is in the fabric. A host that withholds its PortInfo is, for as long as
 * its link carries traffic. For a guest that is served, the port is its host's.
 */
static uint32_t present_port(const struct fabric *fabric, uint64_t guid)
{
	uint32_t endpoint = fabric_find_endpoint(fabric, guid),
		 port = fabric_port_of(fabric, endpoint);

	if (port == NO_INDEX ||
	    (fabric_is_guest(fabric, endpoint) && !fabric_guest_is_served(fabric, endpoint)))
		return NO_INDEX;
	return fabric->ports[port].known || (facing_port(fabric, port) != NO_INDEX &&
					     has_live_link(fabric, port))
		       ? port
		       : NO_INDEX;
}

/* Discovery gives such a device a few seconds to answer, and then its link is taken down. */
static bool hides_device(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].number && fabric->ports[port].peer == NO_INDEX &&
	       port_state(fabric, port) > LINK_INIT;
}

static bool find_hidden_device(const struct fabric *fabric)
{
	FOR_SWITCHES(node, fabric)
		FOR_LINK_PORTS(port, fabric, node)
			if (hides_device(fabric, port))
				return true;
	return fabric->own_port != NO_INDEX && hides_device(fabric, fabric->own_port);
}

static void watch(struct rekeying *rekeying, uint64_t guid, uint16_t pkey)
{
	struct revocation *revocation =
		g_hash_table_lookup(rekeying->revocations, GSIZE_TO_POINTER(guid));

	if (revocation && revocation->pkey != pkey)
		revocation->pkey = 0;
	if (!revocation)
		g_hash_table_insert(
			rekeying->revocations, GSIZE_TO_POINTER(guid),
			g_memdup2(&(struct revocation){ guid, rekeying->ledger->context->now_us,
							pkey },
				  sizeof(struct revocation)));
}

static bool is_installed(const struct rekeying *rekeying, uint64_t guid)
{
	struct ledger *ledger = rekeying->ledger;
	uint32_t endpoint = fabric_find_endpoint(ledger->fabric, guid);
	uint32_t port = fabric_port_of(ledger->fabric, endpoint);
	uint32_t facing = facing_port(ledger->fabric, port);

	return (fabric_is_guest(ledger->fabric, endpoint)
			? guest_pkeys_are_installed(ledger, endpoint)
			: pkeys_are_installed(ledger, port)) &&
	       (facing == NO_INDEX || pkeys_are_installed(ledger, facing));
}

void rekeying_touch(struct rekeying *rekeying, uint64_t guid, uint16_t lost_pkey, bool at_once)
{
	struct ledger *ledger = rekeying->ledger;
	uint32_t port = fabric_find_port(ledger->fabric, guid);

	if (lost_pkey && (port != NO_INDEX || rekeying->has_hidden_device)) {
		watch(rekeying, guid, lost_pkey);
		rekeying->is_waiting = true;
	}
	if (port == NO_INDEX)
		return;

	const uint32_t ends[] = { port, facing_port(ledger->fabric, port) };

	guest_pkeys_reconsider(ledger, fabric_find_endpoint(ledger->fabric, guid));
	for (unsigned i = 0; i < G_N_ELEMENTS(ends) && ends[i] != NO_INDEX; i++) {
		uint32_t node = ledger->fabric->ports[ends[i]].node;

		pkeys_reconsider(ledger, ends[i]);
		if (at_once && survey_is_ready(ledger->survey, ends[i]) &&
		    !ledger->agenda->failing->nodes[node].open)
			walker_visit(rekeying->walker, node);
		else
			agenda_want_node(ledger->agenda, node);
		g_array_append_val(rekeying->visited, ends[i]);
	}
}

static bool lists(const struct pkey_list *list, uint16_t pkey)
{
	for (unsigned i = 0; i < list->count; i++)
		if ((list->keys[i] & PKEY_DEFAULT) == pkey)
			return true;
	return false;
}

static bool lacks_room(const struct ledger *ledger, uint64_t guid, uint16_t pkey)
{
	const struct fabric *fabric = ledger->fabric;
	const struct fabric_endpoint *end = &fabric->endpoints[fabric_find_endpoint(fabric, guid)];
	uint32_t facing = facing_port(fabric, end->port);
	bool enforced = facing != NO_INDEX && fabric->ports[facing].enforced.count &&
			ledger->plan->settings->config->part_enforce != PART_ENFORCE_OFF;

	return !lists(&end->pkeys, pkey) ||
	       (enforced && !lists(&fabric->ports[facing].enforced, pkey));
}

enum keys_state rekeying_state(const struct rekeying *rekeying, uint64_t guid, uint16_t pkey)
{
	const struct ledger *ledger = rekeying->ledger;
	const struct fabric *fabric = ledger->fabric;
	uint32_t port = present_port(fabric, guid);
	bool is_member = tenants_find_member(ledger->plan->settings->tenants, pkey, guid);
	const struct revocation *revocation =
		g_hash_table_lookup(rekeying->revocations, GSIZE_TO_POINTER(guid));

	if (port == NO_INDEX)
		return rekeying->has_hidden_device && (revocation || !is_member) ? KEYS_PENDING
										 : KEYS_ABSENT;
	if (is_installed(rekeying, guid))
		return is_member && lacks_room(ledger, guid, pkey) ? KEYS_NO_ROOM : KEYS_INSTALLED;

	/* A healthy port in Init may be on its way to Active this very moment. */
	bool stuck =
		(revocation && revocation->overdue) ||
		failing_age_us(ledger->agenda->failing, fabric->ports[port].node) > MS(PATIENCE_MS);

	return stuck && !has_live_link(fabric, port) ? KEYS_OUT_OF_SERVICE : KEYS_PENDING;
}

static int compare_guids(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

/* Sorted, so that nothing depends on the order of the hash table. */
static GArray *watched_guids(const struct rekeying *rekeying)
{
	GArray *guids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	GHashTableIter all;
	void *revocation;

	g_hash_table_iter_init(&all, rekeying->revocations);
	while (g_hash_table_iter_next(&all, NULL, &revocation))
		g_array_append_val(guids, ((struct revocation *)revocation)->guid);
	g_array_sort(guids, compare_guids);
	return guids;
}

void rekeying_list_leavers(const struct rekeying *rekeying, uint16_t pkey, GArray *guids)
{
	g_autoptr(GArray) watched = watched_guids(rekeying);
	g_autoptr(GArray) listed = g_array_copy(guids);

	g_array_sort(listed, compare_guids);
	for (unsigned i = 0; i < watched->len; i++) {
		uint64_t guid = g_array_index(watched, uint64_t, i);
		const struct revocation *revocation =
			g_hash_table_lookup(rekeying->revocations, GSIZE_TO_POINTER(guid));

		if ((!revocation->pkey || revocation->pkey == pkey) &&
		    !g_array_binary_search(listed, &guid, compare_guids, NULL))
			g_array_append_val(guids, guid);
	}
}

/* A reload or a takeover revokes keys too. Only a node that is failing can be late with that. */
static void watch_failing_nodes(struct rekeying *rekeying)
{
	struct ledger *ledger = rekeying->ledger;
	const struct fabric *fabric = ledger->fabric;

	FOR_INDICES(node, ledger->agenda->failing->open) {
		FOR_PORTS(port, fabric, node) {
			uint32_t end =
				port_faces_end(fabric, port) ? fabric->ports[port].peer : port;
			uint64_t guid = fabric_endpoint_at(fabric, end)->guid;

			if (fabric_is_end_port(fabric, end) && fabric->ports[end].known &&
			    has_live_link(fabric, end) &&
			    !g_hash_table_contains(rekeying->revocations, GSIZE_TO_POINTER(guid)) &&
			    pkeys_exceed_plan(ledger, port))
				watch(rekeying, guid, 0);
		}
	}
}

static void hold_link(struct rekeying *rekeying, struct revocation *revocation, uint32_t port)
{
	struct context *context = rekeying->ledger->context;
	const struct fabric *fabric = context->fabric;
	uint32_t endpoint = fabric_find_endpoint(fabric, revocation->guid);
	bool is_guest = fabric_is_guest(fabric, endpoint);
	bool can_hold = fabric->ports[port].number && port != fabric->own_port &&
			(!is_guest || context->config->virt_enabled == VIRT_ENABLE);

	revocation->overdue = true;
	findings_raise(context->findings, &pkeys_not_revoked, port, context->now_us,
		       "%s has not given up a P_Key within %u s%s",
		       (is_guest ? fabric_endpoint_label(fabric, endpoint)
				 : fabric_link_label(fabric, port))
			       .text,
		       context->config->pkey_revoke_timeout_s,
		       can_hold ? ", so its link is held out of service" : "");
	if (can_hold && has_live_link(fabric, port))
		takedown_retrain(rekeying->ledger->takedown, port);
}

/* Returns whether it has to be looked at again soon. */
static bool review(struct rekeying *rekeying, uint64_t guid, bool enforces)
{
	struct context *context = rekeying->ledger->context;
	struct revocation *revocation =
		g_hash_table_lookup(rekeying->revocations, GSIZE_TO_POINTER(guid));
	uint32_t port = present_port(context->fabric, guid);
	uint64_t limit_us = SECONDS(context->config->pkey_revoke_timeout_s);

	if (port == NO_INDEX && rekeying->has_hidden_device)
		return true;
	/* A link that was taken down is absent for a moment, and its finding should last. */
	if (port == NO_INDEX ? !revocation->overdue : is_installed(rekeying, guid)) {
		if (port != NO_INDEX)
			findings_close(context->findings, &pkeys_not_revoked, port);
		g_hash_table_remove(rekeying->revocations, GSIZE_TO_POINTER(guid));
		return false;
	}
	if (port != NO_INDEX && limit_us && enforces &&
	    context->now_us >= revocation->since_us + limit_us)
		hold_link(rekeying, revocation, port);
	return port != NO_INDEX;
}

/* A visit skips what discovery is reading, and that is then left to a pass. */
static void end_visits(struct rekeying *rekeying)
{
	struct ledger *ledger = rekeying->ledger;

	FOR_INDICES(port, rekeying->visited)
		if (ledger->fabric->ports[port].known &&
		    !(pkeys_are_installed(ledger, port) &&
		      (!fabric_vport_count(ledger->fabric, port) ||
		       table_agrees(ledger_table(ledger, &guest_pkeys_table), port))))
			agenda_want_node(ledger->agenda, ledger->fabric->ports[port].node);
	g_array_set_size(rekeying->visited, 0);
}

uint64_t rekeying_run(struct rekeying *rekeying)
{
	struct ledger *ledger = rekeying->ledger;
	uint64_t now_us = ledger->context->now_us;
	bool is_due = now_us >= rekeying->review_us,
	     has_failures = ledger->agenda->failing->open->len;
	bool visits_ended = rekeying->visited->len && walker_is_stalled(rekeying->walker);

	if (!ledger->published->serving)
		return NEVER;
	if (rekeying->visited->len)
		service_follow_keys(rekeying->service);
	if (visits_ended)
		end_visits(rekeying);
	if (is_due) {
		rekeying->review_us = now_us + MS(REVIEW_MS);
		rekeying->has_hidden_device = find_hidden_device(ledger->fabric);
		watch_failing_nodes(rekeying);
	}
	if ((is_due || visits_ended) &&
	    (rekeying->is_waiting || g_hash_table_size(rekeying->revocations))) {
		g_autoptr(GArray) guids = watched_guids(rekeying);

		rekeying->is_waiting = false;
		for (unsigned i = 0; i < guids->len; i++)
			rekeying->is_waiting |=
				review(rekeying, g_array_index(guids, uint64_t, i), is_due);
	}
	return has_failures || rekeying->is_waiting || rekeying->has_hidden_device
		       ? rekeying->review_us
		       : NEVER;
}
