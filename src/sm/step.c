#include "sm/step.h"

#include "sm/changes.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/m_keys.h"
#include "sm/paths.h"
#include "sm/probes.h"
#include "sm/rehearsal.h"
#include "sm/trouble.h"

#include <stdio.h>

enum { WINDOW_MIN = 4, WINDOW_MAX = 64 };

struct steps {
	struct smp_window window;
	struct step in_flight[SMP_SLOTS];
	struct log_limit send_failures, other_failures;
};

struct steps *steps_new(struct transport *transport)
{
	struct steps *steps = g_new0(struct steps, 1);

	smp_window_init(&steps->window, transport);
	return steps;
}

void steps_configure(struct sm *sm)
{
	unsigned fixed = sm->config->max_wire_smps;

	if (!fixed || fixed > SMP_WINDOW_MAX)
		fixed = SMP_WINDOW_MAX;
	if (config_is_set(sm->config, "max_wire_smps"))
		smp_window_set_size(&sm->steps->window, fixed, fixed);
	else
		smp_window_set_size(&sm->steps->window, WINDOW_MIN, WINDOW_MAX);
}

bool steps_have_room(const struct sm *sm)
{
	return smp_window_has_room(&sm->steps->window);
}

uint64_t steps_deadline(const struct sm *sm)
{
	return sm->steps->window.deadline_us;
}

static const char *method_name(uint8_t method)
{
	switch (method) {
	case MAD_GET:
		return "Get";
	case MAD_SET:
		return "Set";
	case MAD_TRAP:
		return "Trap";
	case MAD_TRAP_REPRESS:
		return "TrapRepress";
	default:
		return "GetResp";
	}
}

static struct label describe(const struct sm *sm, const struct step *step, const char *failure)
{
	struct label target = { "the manager's own port" }, text;

	if (step->port != NO_INDEX)
		target = fabric_link_label(sm->fabric, step->port);
	g_snprintf(text.text, sizeof(text.text), "%s(%s) %s %s %s", method_name(step->kind->method),
		   smp_attribute_name(step->kind->attribute),
		   step->kind->goes_beyond ? "through" : "for", target.text, failure);
	return text;
}

static void forget(struct sm *sm, const struct step *step)
{
	if (step->kind->forget)
		step->kind->forget(sm, step);
}

static void fail(struct sm *sm, const struct step *step, enum smp_outcome outcome,
		 const char *failure)
{
	struct label text = describe(sm, step, failure);
	bool unsent = outcome == SMP_SEND_FAILED;

	forget(sm, step);

	bool excused = step->kind->excuse && step->kind->excuse(sm, step, outcome);

	if (unsent || !excused)
		log_limited(sm->host.log,
			    unsent ? &sm->steps->send_failures : &sm->steps->other_failures,
			    sm->now_us, unsent ? LOG_LEVEL_ERROR : LOG_LEVEL_VERBOSE,
			    "%s; it will be tried again", text.text);
	if (!excused)
		trouble_note(sm, step, outcome == SMP_TIMEOUT, text.text);
}

static void record(struct sm *sm, const struct step *step, const uint8_t *data)
{
	m_keys_learn(sm, step, data);
	if (!step->kind->record(sm, step, data))
		fail(sm, step, SMP_BAD_STATUS, "was answered with impossible contents");
}

/* The subject was reset or has left since, or the route broke: the result says nothing. */
static void discard(struct sm *sm, const struct step *step)
{
	forget(sm, step);
	if (step->kind->excuse)
		step->kind->excuse(sm, step, SMP_ABANDONED);
	if (step->port != NO_INDEX)
		discovery_visit(sm, port_at(sm, step->port)->node);
}

static void launch(struct sm *sm, struct step *step)
{
	const struct config *config = sm->config;
	unsigned timeout_ms =
		step->kind->slow ? config->long_transaction_timeout : config->transaction_timeout;
	uint32_t slot;
	int failure = smp_window_send(&sm->steps->window, &step->request, MAX(timeout_ms, 1),
				      config->transaction_retries, sm->now_us, &slot);

	if (!failure) {
		*(step->kind->method == MAD_SET ? &sm->counters.sets : &sm->counters.gets) += 1;
		sm->steps->in_flight[slot] = *step;
		return;
	}

	g_autofree char *text = g_strdup_printf("could not be sent: %s", g_strerror(failure));

	sm->counters.failed_sends++;
	walker_step_ended(sm, step);
	if (step->kind->method == MAD_SET && !rule_holds(sm, RULE_REPEAT_FAILED_SEND))
		record(sm, step, step->request.data);
	else
		fail(sm, step, SMP_SEND_FAILED, text);
}

void step_send(struct sm *sm, struct step *step)
{
	uint8_t reply[SMP_DATA_SIZE];

	step->request.method = step->kind->method;
	step->request.attribute = step->kind->attribute;
	step->started_us = sm->now_us;
	step->epoch = step->port == NO_INDEX ? 0 : sm->ports[step->port].epoch;
	if (!paths_route(sm, step->port, step->kind->goes_beyond, &step->request.route)) {
		walker_step_ended(sm, step);
		fail(sm, step, SMP_BAD_STATUS, "has no directed route of at most 63 hops");
	} else if (sm->host.dry_run && rehearsal_answer(sm, step, reply)) {
		m_keys_choose(sm, step);
		walker_step_ended(sm, step);
		record(sm, step, reply);
	} else {
		m_keys_choose(sm, step);
		launch(sm, step);
	}
}

static bool accepts_status(const struct sm *sm, const struct step *step)
{
	return (step->kind->attribute == ATTR_SL2VL &&
		sm->config->suppress_sl2vl_mad_status_errors) ||
	       (step->kind->method == MAD_SET && !rule_holds(sm, RULE_DISTRUST_BAD_STATUS));
}

/* The cable at `exit` was moved: another device answered, and may have been written to. */
static void disown(struct sm *sm, const struct step *step, uint32_t exit)
{
	sm->ports[exit].probe.strayed = true;
	fail(sm, step, SMP_BAD_STATUS, "went over a cable that was moved");
	if (step->kind->method == MAD_SET)
		changes_distrust_tables(sm);
	probes_request(sm, exit);
}

static void finish(struct sm *sm, const struct smp_event *event)
{
	struct step step = sm->steps->in_flight[event->slot];
	bool is_void = event->outcome == SMP_ABANDONED ||
		       (step.port != NO_INDEX && step.epoch != sm->ports[step.port].epoch);
	uint32_t stray =
		paths_find_stray(sm, &step.request.route, step.kind->goes_beyond, event->entries);
	char refusal[48];

	sm->counters.timeouts += event->outcome == SMP_TIMEOUT;
	sm->counters.bad_statuses += event->outcome == SMP_BAD_STATUS;
	if (!is_void && stray == NO_INDEX && m_keys_try_next(sm, &step, event)) {
		launch(sm, &step);
		return;
	}
	walker_step_ended(sm, &step);
	if (is_void) {
		discard(sm, &step);
	} else if (stray != NO_INDEX) {
		disown(sm, &step, stray);
	} else if (event->outcome == SMP_OK) {
		record(sm, &step, event->data);
	} else if (event->outcome == SMP_TIMEOUT) {
		fail(sm, &step, SMP_TIMEOUT, "got no answer");
	} else if (accepts_status(sm, &step)) {
		record(sm, &step, step.request.data);
	} else {
		snprintf(refusal, sizeof(refusal), "was refused with status 0x%04x", event->status);
		fail(sm, &step, SMP_BAD_STATUS, refusal);
	}
}

void steps_receive(struct sm *sm, const struct packet *packet)
{
	struct smp_event event;

	if (smp_window_match(&sm->steps->window, packet, sm->now_us, &event))
		finish(sm, &event);
}

void steps_expire(struct sm *sm)
{
	struct smp_event event;

	while (smp_window_expire(&sm->steps->window, sm->now_us, &event))
		if (event.outcome == SMP_OVERDUE)
			walker_step_overdue(sm, &sm->steps->in_flight[event.slot]);
		else
			finish(sm, &event);
}

void steps_abandon(struct sm *sm, bool all)
{
	struct smp_window *window = &sm->steps->window;

	for (uint32_t slot = 0; slot < SMP_SLOTS; slot++) {
		const struct step *step = &sm->steps->in_flight[slot];

		if (!window->slots[slot].tid ||
		    (!all && paths_intact(sm, &step->request.route, step->kind->goes_beyond)))
			continue;
		smp_window_release(window, slot);
		finish(sm, &(struct smp_event){ slot, SMP_ABANDONED });
	}
}

void smp_send_unanswered(struct sm *sm, const struct smp *smp, const struct mad_address *address)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct packet packet = { .address = *address, .length = MAD_SIZE, .mad = mad };

	if (sm->host.dry_run)
		return;
	smp_encode(smp, mad);

	int failure = sm->host.transport->send(sm->host.transport, &packet, 0, 0);

	if (!failure)
		return;
	sm->counters.failed_sends++;
	log_limited(sm->host.log, &sm->steps->send_failures, sm->now_us, LOG_LEVEL_ERROR,
		    "%s(%s) for LID %u could not be sent: %s", method_name(smp->method),
		    smp_attribute_name(smp->attribute), address->lid, g_strerror(failure));
}
