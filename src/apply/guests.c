#include "apply/guests.h"

#include "apply/tables/guest_pkeys.h"
#include "apply/tables/lft.h"
#include "apply/tables/pkeys.h"

/* How long news of guests is collected before a pass routes their LIDs, or only tells readers. */
enum { LID_BATCH_MS = 50, NEWS_BATCH_MS = 500 };

static void enqueue(struct guests *guests, uint32_t port)
{
	if (!guests->ports[port].queued)
		g_queue_push_tail(&guests->queue, GUINT_TO_POINTER(port));
	guests->ports[port].queued = true;
}

static void want_pass(struct guests *guests, unsigned within_ms)
{
	struct ledger *ledger = guests->ledger;

	ledger->agenda->outward_news = true;
	agenda_want_by(ledger->agenda, ledger->context->now_us + MS(within_ms));
}

static bool switch_has_keys(struct ledger *ledger, uint32_t port)
{
	uint32_t facing = facing_port(ledger->fabric, port);

	return facing == NO_INDEX || pkeys_are_installed(ledger, facing);
}

/* Guests that use its LID leave with it. The SA forgets them, so they have to register again. */
static void leave_service(struct guests *guests, uint32_t endpoint)
{
	const struct fabric *fabric = guests->ledger->fabric;

	FOR_VPORTS(other, fabric, fabric_port_of(fabric, endpoint)) {
		if (other != endpoint && fabric_lid_owner(fabric, other) != endpoint)
			continue;
		service_remove_guest(guests->service, other);
		guests->endpoints[other].ours = false;
	}
	enqueue(guests, fabric_port_of(fabric, endpoint));
}

static void take_arrival_or_leaving(struct guests *guests, const struct fabric_event *event)
{
	const struct fabric *fabric = guests->ledger->fabric;
	const struct fabric_vport *vport = fabric->endpoints[event->endpoint].vport;

	if (event->kind == EVENT_VPORT_LEAVING) {
		leave_service(guests, event->endpoint);
		guests->endpoints[event->endpoint] = (struct guest_marks){ 0 };
	}
	enqueue(guests, event->port);
	want_pass(guests,
		  event->kind == EVENT_VPORT_ARRIVED && vport->index && vport->info.lid_required
			  ? LID_BATCH_MS
			  : NEWS_BATCH_MS);
}

static void retry_unfinished(struct guests *guests)
{
	FOR_INDICES(port, guests->unfinished) {
		guests->ports[port].unfinished = false;
		enqueue(guests, port);
	}
	g_array_set_size(guests->unfinished, 0);
}

static void ask_all_to_reregister(struct guests *guests)
{
	const struct fabric *fabric = guests->ledger->fabric;

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		if (fabric_is_guest(fabric, endpoint) &&
		    fabric->endpoints[endpoint].vport->info.state == LINK_ACTIVE) {
			guests->endpoints[endpoint].ours = false;
			enqueue(guests, fabric_port_of(fabric, endpoint));
		}
}

/* A refusal is not counted against the host, so after a reload only this notices a kept key. */
static void watch_revocations(struct guests *guests, uint32_t port)
{
	struct ledger *ledger = guests->ledger;

	FOR_VPORTS(endpoint, ledger->fabric, port) {
		const struct fabric_endpoint *end = &ledger->fabric->endpoints[endpoint];
		uint16_t revoked = end->guid && end->vport->info.state == LINK_ACTIVE
					   ? guest_pkeys_find_revoked(ledger, endpoint)
					   : 0;

		if (revoked)
			rekeying_touch(guests->rekeying, end->guid, revoked, true);
	}
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct guests *guests = owner;
	struct fabric *fabric = guests->ledger->fabric;

	switch (event->kind) {
	case EVENT_VPORT_ARRIVED:
	case EVENT_VPORT_LEAVING:
		take_arrival_or_leaving(guests, event);
		break;
	case EVENT_VPORT_RESET:
		enqueue(guests, event->port);
		break;
	case EVENT_GUEST_PKEYS_READ:
		guests->endpoints[event->endpoint].confirmed = false;
		break;
	case EVENT_GUEST_LID_CHANGING:
		leave_service(guests, event->endpoint);
		fabric_set_lid(fabric, event->endpoint, 0, 0);
		guests->endpoints[event->endpoint].routed_lid = 0;
		break;
	case EVENT_LID_CHANGING:
		FOR_VPORTS(endpoint, fabric, event->port)
			leave_service(guests, endpoint);
		break;
	case EVENT_VPORTS_READ:
		watch_revocations(guests, event->port);
		if (guests->ports[event->port].unfinished)
			enqueue(guests, event->port);
		break;
	case EVENT_NODE_READ:
		FOR_PORTS(port, fabric, event->node)
			if (fabric_vports_are_managed(fabric, port))
				enqueue(guests, port);
		break;
	case EVENT_FOREIGN_MASTER:
		ask_all_to_reregister(guests);
		break;
	case EVENT_PASS_ENDED:
		retry_unfinished(guests);
		break;
	default:
		break;
	}
}

void guests_note_routed(struct guests *guests)
{
	struct ledger *ledger = guests->ledger;
	const struct fabric *fabric = ledger->fabric;
	const struct table *lft = ledger_table(ledger, &lft_table);

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		if (!fabric->endpoints[endpoint].vport)
			continue;

		uint16_t lid = address_plan_of(ledger->plan->addresses, fabric, endpoint).lid;
		uint32_t port = fabric_port_of(fabric, endpoint);

		if (lid && guests->endpoints[endpoint].routed_lid != lid &&
		    lft_host_of_guest(lft, lid) == plan_address(ledger->plan, fabric, port).lid) {
			guests->endpoints[endpoint].routed_lid = lid;
			enqueue(guests, port);
		}
	}
}

/* Entering service. */

static void serve_guest(struct guests *guests, uint32_t endpoint)
{
	struct ledger *ledger = guests->ledger;
	struct fabric *fabric = ledger->fabric;
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];
	struct guest_marks *marks = &guests->endpoints[endpoint];

	if (!fabric_is_guest(fabric, endpoint))
		return;
	if (marks->routed_lid && end->vport->info.lid == marks->routed_lid)
		fabric_set_lid(fabric, endpoint, marks->routed_lid, 0);
	if (end->vport->info.state != LINK_ACTIVE ||
	    !published_port_in_service(ledger->published, end->port))
		return;
	if (!published_in_service(ledger->published, endpoint) &&
	    fabric_endpoint_lid(fabric, endpoint) && guest_pkeys_are_read(ledger, endpoint)) {
		service_add_guest(guests->service, endpoint);
		want_pass(guests, NEWS_BATCH_MS);
	}
	if (!marks->ours && ledger->published->serving &&
	    published_in_service(ledger->published, endpoint)) {
		marks->ours = true;
		if (fabric_vports_are_managed(fabric, end->port) &&
		    !ledger->context->config->no_clients_rereg)
			vports_ask_to_reregister(ledger->vports, end->port);
	}
}

static void serve_node(void *owner, uint32_t node)
{
	struct guests *guests = owner;

	FOR_PORTS(port, guests->ledger->fabric, node)
		FOR_VPORTS(endpoint, guests->ledger->fabric, port)
			serve_guest(guests, endpoint);
}

const struct source_kind guest_service_source = { EACH_NODE, .review = serve_node };

/* VPortInfo. A step's index is the virtual port's. */

static uint32_t endpoint_of(const struct guests *guests, const struct step *step)
{
	return fabric_vport_at(guests->ledger->fabric, step->port, step->index);
}

static bool record_info(void *owner, const struct step *step, const uint8_t *data)
{
	struct guests *guests = owner;
	struct vports *vports = guests->ledger->vports;
	uint32_t endpoint = endpoint_of(guests, step);
	struct vport_info sent;

	if (endpoint == NO_INDEX)
		return true;

	struct guest_marks *marks = &guests->endpoints[endpoint];
	const struct vport_info *info = &guests->ledger->fabric->endpoints[endpoint].vport->info;

	vport_info_decode(&sent, step->data);
	marks->confirmed = vports_take_info(vports, endpoint, data);
	if (!marks->confirmed || step->kind->method == MAD_GET || sent.state == LINK_ARMED)
		return true;
	if (sent.state ? info->state != sent.state : info->lid != sent.lid) {
		marks->confirmed = false;
		vports_doubt(vports, endpoint, "VPortInfo did not take the state or LID written",
			     data);
	} else if (sent.state) {
		marks->ours = true;
		vports_note_activation(vports, endpoint);
	}
	return true;
}

/* Whether Armed is needed, or even accepted, is not public, so only Active has to succeed. */
static bool fail_info(void *owner, const struct step *step, enum step_failure failure)
{
	struct guests *guests = owner;
	uint32_t endpoint = endpoint_of(guests, step);
	struct vport_info sent;

	vport_info_decode(&sent, step->data);
	if (endpoint != NO_INDEX && !(failure == STEP_REFUSED && sent.state == LINK_ARMED)) {
		guests->endpoints[endpoint].confirmed = false;
		vports_doubt(guests->ledger->vports, endpoint,
			     failure == STEP_REFUSED ? "VPortInfo was refused" : NULL, NULL);
	}
	return failure == STEP_REFUSED;
}

static bool ask(const struct guests *guests, struct step *step, const struct vport_info *set)
{
	static const struct step_kind get = { MAD_GET, ATTR_VPORT_INFO, record_info, fail_info };
	static const struct step_kind put = { MAD_SET, ATTR_VPORT_INFO, record_info, fail_info };

	step->kind = set ? &put : &get;
	step->modifier = vports_modifier(guests->ledger->vports, step->port, step->index, 0);
	if (set)
		vport_info_encode(set, step->data);
	return true;
}

static bool ask_for(const struct guests *guests, struct step *step, enum link_state state,
		    uint16_t lid)
{
	struct vport_info set =
		guests->ledger->fabric->endpoints[endpoint_of(guests, step)].vport->info;

	set.state = state;
	set.lid = lid;
	set.client_reregister = false;
	return ask(guests, step, &set);
}

static uint32_t count_vports(void *owner, uint32_t port)
{
	const struct ledger *ledger = ((struct guests *)owner)->ledger;

	return fabric_vports_are_managed(ledger->fabric, port) &&
			       published_port_in_service(ledger->published, port) &&
			       survey_is_ready(ledger->survey, port)
		       ? fabric_vport_count(ledger->fabric, port)
		       : 0;
}

static const struct vport_info *info_of(const struct guests *guests, uint32_t endpoint)
{
	return &guests->ledger->fabric->endpoints[endpoint].vport->info;
}

/* A guest that has lost its LID to a physical port is told so. */
static bool lacks_lid(const struct guests *guests, uint32_t endpoint)
{
	const struct fabric *fabric = guests->ledger->fabric;
	uint16_t routed = guests->endpoints[endpoint].routed_lid;

	if (!fabric_guest_needs_lid(fabric, endpoint) || info_of(guests, endpoint)->lid == routed)
		return false;
	return routed ||
	       address_plan_of(guests->ledger->plan->addresses, fabric, endpoint).verdict ==
		       ADDRESS_NONE_LEFT;
}

static bool has_address(const struct guests *guests, uint32_t endpoint)
{
	const struct fabric *fabric = guests->ledger->fabric;
	uint32_t owner = fabric_lid_owner(fabric, endpoint);
	uint16_t routed = guests->endpoints[owner].routed_lid;

	return !fabric->endpoints[owner].vport || (routed && info_of(guests, owner)->lid == routed);
}

static bool waits_for_active(const struct guests *guests, uint32_t endpoint)
{
	const struct fabric *fabric = guests->ledger->fabric;

	return info_of(guests, endpoint)->state != LINK_ACTIVE &&
	       (fabric_is_guest(fabric, endpoint) || !fabric->endpoints[endpoint].vport->index) &&
	       guest_pkeys_are_installed(guests->ledger, endpoint);
}

/* The index may have gone to another guest while the keys were written. */
static bool next_confirmation(void *owner, struct step *step)
{
	struct guests *guests = owner;
	uint32_t endpoint = endpoint_of(guests, step);

	return endpoint != NO_INDEX && !guests->endpoints[endpoint].confirmed &&
	       !vports_has_doubt(guests->ledger->vports, endpoint) &&
	       (lacks_lid(guests, endpoint) ||
		(waits_for_active(guests, endpoint) && has_address(guests, endpoint))) &&
	       ask(guests, step, NULL);
}

static bool next_check(void *owner, struct step *step)
{
	struct guests *guests = owner;
	uint32_t endpoint = endpoint_of(guests, step);

	return fabric_is_guest(guests->ledger->fabric, endpoint) &&
	       !guests->endpoints[endpoint].ours && !guests->endpoints[endpoint].confirmed &&
	       info_of(guests, endpoint)->state == LINK_ACTIVE &&
	       guest_pkeys_are_read(guests->ledger, endpoint) && ask(guests, step, NULL);
}

static uint32_t count_checks(void *owner, uint32_t port)
{
	const struct ledger *ledger = ((struct guests *)owner)->ledger;

	return fabric_vport_count(ledger->fabric, port) && survey_is_ready(ledger->survey, port)
		       ? fabric_vport_count(ledger->fabric, port)
		       : 0;
}

const struct source_kind guest_check_source = { EACH_PORT, next_check, count_checks };

static bool next_lid(void *owner, struct step *step)
{
	struct guests *guests = owner;
	uint32_t endpoint = endpoint_of(guests, step);

	return endpoint != NO_INDEX && guests->endpoints[endpoint].confirmed &&
	       lacks_lid(guests, endpoint) &&
	       ask_for(guests, step, LINK_NO_CHANGE, guests->endpoints[endpoint].routed_lid);
}

static bool next_state(struct guests *guests, struct step *step, enum link_state state)
{
	uint32_t endpoint = endpoint_of(guests, step);

	return endpoint != NO_INDEX && guests->endpoints[endpoint].confirmed &&
	       info_of(guests, endpoint)->state < state && waits_for_active(guests, endpoint) &&
	       has_address(guests, endpoint) && switch_has_keys(guests->ledger, step->port) &&
	       ask_for(guests, step, state, info_of(guests, endpoint)->lid);
}

static bool next_arm(void *owner, struct step *step)
{
	return next_state(owner, step, LINK_ARMED);
}

static bool next_activation(void *owner, struct step *step)
{
	return next_state(owner, step, LINK_ACTIVE);
}

/* Batches. */

void guests_init(struct guests *guests, struct rekeying *rekeying, struct walker *walker)
{
	static const struct source_kind steps[] = {
		{ EACH_PORT, next_confirmation, count_vports },
		{ EACH_PORT, next_lid, count_vports },
		{ EACH_PORT, next_arm, count_vports },
		{ EACH_PORT, next_activation, count_vports },
	};
	struct ledger *ledger = rekeying->ledger;
	struct table *facing = ledger_table(ledger, &facing_pkeys_table);
	struct table *own = ledger_table(ledger, &guest_pkeys_table);
	const struct source sources[] = {
		table_writer(facing),  table_reader(own),
		table_writer(own),     { &steps[0], guests },
		{ &steps[1], guests }, { &steps[2], guests },
		{ &steps[3], guests }, { &guest_service_source, guests },
	};

	*guests = (struct guests){ ledger, rekeying->service,	   rekeying,
				   walker, .batch = indices_new(), .unfinished = indices_new() };
	CONTEXT_COLUMN(ledger->context, BY_ENDPOINT, guests->endpoints);
	CONTEXT_COLUMN(ledger->context, BY_PORT, guests->ports);
	walker_set_sources(walker, sources, G_N_ELEMENTS(sources));
	context_listen(ledger->context, on_event, guests);
}

void guests_clear(struct guests *guests)
{
	g_queue_clear(&guests->queue);
	g_array_unref(guests->batch);
	g_array_unref(guests->unfinished);
}

/* A guest that waits only for a LID is queued again when that is routed. */
static bool is_finished(struct guests *guests, uint32_t port)
{
	struct ledger *ledger = guests->ledger;
	const struct fabric *fabric = ledger->fabric;

	FOR_VPORTS(endpoint, fabric, port) {
		const struct fabric_endpoint *end = &fabric->endpoints[endpoint];
		bool awaits_lid = fabric_guest_needs_lid(fabric, endpoint) &&
				  !guests->endpoints[endpoint].routed_lid;

		if (!end->vport->index && fabric_vports_are_managed(fabric, port) &&
		    end->vport->info.state != LINK_ACTIVE)
			return false;
		if (fabric_guest_is_served(fabric, endpoint) && !awaits_lid &&
		    !(published_in_service(ledger->published, endpoint) &&
		      guests->endpoints[endpoint].ours))
			return false;
	}
	return !fabric->ports[port].known ||
	       (switch_has_keys(ledger, port) &&
		(!fabric_vport_count(fabric, port) ||
		 table_agrees(ledger_table(ledger, &guest_pkeys_table), port)));
}

static void end_batch(struct guests *guests)
{
	FOR_INDICES(port, guests->batch) {
		if (guests->ports[port].unfinished || guests->ports[port].queued ||
		    is_finished(guests, port))
			continue;
		guests->ports[port].unfinished = true;
		g_array_append_val(guests->unfinished, port);
	}
	g_array_set_size(guests->batch, 0);
	service_follow_keys(guests->service);
}

/* A node that is failing is left to its retry, which ends with a pass. */
static void visit(struct guests *guests, uint32_t port)
{
	const struct ledger *ledger = guests->ledger;
	uint32_t node = ledger->fabric->ports[port].node;

	if (!ledger->agenda->failing->nodes[node].awaits_retry)
		walker_visit(guests->walker, node);
}

/*
 * What an earlier visit confirmed is too old to activate on. That goes for the keys too: a guest
 * that restarts before it is Active shows the same VPortInfo, but has lost them.
 */
static void visit_host(struct guests *guests, uint32_t port)
{
	FOR_VPORTS(endpoint, guests->ledger->fabric, port) {
		guests->endpoints[endpoint].confirmed = false;
		if (fabric_is_guest(guests->ledger->fabric, endpoint) &&
		    info_of(guests, endpoint)->state != LINK_ACTIVE)
			emit_endpoint(guests->ledger->context, EVENT_VPORT_UNSURE, endpoint);
	}
	visit(guests, port);
}

static void begin_batch(struct guests *guests)
{
	struct ledger *ledger = guests->ledger;
	uint32_t limit = ledger->context->config->virt_max_ports_in_process;

	while (guests->queue.length && (!limit || guests->batch->len < limit)) {
		uint32_t port = GPOINTER_TO_UINT(g_queue_pop_head(&guests->queue));

		guests->ports[port].queued = false;
		if (!ledger->fabric->ports[port].known)
			continue;
		g_array_append_val(guests->batch, port);
		if (!switch_has_keys(ledger, port))
			visit(guests, facing_port(ledger->fabric, port));
	}
	guests->switches_visited = guests->batch->len;
}

void guests_run(struct guests *guests, bool may_write)
{
	while (may_write && walker_is_stalled(guests->walker) &&
	       (guests->batch->len || guests->queue.length)) {
		if (guests->switches_visited) {
			guests->switches_visited = false;
			FOR_INDICES(port, guests->batch)
				visit_host(guests, port);
		} else {
			end_batch(guests);
			begin_batch(guests);
		}
	}
}

bool guests_are_settled(const struct guests *guests)
{
	return !guests->ledger->published->serving ||
	       (!guests->queue.length && !guests->batch->len && walker_is_idle(guests->walker));
}
