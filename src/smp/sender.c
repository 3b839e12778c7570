#include "smp/sender.h"

#include "mad/backoff.h"

#include <errno.h>

enum {
	WINDOW_MIN = 4,
	WINDOW_MAX = 64,
	/*
	 * Linux holds back an agent's SMPs beyond 128, and their timeouts have not begun: one that
	 * we had given up could still be sent. The rest of those are left for urgent ones.
	 */
	OUTSTANDING_MAX = 120,
	FIXED_WINDOW_MAX = OUTSTANDING_MAX,
	KEYS_WITH_RETRIES = 4, /* any further ones get a single try each */
	OUTAGE_RETRY_MAX_MS = 500,
};

static const struct finding_kind adapter_failed = {
	"adapter_failed", SEVERITY_ERROR,
	"Check that the adapter and its driver are there, and that its M_Key is known; Weft goes "
	"on "
	"when it takes SMPs again"
};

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

static char *describe(const struct sender *sender, const struct step *step, const char *how)
{
	struct label target = { "the manager's own port" };

	if (step->port != NO_INDEX)
		target = fabric_link_label(sender->context->fabric, step->port);
	return g_strdup_printf("%s(%s) %s %s %s", method_name(step->kind->method),
			       smp_attribute_name(step->kind->attribute),
			       step->kind->goes_beyond ? "through" : "for", target.text, how);
}

static void fail(struct sender *sender, const struct step *step, enum step_failure failure,
		 const char *how)
{
	struct context *context = sender->context;
	g_autofree char *text = describe(sender, step, how);
	bool unsent = failure == STEP_NOT_SENT;
	bool dealt_with = step->kind->fail(step->owner, step, failure);

	if (unsent || !dealt_with)
		log_limited(context->log, unsent ? &sender->send_failures : &sender->other_failures,
			    context->now_us, unsent ? LOG_LEVEL_ERROR : LOG_LEVEL_VERBOSE,
			    "%s; it will be tried again", text);
	if (!dealt_with)
		failing_note(&sender->failing, step, failure == STEP_TIMEOUT, text);
}

static void discard(struct sender *sender, const struct step *step)
{
	step->kind->fail(step->owner, step, STEP_VOID);
	if (step->port != NO_INDEX)
		emit_node(sender->context, EVENT_NODE_REACHABLE,
			  sender->context->fabric->ports[step->port].node);
}

static unsigned timeout_ms(const struct sender *sender, const struct step *step)
{
	const struct config *config = sender->context->config;

	return step->slow ? config->long_transaction_timeout : config->transaction_timeout;
}

static int transmit_once(struct sender *sender, const struct step *step)
{
	struct context *context = sender->context;
	struct request request = { { LID_PERMISSIVE },
				   timeout_ms(sender, step),
				   step->keys_passed > KEYS_WITH_RETRIES
					   ? 0
					   : context->config->transaction_retries };
	struct smp smp = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_SM_DIRECTED,
		.class_version = SMP_CLASS_VERSION,
		.method = step->kind->method,
		.hop_count = step->path.hops,
		.attribute = step->kind->attribute,
		.modifier = step->modifier,
		.m_key = step->m_key,
		.dr_slid = LID_PERMISSIVE,
		.dr_dlid = LID_PERMISSIVE,
	};

	memcpy(smp.data, step->data, SMP_DATA_SIZE);
	memcpy(smp.initial_path + 1, step->path.ports + 1, step->path.hops);
	smp_encode(&smp, request.mad);
	return channel_send(sender->channel, &request, step, context->now_us);
}

/* Our own port answers inside the send call, so there a wrong key may come back as EINVAL. */
static int transmit(struct sender *sender, struct step *step)
{
	struct sm_counters *counters = &sender->context->counters;
	int failure;

	do
		failure = transmit_once(sender, step);
	while (failure == EINVAL && !step->path.hops && m_keys_try_next(&sender->keys, step));
	if (failure) {
		counters->failed_sends++;
		return failure;
	}
	*(step->kind->method == MAD_SET ? &counters->sets : &counters->gets) += 1;
	trail_note(&sender->trail, step, sender->context->now_us);
	return 0;
}

static bool ignore_reply(G_GNUC_UNUSED void *owner, G_GNUC_UNUSED const struct step *step,
			 G_GNUC_UNUSED const uint8_t *data)
{
	return true;
}

/* If not even a Get of our own NodeInfo can be sent, the fault is here and not out there. */
static void test_adapter(struct sender *sender)
{
	static const struct step_kind kind = { MAD_GET, ATTR_NODE_INFO, ignore_reply,
					       step_ignore_failure };
	struct context *context = sender->context;
	struct step step = { &kind, NULL, NO_INDEX, .in_background = true };

	m_keys_choose(&sender->keys, &step);
	sender->outage = transmit(sender, &step);
	if (!sender->outage) {
		if (sender->outage_tries)
			log_limited(context->log, &sender->send_failures, context->now_us,
				    LOG_LEVEL_ERROR, "%s; it will be tried again",
				    sender->outage_cause);
		findings_close(context->findings, &adapter_failed, NO_INDEX);
		sender->outage_tries = 0;
		return;
	}
	if (sender->outage_tries)
		findings_raise(context->findings, &adapter_failed, NO_INDEX, context->now_us,
			       "SMPs could not be sent through the manager's own adapter: %s",
			       g_strerror(sender->outage));
	sender->outage_retry_us =
		earliest(backoff_retry_us(context->now_us, sender->outage_tries++),
			 context->now_us + MS(OUTAGE_RETRY_MAX_MS));
}

static void launch(struct sender *sender, struct step *step)
{
	int failure = sender->outage ? sender->outage : transmit(sender, step);

	if (!failure)
		return;

	g_autofree char *how = g_strdup_printf("could not be sent: %s", g_strerror(failure));

	sender->pacer.ended(step);
	if (!sender->outage) {
		g_free(sender->outage_cause);
		sender->outage_cause = describe(sender, step, how);
		test_adapter(sender);
	}
	if (sender->outage)
		discard(sender, step);
	else
		fail(sender, step, STEP_NOT_SENT, how);
}

void sender_send(struct sender *sender, struct step *step)
{
	step->started_us = sender->context->now_us;
	step->epoch = step->port == NO_INDEX ? 0 : sender->epochs[step->port];
	if (dr_paths_find(&sender->paths, step->port, step->kind->goes_beyond, &step->path)) {
		m_keys_choose(&sender->keys, step);
		launch(sender, step);
	} else {
		sender->pacer.ended(step);
		fail(sender, step, STEP_REFUSED, "has no directed route of at most 63 hops");
	}
}

static void take_reply(struct sender *sender, const struct step *step, const struct reply *reply,
		       const uint8_t *data)
{
	char refusal[48];

	if (reply->outcome == REPLY_TIMEOUT) {
		fail(sender, step, STEP_TIMEOUT, "got no answer");
	} else if (reply->outcome == REPLY_REFUSED) {
		g_snprintf(refusal, sizeof(refusal), "was refused with status 0x%04x",
			   reply->status);
		fail(sender, step, STEP_REFUSED, refusal);
	} else {
		m_keys_learn(&sender->keys, step, data);
		if (!step->kind->record(step->owner, step, data))
			fail(sender, step, STEP_REFUSED,
			     step->kind->method == MAD_SET
				     ? "was accepted, but not kept"
				     : "was answered with impossible contents");
	}
}

static void on_reply(void *owner, void *note, const struct reply *reply)
{
	struct sender *sender = owner;
	struct context *context = sender->context;
	struct step *step = note;
	bool timed_out = reply->outcome == REPLY_TIMEOUT;
	bool is_void = (step->port != NO_INDEX && step->epoch != sender->epochs[step->port]) ||
		       (timed_out && sender->outage);
	uint32_t stray = NO_INDEX;
	struct smp smp;

	context->counters.timeouts += timed_out;
	context->counters.bad_statuses += reply->outcome == REPLY_REFUSED;
	trail_note(&sender->trail, step, context->now_us);
	if (!timed_out) {
		smp_decode(&smp, reply->packet->mad);
		stray = trail_find_stray(&sender->trail, step, &smp);
	}
	if (!is_void && stray == NO_INDEX &&
	    (timed_out ||
	     (reply->outcome == REPLY_OK && m_keys_were_wrong(&sender->keys, step, smp.data))) &&
	    m_keys_try_next(&sender->keys, step)) {
		launch(sender, step);
		return;
	}
	sender->pacer.ended(step);
	if (is_void)
		discard(sender, step);
	else if (stray != NO_INDEX)
		fail(sender, step, STEP_REFUSED, "went over a cable that was moved");
	else
		take_reply(sender, step, reply, smp.data);
	if (stray != NO_INDEX && step->kind->method == MAD_SET)
		emit_port(context, EVENT_SET_STRAYED, stray);
	if (stray != NO_INDEX)
		emit_port(context, EVENT_LINK_UNCONFIRMED, stray);
}

static void on_overdue(void *owner, void *note)
{
	struct sender *sender = owner;
	const struct context *context = sender->context;
	uint64_t retries_us = MS(timeout_ms(sender, note)) * context->config->transaction_retries;

	trail_note(&sender->trail, note, context->now_us + retries_us);
	sender->pacer.overdue(note);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct sender *sender = owner;

	if (event->kind == EVENT_PORT_RESET)
		sender->epochs[event->port]++;
	if (event->kind != EVENT_FOREIGN_WRITER && event->kind != EVENT_NODE_ARRIVED &&
	    event->kind != EVENT_NODE_LEFT)
		return;
	FOR_PORTS(port, sender->context->fabric, event->node)
		sender->epochs[port]++;
}

struct sender *sender_new(struct context *context, struct requester *requester, struct store *store)
{
	static const struct channel_kind kind = { sizeof(struct step), OUTSTANDING_MAX, false,
						  on_reply, on_overdue };
	struct sender *sender = g_new(struct sender, 1);

	*sender = (struct sender){ context, requester, channel_open(requester, &kind, sender) };
	dr_paths_init(&sender->paths, context);
	trail_init(&sender->trail, &sender->paths);
	m_keys_init(&sender->keys, context, store);
	failing_init(&sender->failing, &sender->paths);
	CONTEXT_COLUMN(context, BY_PORT, sender->epochs);
	context_listen(context, on_event, sender);
	sender_configure(sender);
	return sender;
}

void sender_free(struct sender *sender)
{
	failing_clear(&sender->failing);
	g_free(sender->outage_cause);
	g_free(sender);
}

/* VL15 has no flow control, so unless the operator fixes the window it adapts to losses. */
void sender_configure(struct sender *sender)
{
	const struct config *config = sender->context->config;
	unsigned fixed = config->max_wire_smps;

	if (!fixed || fixed > FIXED_WINDOW_MAX)
		fixed = FIXED_WINDOW_MAX;
	if (config_is_set(config, "max_wire_smps"))
		channel_set_window(sender->channel, fixed, fixed);
	else
		channel_set_window(sender->channel, WINDOW_MIN, WINDOW_MAX);
}

bool sender_has_room(const struct sender *sender)
{
	return !sender->outage && channel_has_room(sender->channel);
}

void sender_post(struct sender *sender, const struct smp *smp, const struct mad_address *address)
{
	struct context *context = sender->context;
	uint8_t mad[MAD_SIZE] = { 0 };

	smp_encode(smp, mad);

	int failure = requester_post(sender->requester,
				     &(struct packet){ *address, false, MAD_SIZE, mad });

	context->counters.failed_sends += !!failure;
	if (failure && !sender->outage)
		log_limited(context->log, &sender->send_failures, context->now_us, LOG_LEVEL_ERROR,
			    "%s(%s) for LID %u could not be sent: %s", method_name(smp->method),
			    smp_attribute_name(smp->attribute), address->lid, g_strerror(failure));
}

struct abandoned {
	const struct dr_paths *paths; /* NULL to abandon all */
	GArray *steps;
};

static bool collect(void *note, void *argument)
{
	struct abandoned *abandoned = argument;
	uint32_t exits[SMP_HOPS_MAX + 1];

	if (abandoned->paths && dr_paths_exits(abandoned->paths, note, exits))
		return false;
	g_array_append_vals(abandoned->steps, note, 1);
	return true;
}

static void abandon(struct sender *sender, const struct dr_paths *paths)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));

	channel_cancel(sender->channel, collect, &(struct abandoned){ paths, steps });
	for (guint i = 0; i < steps->len; i++) {
		sender->pacer.ended(&g_array_index(steps, struct step, i));
		discard(sender, &g_array_index(steps, struct step, i));
	}
}

void sender_refresh(struct sender *sender)
{
	dr_paths_refresh(&sender->paths);
	if (!sender->paths.cut)
		return;
	sender->paths.cut = false;
	abandon(sender, &sender->paths);
}

void sender_abandon_all(struct sender *sender)
{
	abandon(sender, NULL);
}

void sender_run(struct sender *sender)
{
	if (sender->outage && sender->context->now_us >= sender->outage_retry_us)
		test_adapter(sender);
	failing_run(&sender->failing);
}

uint64_t sender_deadline(const struct sender *sender)
{
	const struct failing *failing = &sender->failing;

	return earliest(
		earliest(failing->deadline_us, if_ahead(sender->context, failing->patience_us)),
		sender->outage ? sender->outage_retry_us : NEVER);
}
