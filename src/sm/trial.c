#include "sm/trial.h"

#include "base/error.h"
#include "config/security.h"

enum { SETTLE_S = 120 };

static const struct finding_kind on_trial = {
	"on_trial", SEVERITY_NOTICE,
	"Check that jobs run, then keep this manager with `weft confirm`"
};
static const struct finding_kind trial_waits = {
	"trial_waits", SEVERITY_WARNING,
	"Raise sm_priority above the master's and run `weft reload`, or start again without --trial"
};
static const struct finding_kind trial_stranded = {
	"trial_stranded", SEVERITY_ERROR,
	"Weft stays master until there is one; start the former manager, or run `weft confirm`"
};

enum trial_stage {
	TRIAL_NONE,
	TRIAL_WAITING,	/* for mastership */
	TRIAL_SETTLING, /* for the ports that were Active */
	TRIAL_PROVEN,	/* for the operator */
	TRIAL_FAILED,	/* for a manager to hand back to */
	TRIAL_ENDED,
};

struct active_port {
	uint64_t node_guid;
	uint8_t number;
};

struct sm_trial {
	struct election *election;
	struct context *context;
	unsigned minutes;
	enum trial_stage stage;
	GArray *active; /* struct active_port, as they were before the first write */
	uint64_t began_us;
	char *reason;
};

static void begin(struct sm_trial *trial)
{
	struct context *context = trial->context;
	const struct fabric *fabric = context->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct active_port active = { fabric_node_of(fabric, port)->info.node_guid,
					      fabric->ports[port].number };

		if (active.number && fabric->ports[port].known &&
		    port_state(fabric, port) == LINK_ACTIVE)
			g_array_append_val(trial->active, active);
	}
	trial->stage = TRIAL_SETTLING;
	findings_close(context->findings, &trial_waits, NO_INDEX);
	trial->began_us = context->now_us;
	trial->election->handover.preferred_guid = trial->election->role.leader_guid;
	findings_raise(context->findings, &on_trial, NO_INDEX, context->now_us,
		       "this manager took over on trial, and hands back after %u min unless it is "
		       "confirmed",
		       trial->minutes);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct sm_trial *trial = owner;

	if (event->kind == EVENT_WRITING_BEGAN && trial->stage == TRIAL_WAITING)
		begin(trial);
}

struct sm_trial *sm_trial_new(struct election *election, unsigned minutes)
{
	struct sm_trial *trial = g_new(struct sm_trial, 1);

	*trial = (struct sm_trial){ election, election->context, minutes,
				    minutes ? TRIAL_WAITING : TRIAL_NONE,
				    g_array_new(FALSE, FALSE, sizeof(struct active_port)) };
	context_listen(trial->context, on_event, trial);
	return trial;
}

void sm_trial_free(struct sm_trial *trial)
{
	g_array_unref(trial->active);
	g_free(trial->reason);
	g_free(trial);
}

/* Takes `reason`. The first one stands. */
static void fail(struct sm_trial *trial, char *reason)
{
	if (trial->reason)
		g_free(reason);
	else
		trial->reason = reason;
	trial->stage = TRIAL_FAILED;
}

static void end(struct sm_trial *trial, const char *reason)
{
	fail(trial, g_strdup(reason));
	trial->stage = TRIAL_ENDED;
	election_stop(trial->election);
}

/*
 * The former master could not undo a key that it does not know. Our own port shows which one it
 * uses, once it has made that port Active. A port whose key is 0 obeys anybody.
 */
static bool would_change_m_keys(const struct context *context)
{
	const struct fabric *fabric = context->fabric;
	uint32_t port = fabric->own_port;
	uint64_t wanted = config_m_key_of(context->config, context->own_guid);

	return wanted && port != NO_INDEX && fabric->ports[port].known &&
	       (fabric_on_switch(fabric, port) || port_state(fabric, port) == LINK_ACTIVE) &&
	       fabric->ports[port].info.m_key != wanted;
}

static void report_waiting(const struct sm_trial *trial)
{
	const struct remote_sms *sms = &trial->election->sms;
	const struct remote_sm *master = remote_sms_master(sms);
	struct context *context = trial->context;

	if (remote_sm_outranks_us(sms, master))
		findings_raise(context->findings, &trial_waits, NO_INDEX, context->now_us,
			       "the trial cannot begin while the master has priority %u, and this "
			       "manager will exit rather than take over from a master that fails",
			       master->info.priority);
	else
		findings_close(context->findings, &trial_waits, NO_INDEX);
}

void sm_trial_guard(struct sm_trial *trial)
{
	const struct election *election = trial->election;

	if (trial->stage != TRIAL_WAITING || election->stopping)
		return;
	if (election->own_port_down)
		end(trial, "this manager's port is down, and nothing was written");
	else if (election->role.state == SM_DISCOVERING && election_can_choose(election) &&
		 !election_find_leader(election) && !remote_sms_are_in_doubt(&election->sms))
		end(trial, "there is no other manager to hand back to, and nothing was written");
	else if (would_change_m_keys(trial->context))
		end(trial, "the settings give the ports another M_Key than they hold, which would "
			   "lock the present master out, so nothing was written; change m_key "
			   "only after `weft confirm`");
	else
		report_waiting(trial);
}

/* What was Active and is not, or NULL. Free it. */
static char *describe_losses(const struct sm_trial *trial)
{
	const struct fabric *fabric = trial->context->fabric;
	uint32_t example = NO_INDEX;
	unsigned count = 0;

	for (unsigned i = 0; i < trial->active->len; i++) {
		struct active_port was = g_array_index(trial->active, struct active_port, i);
		uint32_t node = fabric_find_node(fabric, was.node_guid), port = NO_INDEX;

		if (node != NO_INDEX && was.number <= fabric->nodes[node].info.port_count)
			port = port_of(fabric, node, was.number);
		if (port != NO_INDEX && fabric->ports[port].known &&
		    port_state(fabric, port) == LINK_ACTIVE && fabric->ports[port].peer != NO_INDEX)
			continue;
		count++;
		example = MIN(example, port);
	}
	if (!count)
		return NULL;
	return g_strdup_printf(
		"ports that were Active before the takeover are not in service: %u%s%s", count,
		example == NO_INDEX ? "" : ", such as ",
		example == NO_INDEX ? "" : fabric_port_label(fabric, example).text);
}

uint64_t sm_trial_deadline(const struct sm_trial *trial)
{
	uint64_t length_us = SECONDS(60) * trial->minutes;

	if (trial->stage == TRIAL_SETTLING)
		return trial->began_us + MIN(length_us, SECONDS(SETTLE_S));
	return trial->stage == TRIAL_PROVEN ? trial->began_us + length_us : NEVER;
}

static void await_subnet(struct sm_trial *trial, bool is_configured)
{
	bool is_late = trial->context->now_us >= sm_trial_deadline(trial);
	g_autofree char *losses = is_configured || is_late ? describe_losses(trial) : NULL;

	if (is_configured && !losses) {
		trial->stage = TRIAL_PROVEN;
		log_system(trial->context->log, "Every port that was Active before the takeover is "
						"Active; the trial awaits `weft confirm`");
	} else if (is_late) {
		fail(trial, losses ? g_steal_pointer(&losses)
				   : g_strdup("the subnet did not settle in time"));
	}
}

/* A subnet with a master that failed its trial is still better off than one with none. */
static void hand_back(struct sm_trial *trial)
{
	struct context *context = trial->context;

	if (remote_sms_best(&trial->election->sms, BIT(SM_STANDBY)))
		end(trial, NULL);
	else
		findings_raise(context->findings, &trial_stranded, NO_INDEX, context->now_us,
			       "the trial failed (%s), but no manager stands by to hand back to",
			       trial->reason);
}

void sm_trial_judge(struct sm_trial *trial, bool is_configured)
{
	if (trial->stage <= TRIAL_WAITING || trial->election->stopping)
		return;
	if (trial->election->role.state != SM_MASTER)
		end(trial, "this manager lost mastership");
	if (trial->stage == TRIAL_SETTLING)
		await_subnet(trial, is_configured);
	if (trial->stage == TRIAL_PROVEN && trial->context->now_us >= sm_trial_deadline(trial))
		fail(trial,
		     g_strdup_printf("`weft confirm` did not come within %u min", trial->minutes));
	if (trial->stage == TRIAL_FAILED)
		hand_back(trial);
}

bool sm_trial_confirm(struct sm_trial *trial, GError **error)
{
	struct context *context = trial->context;

	switch (trial->stage) {
	case TRIAL_NONE:
		return error_set_code(error, ERROR_REFUSED, "this manager is not on trial");
	case TRIAL_WAITING:
		return error_set_code(error, ERROR_NOT_MASTER,
				      "the trial has not begun, as this manager is not master yet");
	case TRIAL_SETTLING: {
		g_autofree char *losses = describe_losses(trial);

		return error_set_code(error, ERROR_NOT_READY, "too early: %s",
				      losses ? losses : "the subnet has not settled");
	}
	case TRIAL_ENDED:
		return error_set_code(error, ERROR_REFUSED, "too late: %s", trial->reason);
	default:
		break;
	}
	trial->stage = TRIAL_NONE;
	trial->election->handover.preferred_guid = 0;
	findings_close(context->findings, &on_trial, NO_INDEX);
	findings_close(context->findings, &trial_stranded, NO_INDEX);
	log_system(context->log, "The trial is confirmed; this manager stays");
	return true;
}

const char *sm_trial_outcome(const struct sm_trial *trial)
{
	return trial->stage == TRIAL_ENDED ? trial->reason : NULL;
}
