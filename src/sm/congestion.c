#include "sm/congestion.h"
#include "fabric/nodes.h"

#include "plan/congestion.h"
#include "sm/core.h"

enum {
	WINDOW_MAX = 64,
	TIMEOUT_MS = 200,
	RETRIES = 2,
	BACKSTOP_MS = 2000,
	FIRST_RETRY_MS = 50,
	DOUBLINGS_MAX = 10, /* so the longest pause is 51 s */
	TRIES_BEFORE_FINDING = 3,
};

static const struct finding_kind failing = {
	"congestion_control_failed", SEVERITY_WARNING,
	"Check that cc_key is the key that the device holds; it is tried again"
};
static const struct finding_kind limited = {
	"congestion_control_limited", SEVERITY_NOTICE,
	"Check its firmware's settings, or ask less of it in the cc_* keys"
};

/* An end port's progress: its CongestionInfo is read, and then the plan's writes are made. */
struct agent {
	uint64_t retry_us;
	struct cc_device device;
	uint8_t confirmed; /* steps, counting the read */
	uint8_t tries;
	bool done;
};

struct exchange {
	uint32_t tid; /* 0 while the place is free */
	uint32_t port;
	uint64_t deadline_us;
	struct cc_write write;
};

struct congestion {
	GArray *agents; /* by port */
	struct exchange exchanges[WINDOW_MAX];
	uint32_t next_tid;
	uint32_t cursor; /* of the scan for work; NO_INDEX between scans */
	bool scan_wanted;
	uint64_t retry_us; /* the earliest that a failed agent waits for */
};

struct congestion *congestion_new(void)
{
	struct congestion *congestion = g_new0(struct congestion, 1);

	congestion->agents = g_array_new(FALSE, TRUE, sizeof(struct agent));
	congestion->cursor = NO_INDEX;
	congestion->retry_us = NEVER;
	return congestion;
}

void congestion_free(struct congestion *congestion)
{
	g_array_unref(congestion->agents);
	g_free(congestion);
}

static struct agent *agent_at(const struct sm *sm, uint32_t port)
{
	GArray *agents = sm->congestion->agents;

	if (port >= agents->len)
		g_array_set_size(agents, sm->fabric->port_count);
	return &g_array_index(agents, struct agent, port);
}

static struct exchange *exchange_with(const struct sm *sm, uint32_t port)
{
	for (unsigned i = 0; i < WINDOW_MAX; i++)
		if (sm->congestion->exchanges[i].tid && sm->congestion->exchanges[i].port == port)
			return &sm->congestion->exchanges[i];
	return NULL;
}

void congestion_forget(struct sm *sm, uint32_t port)
{
	if (port >= sm->congestion->agents->len || !fabric_is_end_port(sm->fabric, port))
		return;

	struct exchange *exchange = exchange_with(sm, port);

	if (exchange)
		exchange->tid = 0;
	*agent_at(sm, port) = (struct agent){ 0 };
	sm->congestion->scan_wanted = true;
}

void congestion_refresh(struct sm *sm)
{
	sm->congestion->scan_wanted = true;
}

void congestion_configure(struct sm *sm, const struct config *before)
{
	if (cc_plan_equal(before, sm->config) && before->cc_key == sm->config->cc_key)
		return;
	for (uint32_t port = 0; port < sm->congestion->agents->len; port++) {
		congestion_forget(sm, port);
		findings_close(sm->findings, &failing, port);
		findings_close(sm->findings, &limited, port);
	}
	congestion_refresh(sm);
}

static void fail(struct sm *sm, struct exchange *exchange, const char *how)
{
	struct agent *agent = agent_at(sm, exchange->port);

	exchange->tid = 0;
	agent->retry_us = sm->now_us + (MS(FIRST_RETRY_MS) << agent->tries);
	agent->tries = MIN(agent->tries + 1, DOUBLINGS_MAX);
	sm->congestion->retry_us = earliest(sm->congestion->retry_us, agent->retry_us);
	if (agent->tries >= TRIES_BEFORE_FINDING)
		findings_raise(sm->findings, &failing, exchange->port, sm->now_us,
			       "congestion control of %s cannot be set: %s",
			       fabric_port_label(sm->fabric, exchange->port).text, how);
}

static void finish(struct sm *sm, uint32_t port)
{
	agent_at(sm, port)->done = true;
	findings_close(sm->findings, &failing, port);
}

/* Sends the port's next step in a free place of the window, if it has one left. */
static void send_next(struct sm *sm, struct exchange *exchange, uint32_t port)
{
	struct agent *agent = agent_at(sm, port);
	uint8_t wire[MAD_SIZE] = { 0 };

	*exchange = (struct exchange){ .port = port, .write.attribute = CC_ATTR_INFO };
	if (agent->confirmed &&
	    !cc_plan_write(sm->config, &agent->device, agent->confirmed - 1, &exchange->write)) {
		finish(sm, port);
		return;
	}
	sm->congestion->next_tid = sm->congestion->next_tid % UINT32_MAX + 1;

	struct cc_mad mad = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_CONGESTION,
		.class_version = CC_CLASS_VERSION,
		.method = agent->confirmed ? MAD_SET : MAD_GET,
		.tid = sm->congestion->next_tid,
		.attribute = exchange->write.attribute,
		.modifier = exchange->write.modifier,
		.cc_key = sm->config->cc_key,
	};
	struct packet packet = { perf_agent_address(&sm->published, port), false, MAD_SIZE, wire };

	memcpy(mad.data, exchange->write.data, CC_DATA_SIZE);
	cc_mad_encode(&mad, wire);
	if (sm->host.transport->send(sm->host.transport, &packet, TIMEOUT_MS, RETRIES) == 0) {
		exchange->tid = sm->congestion->next_tid;
		exchange->deadline_us = sm->now_us + MS(BACKSTOP_MS);
	} else if (rule_holds(sm, RULE_REPEAT_FAILED_SEND)) {
		fail(sm, exchange, "the packet cannot be sent");
	} else {
		finish(sm, port);
	}
}

static void note_limit(struct sm *sm, uint32_t port, const char *what)
{
	findings_raise(sm->findings, &limited, port, sm->now_us, "%s %s",
		       fabric_port_label(sm->fabric, port).text, what);
}

static void record(struct sm *sm, const struct exchange *exchange, const uint8_t *data)
{
	struct agent *agent = agent_at(sm, exchange->port);
	struct cc_info info;

	if (agent->confirmed++) {
		if (!cc_write_was_kept(&exchange->write, data))
			note_limit(sm, exchange->port,
				   "does not keep its congestion control settings");
		return;
	}
	cc_info_decode(&info, data);
	agent->device =
		(struct cc_device){ fabric_on_switch(sm->fabric, exchange->port), info.table_cap };
	if (cc_plan_left_out(sm->config, &agent->device))
		note_limit(sm, exchange->port, "has room for only the start of cc_cct");
	else
		findings_close(sm->findings, &limited, exchange->port);
}

static bool may_send(const struct sm *sm)
{
	return sm->config->congestion_control && sm->published.serving && !sm->host.dry_run;
}

static void take_reply(struct sm *sm, struct exchange *exchange, const struct cc_mad *mad)
{
	uint32_t port = exchange->port;
	bool unsupported = mad->status == MAD_STATUS_BAD_ATTRIBUTE ||
			   mad->status == MAD_STATUS_BAD_METHOD ||
			   mad->status == MAD_STATUS_BAD_VERSION;

	exchange->tid = 0;
	if (unsupported && exchange->write.attribute == CC_ATTR_INFO) {
		/* An aggregation node sends no traffic of its own. */
		if (node_kind(fabric_node_of(sm->fabric, port)) != ENDPOINT_AGGREGATION)
			note_limit(sm, port, "has no congestion control");
		finish(sm, port);
	} else if ((mad->status || mad->attribute != exchange->write.attribute) &&
		   rule_holds(sm, RULE_DISTRUST_BAD_STATUS)) {
		fail(sm, exchange, "it refuses");
	} else {
		record(sm, exchange, mad->data);
		if (may_send(sm) && published_port_in_service(&sm->published, port))
			send_next(sm, exchange, port);
	}
}

void congestion_receive(struct sm *sm, const struct packet *packet)
{
	struct mad_header header;
	struct cc_mad mad;

	mad_header_decode(&header, packet->mad);
	for (unsigned i = 0; i < WINDOW_MAX; i++) {
		struct exchange *exchange = &sm->congestion->exchanges[i];

		if (!exchange->tid || exchange->tid != (uint32_t)header.tid)
			continue;
		if (packet->timed_out) {
			fail(sm, exchange, "it does not answer");
		} else if (header.method == MAD_GET_RESPONSE && packet->length >= MAD_SIZE) {
			cc_mad_decode(&mad, packet->mad);
			take_reply(sm, exchange, &mad);
		}
	}
}

/* The next port that has a step due, or NO_INDEX. A scan also finds the earliest retry anew. */
static uint32_t next_due(struct sm *sm)
{
	struct congestion *congestion = sm->congestion;

	for (;;) {
		if (congestion->cursor >= sm->fabric->port_count) {
			congestion->cursor = NO_INDEX;
			if (!congestion->scan_wanted && congestion->retry_us > sm->now_us)
				return NO_INDEX;
			congestion->scan_wanted = false;
			congestion->retry_us = NEVER;
			congestion->cursor = 0;
		}

		uint32_t port = congestion->cursor++;

		if (!published_port_in_service(&sm->published, port) || agent_at(sm, port)->done ||
		    exchange_with(sm, port))
			continue;
		if (agent_at(sm, port)->retry_us <= sm->now_us)
			return port;
		congestion->retry_us = earliest(congestion->retry_us, agent_at(sm, port)->retry_us);
	}
}

uint64_t congestion_run(struct sm *sm)
{
	struct congestion *congestion = sm->congestion;
	unsigned window = CLAMP(sm->config->cc_max_outstanding_mads, 1, WINDOW_MAX);
	uint64_t wake_us = NEVER;
	bool all_started = false;

	if (!may_send(sm))
		return NEVER;
	for (unsigned i = 0; i < WINDOW_MAX; i++) {
		struct exchange *exchange = &congestion->exchanges[i];

		if (exchange->tid && exchange->deadline_us <= sm->now_us)
			fail(sm, exchange, "it does not answer");
		/* Routes may be changing while a pass is under way, and its end brings a scan. */
		while (!exchange->tid && i < window && !sm->published.busy && !all_started) {
			uint32_t port = next_due(sm);

			all_started = port == NO_INDEX;
			if (!all_started)
				send_next(sm, exchange, port);
		}
		if (exchange->tid)
			wake_us = earliest(wake_us, exchange->deadline_us);
	}
	return all_started ? earliest(wake_us, congestion->retry_us) : wake_us;
}

static bool is_exchanging(const struct sm *sm, bool retries_count)
{
	for (unsigned i = 0; i < WINDOW_MAX; i++) {
		const struct exchange *exchange = &sm->congestion->exchanges[i];

		if (exchange->tid && (retries_count || !agent_at(sm, exchange->port)->tries))
			return true;
	}
	return false;
}

bool congestion_is_settled(const struct sm *sm)
{
	return !may_send(sm) || (!sm->congestion->scan_wanted && !is_exchanging(sm, false));
}

bool congestion_is_complete(const struct sm *sm)
{
	return !may_send(sm) || (!sm->congestion->scan_wanted &&
				 sm->congestion->retry_us == NEVER && !is_exchanging(sm, true));
}
