#include "smp/trail.h"

static void on_event(void *owner, const struct fabric_event *event)
{
	struct trail *trail = owner;
	struct trail_port fresh = { trail->paths->context->now_us };

	if (event->kind == EVENT_LINK_FOUND)
		trail->ports[event->port] = trail->ports[event->peer] = fresh;
}

void trail_init(struct trail *trail, struct dr_paths *paths)
{
	*trail = (struct trail){ paths };
	CONTEXT_COLUMN(paths->context, BY_PORT, trail->ports);
	CONTEXT_COLUMN(paths->context, BY_NODE, trail->touched_us);
	context_listen(paths->context, on_event, trail);
}

void trail_note(struct trail *trail, const struct step *step, uint64_t until_us)
{
	bool is_set = step->kind->method == MAD_SET;
	uint32_t exits[SMP_HOPS_MAX + 1];

	if (step->port == NO_INDEX || step->kind->attribute == ATTR_SM_INFO ||
	    !dr_paths_exits(trail->paths, step, exits))
		return;

	uint64_t *touched_us = &trail->touched_us[trail->paths->fabric->ports[step->port].node];

	if (is_set || step->kind->attribute != ATTR_SWITCH_INFO)
		*touched_us = MAX(*touched_us, until_us);
	for (unsigned hop = 1; hop < step->path.hops; hop++) {
		struct trail_port *exit = &trail->ports[exits[hop]];

		exit->passed_us = MAX(exit->passed_us, until_us);
		if (is_set)
			exit->set_passed_us = MAX(exit->set_passed_us, until_us);
	}
}

uint32_t trail_find_stray(struct trail *trail, const struct step *step, const struct smp *reply)
{
	const struct fabric *fabric = trail->paths->fabric;
	uint32_t exits[SMP_HOPS_MAX + 1];

	if (!dr_paths_exits(trail->paths, step, exits))
		return NO_INDEX;
	for (unsigned hop = 1; hop + step->kind->goes_beyond <= step->path.hops; hop++) {
		uint8_t entry = reply->return_path[hop];

		if (entry && entry != fabric->ports[fabric->ports[exits[hop]].peer].number &&
		    !trail->ports[exits[hop]].misreports) {
			trail->ports[exits[hop]].strayed = true;
			return exits[hop];
		}
	}
	return NO_INDEX;
}

void trail_note_steady(struct trail *trail, uint32_t port, uint64_t sent_us)
{
	trail->ports[port].confirmed_us = MAX(trail->ports[port].confirmed_us, sent_us);
}

void trail_confirm(struct trail *trail, uint32_t port, uint64_t sent_us)
{
	struct trail_port *exit = &trail->ports[port];

	trail_note_steady(trail, port, sent_us);
	exit->misreports |= exit->strayed;
	exit->strayed = false;
}
