#include "apply/apply.h"

#include "apply/link_uses.h"
#include "apply/tables/guid_info.h"

struct apply *apply_new(const struct apply_host *host)
{
	struct apply *apply = g_new0(struct apply, 1);
	struct parts *parts = &apply->parts;
	struct survey *survey = &host->discovery->survey;
	struct ledger *ledger = &parts->ledger;

	agenda_init(&parts->agenda, &survey->sender->failing);
	takedown_init(&parts->takedown, &host->discovery->reads, &parts->agenda);
	*ledger =
		(struct ledger){ survey->context,	  survey->fabric,   &parts->planner.plan,
				 host->published,	  survey,	    &host->discovery->reads,
				 &parts->agenda,	  &parts->takedown, host->sa,
				 &host->discovery->vports };
	ledger_init(ledger);
	service_init(&parts->service, ledger);
	planner_init(&parts->planner, ledger, host->store);
	inheritance_init(&parts->inheritance, &parts->planner);
	router_init(&parts->router, ledger, host->store, host->jobs, host->routing_threads);
	improver_init(&parts->improver, &parts->router);
	rekeying_init(&parts->rekeying, &parts->service, walker_new(host->discovery->walkers));
	guests_init(&parts->guests, &parts->rekeying, walker_new_last(host->discovery->walkers));
	multicast_init(&parts->multicast, ledger, walker_new(host->discovery->walkers));
	transition_init(&parts->transition, &parts->planner, &parts->router, &parts->multicast,
			&parts->service);
	activation_init(&parts->activation, &parts->router);
	pass_init(&apply->pass, parts, host->discovery, walker_new(host->discovery->walkers));
	congestion_sender_init(&apply->congestion, ledger, host->requester);
	return apply;
}

void apply_free(struct apply *apply)
{
	struct parts *parts = &apply->parts;

	pass_clear(&apply->pass);
	transition_clear(&parts->transition);
	rekeying_clear(&parts->rekeying);
	guests_clear(&parts->guests);
	multicast_clear(&parts->multicast);
	improver_clear(&parts->improver);
	router_clear(&parts->router);
	service_clear(&parts->service);
	ledger_clear(&parts->ledger);
	planner_clear(&parts->planner);
	agenda_clear(&parts->agenda);
	g_free(apply);
}

void apply_configure(struct apply *apply, const struct settings *former)
{
	struct parts *parts = &apply->parts;

	planner_follow_settings(&parts->planner);
	parts->router.rebalance |=
		!routing_settings_equal(former->routing, parts->planner.plan.settings->routing);
	parts->router.graph_stale = parts->service.settings_changed = true;
	inheritance_follow_reload(&parts->inheritance);
	congestion_sender_configure(&apply->congestion, former->config);
	agenda_want_all(&parts->agenda);
}

void apply_follow_tenants(struct apply *apply)
{
	struct parts *parts = &apply->parts;

	planner_follow_settings(&parts->planner);
	parts->service.settings_changed = true;
	inheritance_follow_tenants(&parts->inheritance);
	agenda_want_all(&parts->agenda);
}

bool apply_run(struct apply *apply, enum pass_leave leave)
{
	struct parts *parts = &apply->parts;

	/* An M_Key that could not be saved at first may have been by now. */
	if (!parts->planner.plan.m_key_stored && !parts->agenda.running &&
	    planner_follow_settings(&parts->planner))
		agenda_want_all(&parts->agenda);
	apply->rekeying_due_us = rekeying_run(&parts->rekeying);
	guests_run(&parts->guests, leave == PASS_ALLOWED && parts->ledger.published->serving &&
					   !parts->inheritance.expected);
	guid_info_follow_sa(ledger_table(&parts->ledger, &guid_info_table));
	multicast_run(&parts->multicast);
	improver_run(&parts->improver);
	if (walkers_can_send(apply->pass.discovery->walkers) || pass_run(&apply->pass, leave) ||
	    multicast_deadline(&parts->multicast) <= parts->ledger.context->now_us)
		return true;
	if (!pass_is_pending(&apply->pass))
		pass_review_failing(&apply->pass);
	return false;
}

uint64_t apply_finish_turn(struct apply *apply)
{
	uint64_t due_us =
		earliest(congestion_sender_run(&apply->congestion), apply->rekeying_due_us);

	due_us = earliest(due_us, multicast_deadline(&apply->parts.multicast));
	return earliest(due_us, pass_deadline(&apply->pass));
}

bool apply_is_settled(const struct apply *apply)
{
	return !pass_is_pending(&apply->pass) && !improver_is_busy(&apply->parts.improver) &&
	       walker_is_idle(apply->parts.rekeying.walker) &&
	       guests_are_settled(&apply->parts.guests) &&
	       vports_are_read(apply->parts.ledger.vports) &&
	       !multicast_is_busy(&apply->parts.multicast) &&
	       congestion_sender_is_settled(&apply->congestion);
}
