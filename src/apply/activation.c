#include "apply/activation.h"

#include "apply/tables/lft.h"
#include "apply/tables/mft.h"
#include "apply/tables/pkeys.h"
#include "apply/tables/port_info.h"
#include "apply/tables/qos.h"
#include "plan/links.h"

enum { MULTICAST_GIVE_WAY_S = 1 };

void activation_init(struct activation *activation, struct router *router)
{
	struct ledger *ledger = router->ledger;

	*activation = (struct activation){ ledger, router, ledger_table(ledger, &port_info_table),
					   ledger_table(ledger, &mft_table) };
}

static bool record_state(void *owner, const struct step *step, const uint8_t *data)
{
	struct activation *activation = owner;
	const struct ledger *ledger = activation->ledger;
	const struct fabric *fabric = ledger->fabric;
	const struct fabric_port *port = &fabric->ports[step->port];
	struct port_info sent;

	port_info_decode(&sent, step->data);
	if (sent.client_reregister)
		port_info_set_reregister(activation->port_info, step->port, false);
	reads_port_was_set(ledger->reads, step->port, data);
	if (sent.state == LINK_ACTIVE && port->peer != NO_INDEX &&
	    port->info.state == LINK_ACTIVE && port_state(fabric, port->peer) == LINK_ACTIVE)
		emit_port(ledger->context, EVENT_LINK_UP, MIN(step->port, port->peer));
	return port->info.state >= sent.state &&
	       (!fabric_is_end_port(fabric, step->port) || port->info.lid == sent.lid);
}

static bool fail_state(void *owner, const struct step *step,
		       G_GNUC_UNUSED enum step_failure failure)
{
	reads_port_set_failed(((struct activation *)owner)->ledger->reads, step->port);
	return false;
}

/* A Set that changes no parameter. */
static bool ask(const struct activation *activation, struct step *step, enum link_state state,
		bool reregister)
{
	static const struct step_kind kind = { MAD_SET, ATTR_PORT_INFO, record_state, fail_state };
	const struct port_info *have = &activation->ledger->fabric->ports[step->port].info;
	struct port_info set = link_change(have, have);

	set.state = state;
	set.client_reregister = reregister;
	step->kind = &kind;
	step->modifier = reads_port_modifier(activation->ledger->reads, step->port, MAD_SET);
	port_info_encode(&set, step->data);
	return true;
}

/* Everything that must be in place before a port leaves Init, or Armed. */
static bool is_prepared(const struct activation *activation, uint32_t port)
{
	struct ledger *ledger = activation->ledger;
	const struct fabric *fabric = ledger->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (fabric_is_base_port0(fabric, port) ||
	    !port_info_can_plan(activation->port_info, port) ||
	    (peer == NO_INDEX && fabric->ports[port].number) ||
	    !plan_covers(ledger->plan, fabric, port) || !qos_allows_traffic(ledger, port))
		return false;
	if (!port_is_isl(fabric, port) &&
	    !(pkeys_are_installed(ledger, port) &&
	      (peer == NO_INDEX || pkeys_are_installed(ledger, peer))))
		return false;
	return table_holds(activation->port_info, port);
}

static bool next_arm(void *owner, struct step *step)
{
	struct activation *activation = owner;
	const struct fabric *fabric = activation->ledger->fabric;

	if (port_state(fabric, step->port) != LINK_INIT || !is_prepared(activation, step->port))
		return false;
	if (fabric_on_switch(fabric, step->port))
		survey_owe_check(activation->ledger->survey, fabric->ports[step->port].node);
	return ask(activation, step, LINK_ARMED, false);
}

/* The transition was checked with any mix of old and new entries, but not with unknown ones. */
static bool admits_isl(const struct activation *activation, uint32_t node)
{
	const struct ledger *ledger = activation->ledger;
	const struct table *lft = activation->router->lft;

	if (!mft_is_known(activation->mft, node) &&
	    (failing_age_us(ledger->agenda->failing, node) <= SECONDS(MULTICAST_GIVE_WAY_S) ||
	     !mft_is_harmless(activation->mft, node)))
		return false;
	return lft_is_current(lft, node) ||
	       (!router_is_behind(activation->router) && lft_is_in_transition(lft, node) &&
		survey_switch_is_live(ledger->survey, node) && lft_is_known(lft, node));
}

/* Whether the port's switch, if it is on one, has tables that are fit for traffic from it. */
static bool switch_admits(const struct activation *activation, uint32_t port, bool is_isl)
{
	const struct ledger *ledger = activation->ledger;

	if (port == NO_INDEX || !fabric_on_switch(ledger->fabric, port))
		return true;

	uint32_t node = ledger->fabric->ports[port].node;

	return survey_switch_is_calm(ledger->survey, node) &&
	       (is_isl ? admits_isl(activation, node)
		       : lft_is_current(activation->router->lft, node));
}

/* No route uses a cable looped on one switch, so it waits, as a host does, for old entries to go.
 */
static bool may_carry_routes(const struct fabric *fabric, uint32_t port)
{
	return port_is_isl(fabric, port) &&
	       fabric->ports[fabric->ports[port].peer].node != fabric->ports[port].node;
}

/* Active admits traffic, so the peer and the routes come first. */
static bool activate(struct activation *activation, struct step *step, bool is_isl)
{
	struct ledger *ledger = activation->ledger;
	const struct fabric *fabric = ledger->fabric;
	uint32_t port = step->port, peer = fabric->ports[port].peer;

	if (port_state(fabric, port) != LINK_ARMED || may_carry_routes(fabric, port) != is_isl ||
	    (peer != NO_INDEX && port_state(fabric, peer) < LINK_ARMED) ||
	    !is_prepared(activation, port) || !switch_admits(activation, port, is_isl) ||
	    !switch_admits(activation, peer, is_isl))
		return false;
	ledger->agenda->progress = true;
	/* Routes that kept off the link while it was not Active may take it now. */
	if (is_isl && plan_graph_port(ledger->plan, fabric, port)->peer == NO_INDEX) {
		activation->router->graph_stale = true;
		agenda_want(ledger->agenda);
	}
	survey_note_activation(ledger->survey, port);
	return ask(activation, step, LINK_ACTIVE, false);
}

static bool next_isl(void *owner, struct step *step)
{
	return activate(owner, step, true);
}

static bool next_end(void *owner, struct step *step)
{
	return activate(owner, step, false);
}

static bool next_reregister(void *owner, struct step *step)
{
	struct activation *activation = owner;

	return published_port_in_service(activation->ledger->published, step->port) &&
	       port_info_owes_reregister(activation->port_info, step->port) &&
	       port_info_can_plan(activation->port_info, step->port) &&
	       ask(activation, step, LINK_NO_CHANGE, true);
}

const struct source_kind arm_source = { EACH_PORT, next_arm };
const struct source_kind isl_activation_source = { EACH_PORT, next_isl };
const struct source_kind end_activation_source = { EACH_PORT, next_end };
const struct source_kind reregister_source = { EACH_PORT, next_reregister };
