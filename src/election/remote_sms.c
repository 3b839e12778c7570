#include "election/remote_sms.h"

#include "config/security.h"

enum {
	/* Weft keeps this in the low bits of its ActCount, which need only rise. */
	WEFT_MARK = 0x57,
	MARK_SPAN = 0x100,
	SAMPLES = 3,
	GIVE_UP_AFTER = 3,
	WEFT_SILENCE_MS = 1500,
	FAST_POLL_MS = 300,
	RETRY_MS = 50,
	DOUBT_S = 20,
};

static const struct finding_kind foreign_manager = {
	"foreign_manager", SEVERITY_WARNING,
	"It is ignored, so the subnet may have two masters; give both the same sm_key or stop one"
};

static const struct finding_kind manager_not_allowed = {
	"manager_not_allowed", SEVERITY_WARNING,
	"It is ignored; stop it, or add its port to allowed_sm_guids on every manager"
};

struct remote_sm *remote_sms_find(const struct remote_sms *sms, uint32_t port)
{
	FOR_REMOTE_SMS(remote, sms)
		if (remote->port == port)
			return remote;
	return NULL;
}

struct remote_sm *remote_sms_leader(const struct remote_sms *sms)
{
	return remote_sms_find(sms, fabric_find_port(sms->context->fabric, sms->role->leader_guid));
}

struct remote_sm *remote_sms_master(const struct remote_sms *sms)
{
	struct remote_sm *leader = sms->role->state == SM_STANDBY ? remote_sms_leader(sms) : NULL;

	return leader && (!leader->heard || leader->info.state == SM_MASTER) ? leader : NULL;
}

static void publish(struct remote_sms *sms)
{
	GArray *managers = g_array_set_size(sms->context->fabric->managers, 0);

	FOR_REMOTE_SMS(remote, sms)
		if (remote->heard)
			g_array_append_vals(managers,
					    &(struct fabric_manager){ remote->port, remote->info },
					    1);
}

static bool admit(struct context *context, uint32_t port, bool shows_manager)
{
	uint64_t guid = fabric_endpoint_at(context->fabric, port)->guid;

	if (!shows_manager || guid == context->own_guid ||
	    config_allows_sm(context->config, guid)) {
		findings_close(context->findings, &manager_not_allowed, port);
		return shows_manager;
	}
	findings_raise(context->findings, &manager_not_allowed, port, context->now_us,
		       "%s (GUID " GUID_FORMAT ") runs a subnet manager that is not allowed",
		       fabric_port_label(context->fabric, port).text, guid);
	return false;
}

static void follow_port(struct remote_sms *sms, uint32_t port, bool shows_manager)
{
	bool has_manager = admit(sms->context, port, shows_manager);
	struct remote_sm *remote = remote_sms_find(sms, port);
	uint64_t now_us = sms->context->now_us;

	if (has_manager && !remote)
		g_array_append_vals(
			sms->list,
			&(struct remote_sm){ port, .heard_us = now_us, .due_us = now_us }, 1);
	if (has_manager || !remote)
		return;
	g_array_remove_index(sms->list, remote - &g_array_index(sms->list, struct remote_sm, 0));
	findings_close(sms->context->findings, &foreign_manager, port);
	publish(sms);
}

void remote_sms_poll(struct remote_sms *sms, uint32_t port)
{
	FOR_REMOTE_SMS(remote, sms)
		if (port == NO_INDEX || remote->port == port)
			remote->due_us = sms->context->now_us;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct remote_sms *sms = owner;
	const struct fabric *fabric = sms->context->fabric;

	if (event->kind == EVENT_END_PORT_READ)
		follow_port(sms, event->port,
			    port_capabilities(fabric, event->port) & CAP_IS_SM &&
				    (event->port != fabric->own_port || sms->role->dry_run) &&
				    !sms->context->config->ignore_other_sm);
	else if (event->kind == EVENT_END_PORT_LEFT)
		follow_port(sms, event->port, false);
	else if (event->kind == EVENT_LOCAL_CHANGE || event->kind == EVENT_CHECK_BEGAN)
		remote_sms_poll(sms, event->port);
}

void remote_sms_init(struct remote_sms *sms, struct role *role)
{
	*sms = (struct remote_sms){ role, role->context,
				    g_array_new(FALSE, FALSE, sizeof(struct remote_sm)) };
	context_listen(role->context, on_event, sms);
}

void remote_sms_clear(struct remote_sms *sms)
{
	g_array_unref(sms->list);
}

uint32_t remote_sms_next_activity(uint32_t activity_count)
{
	return (activity_count / MARK_SPAN + 1) * MARK_SPAN + WEFT_MARK;
}

bool remote_sms_have_set_pace(const struct remote_sms *sms)
{
	return config_is_set(sms->context->config, "sminfo_polling_timeout") ||
	       config_is_set(sms->context->config, "polling_retry_number");
}

static bool polls_fast(const struct remote_sms *sms, const struct remote_sm *remote)
{
	return remote->weft_answers >= 2 && !remote_sms_have_set_pace(sms);
}

bool remote_sm_is_lost(const struct remote_sms *sms, const struct remote_sm *remote)
{
	if (polls_fast(sms, remote))
		return remote->failures &&
		       sms->context->now_us - remote->heard_us >= MS(WEFT_SILENCE_MS);
	return remote->failures >= MAX(sms->context->config->polling_retry_number, 1);
}

/* It may have been only our route to the former master that failed. */
static bool was_lost(const struct remote_sms *sms, const struct remote_sm *remote)
{
	return sms->role->leader_lost && remote == remote_sms_leader(sms);
}

/* IsSM shows a live process, which may be writing. We do not begin beside it for a while. */
static bool is_in_doubt(const struct remote_sms *sms, const struct remote_sm *remote)
{
	return !remote->heard && !was_lost(sms, remote) && !role_may_write(sms->role) &&
	       sms->role->state != SM_STANDBY &&
	       sms->context->now_us - remote->heard_us < SECONDS(DOUBT_S);
}

/* A master waits for the periodic check, unless the other is in a state that cannot last. */
static uint64_t poll_interval_us(const struct remote_sms *sms, const struct remote_sm *remote)
{
	bool standing_by = sms->role->state == SM_STANDBY;
	bool passing = remote->info.state == SM_DISCOVERING || remote->info.state == SM_MASTER;

	if (!standing_by || remote != remote_sms_leader(sms)) {
		if (remote->failures >= GIVE_UP_AFTER)
			return is_in_doubt(sms, remote) ? MS(FAST_POLL_MS) : NEVER;
		if (remote->failures)
			return MS(RETRY_MS);
		return passing && !remote->foreign && !standing_by ? MS(FAST_POLL_MS) : NEVER;
	}
	if (polls_fast(sms, remote) ||
	    (!remote->failures && (remote->answers < SAMPLES || remote->info.state != SM_MASTER)))
		return MS(FAST_POLL_MS);
	return MS(MAX(sms->context->config->sminfo_polling_timeout, 1));
}

static void end_poll(struct remote_sms *sms, struct remote_sm *remote, const struct step *step)
{
	uint64_t interval_us = poll_interval_us(sms, remote);

	remote->asking = false;
	if (interval_us != NEVER)
		remote->due_us = earliest(remote->due_us, step->started_us + interval_us);
	publish(sms);
}

static bool record_poll(void *owner, const struct step *step, const uint8_t *data)
{
	struct remote_sms *sms = owner;
	struct context *context = sms->context;
	struct remote_sm *remote = remote_sms_find(sms, step->port);
	struct sm_info info;

	sm_info_decode(&info, data);
	if (info.state > SM_MASTER)
		return false;
	if (!remote)
		return true;

	bool marked = info.activity_count % MARK_SPAN == WEFT_MARK &&
		      info.activity_count != remote->info.activity_count;
	bool idle = info.state != SM_MASTER && info.state != SM_DISCOVERING;

	info.guid = fabric_endpoint_at(context->fabric, step->port)->guid;
	/* Older OpenSMs show their key only to a master, so 0 means that it was not shown. */
	remote->foreign =
		context->config->sm_key && info.sm_key && info.sm_key != context->config->sm_key;
	remote->weft_answers = marked ? remote->weft_answers + 1 : 0;
	remote->idle_answers = idle ? remote->idle_answers + 1 : 0;
	remote->info = info;
	remote->heard = true;
	remote->heard_us = context->now_us;
	remote->answers++;
	remote->failures = 0;
	if (remote->foreign)
		findings_raise(context->findings, &foreign_manager, remote->port, context->now_us,
			       "the subnet manager on %s has another SM_Key",
			       fabric_port_label(context->fabric, remote->port).text);
	else
		findings_close(context->findings, &foreign_manager, remote->port);
	end_poll(sms, remote, step);
	return true;
}

static bool fail_poll(void *owner, const struct step *step, enum step_failure failure)
{
	struct remote_sms *sms = owner;
	struct survey *survey = &sms->role->discovery->survey;
	struct remote_sm *remote = remote_sms_find(sms, step->port);

	if (!remote)
		return true;
	if (failure == STEP_VOID || failure == STEP_NOT_SENT) {
		remote->due_us = sms->context->now_us + MS(RETRY_MS);
		remote->asking = false;
		return true;
	}
	remote->failures++;
	remote->timed_out = failure == STEP_TIMEOUT;
	if (remote->timed_out)
		survey_suspect_way(survey, step->port);
	/* If its process has ended, the port has lost IsSM. */
	if (remote->failures >= GIVE_UP_AFTER && is_in_doubt(sms, remote))
		survey_reread_port(survey, step->port);
	end_poll(sms, remote, step);
	return true;
}

/* A Get's payload is free, so it tells a Weft master who asks. */
static void send_poll(struct remote_sms *sms, struct remote_sm *remote)
{
	static const struct step_kind kind = { MAD_GET, ATTR_SM_INFO, record_poll, fail_poll };
	struct step step = { &kind, sms, remote->port, .in_background = true };
	struct sm_info own = role_own_info(sms->role);

	own.sm_key = 0;
	sm_info_encode(&own, step.data);
	remote->asking = true;
	remote->due_us = NEVER;
	sender_send(sms->role->discovery->survey.sender, &step);
}

void remote_sms_run(struct remote_sms *sms)
{
	FOR_REMOTE_SMS(remote, sms)
		if (!remote->asking && remote->due_us <= sms->context->now_us)
			send_poll(sms, remote);
}

uint64_t remote_sms_deadline(const struct remote_sms *sms)
{
	uint64_t next_us = NEVER;

	FOR_REMOTE_SMS(remote, sms) {
		if (!remote->asking)
			next_us = earliest(next_us, remote->due_us);
		if (remote->failures)
			next_us =
				earliest(next_us, if_ahead(sms->context,
							   remote->heard_us + MS(WEFT_SILENCE_MS)));
		next_us = earliest(next_us, if_ahead(sms->context, remote->offer_us));
	}
	return next_us;
}

bool remote_sms_are_known(const struct remote_sms *sms)
{
	FOR_REMOTE_SMS(remote, sms)
		if (!remote->heard &&
		    remote->failures < (was_lost(sms, remote) ? 1 : GIVE_UP_AFTER))
			return false;
	return true;
}

bool remote_sms_are_in_doubt(const struct remote_sms *sms)
{
	FOR_REMOTE_SMS(remote, sms)
		if (is_in_doubt(sms, remote))
			return true;
	return false;
}

bool remote_sm_outranks_us(const struct remote_sms *sms, const struct remote_sm *remote)
{
	struct sm_info own = role_own_info(sms->role);

	return remote && sm_info_outranks(&remote->info, &own);
}

struct remote_sm *remote_sms_best(const struct remote_sms *sms, unsigned states)
{
	struct remote_sm *best = NULL;

	FOR_REMOTE_SMS(remote, sms)
		if (remote->heard && !remote->foreign && remote->failures < GIVE_UP_AFTER &&
		    states & BIT(remote->info.state) &&
		    (!best || sm_info_outranks(&remote->info, &best->info)))
			best = remote;
	return best;
}
