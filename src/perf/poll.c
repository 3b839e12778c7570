#include "perf/poll.h"

#include "perf/address.h"
#include "perf/firmware.h"
#include "perf/health.h"
#include "wire/vendor.h"

enum { TIMEOUT_MS = 500, RETRIES = 1, REDIRECTIONS_MAX = 3 };

/* FEC counters and the firmware's version are extras, which a device is soon spared. */
enum { EXTRA_TRIES = 2, FIRMWARE_TIMEOUT_MS = 200 };

static bool has_extended(const struct record *agent)
{
	return agent->capabilities & (PERF_CAP_EXTENDED | PERF_CAP_EXTENDED_TOTALS);
}

static uint32_t narrow_counters(const struct record *agent)
{
	return COUNTERS_ERRORS | (has_extended(agent) ? 0 : COUNTERS_TRAFFIC) |
	       (agent->capabilities & PERF_CAP_XMIT_WAIT ? COUNTERS_WAIT : 0);
}

static uint32_t extended_counters(const struct record *agent)
{
	return COUNTERS_TRAFFIC | (agent->capabilities & PERF_CAP_EXTENDED ? COUNTERS_BY_CAST : 0) |
	       (agent->extended_errors ? narrow_counters(agent) : 0);
}

static bool has_counters(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].known && fabric->ports[port].info.state > LINK_DOWN &&
	       !fabric_is_base_port0(fabric, port);
}

static bool wants_firmware(struct perf *perf, uint32_t agent)
{
	return perf->view->settings->config->perfmgr_firmware &&
	       fabric_node_of(perf->view->fabric, agent)->info.vendor_id == VENDOR_NVIDIA &&
	       record_of(perf, agent)->firmware_tries < EXTRA_TRIES;
}

static bool wants_fec(struct perf *perf, const struct poll *poll)
{
	const struct fabric *fabric = perf->view->fabric;

	return perf->view->settings->config->perfmgr_fec && fabric->ports[poll->port].number &&
	       fabric_port_speed(fabric, poll->port) >= SPEED_FDR &&
	       record_of(perf, poll->agent)->fec_failures < EXTRA_TRIES;
}

/* Moves on to the first of the agent's ports, from `port`, that is worth reading. */
static void seek(struct perf *perf, struct poll *poll, uint32_t port)
{
	const struct fabric *fabric = perf->view->fabric;
	const struct fabric_node *node = fabric_node_of(fabric, poll->agent);
	uint32_t last = poll->agent + (node->sw == NO_INDEX ? 0 : node->info.port_count);

	while (port <= last && !has_counters(fabric, port))
		port++;
	if (port > last) {
		poll->step = POLL_FIRMWARE;
		poll->active = wants_firmware(perf, poll->agent);
		health_agent_answered(perf, poll->agent);
		return;
	}
	poll->port = port;
	poll->sample = (struct sample){ 0 };
	poll->step = record_of(perf, poll->agent)->extended_errors ? POLL_EXTENDED : POLL_NARROW;
}

void poll_start(struct perf *perf, struct poll *poll, uint32_t agent)
{
	const struct record *record = record_of(perf, agent);

	*poll = (struct poll){
		.active = true,
		.agent = agent,
		.port = agent,
		.node_guid = record->node_guid,
		.step = POLL_CAPABILITIES,
	};
	if (record->probed || !perf->status.options.query_capabilities)
		seek(perf, poll, agent);
}

/* The rest of this agent's ports wait for the next sweep. */
static void give_up(struct perf *perf, struct poll *poll, const char *how, uint64_t now_us)
{
	poll->active = false;
	g_hash_table_remove(perf->redirections, GUINT_TO_POINTER(poll->agent));
	health_agent_failed(perf, poll->agent, how, now_us);
}

/* Ends a poll whose node has left since it began. */
static bool still_there(const struct perf *perf, struct poll *poll)
{
	const struct fabric *fabric = perf->view->fabric;

	poll->active = published_port_in_service(perf->view, poll->agent) &&
		       fabric_node_of(fabric, poll->agent)->info.node_guid == poll->node_guid;
	return poll->active;
}

static struct request counters_request(const struct perf *perf, const struct poll *poll)
{
	static const uint16_t attributes[] = {
		[POLL_CAPABILITIES] = PERF_ATTR_CLASS_PORT_INFO,
		[POLL_NARROW] = PERF_ATTR_COUNTERS,
		[POLL_EXTENDED] = PERF_ATTR_COUNTERS_EXTENDED,
		[POLL_FEC] = PERF_ATTR_EXTENDED_SPEEDS,
		[POLL_CLEAR] = PERF_ATTR_COUNTERS,
		[POLL_CLEAR_FEC] = PERF_ATTR_EXTENDED_SPEEDS,
	};
	const struct mad_address *redirection =
		g_hash_table_lookup(perf->redirections, GUINT_TO_POINTER(poll->agent));
	uint8_t number = perf->view->fabric->ports[poll->port].number;
	struct mad_header header = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_PERF,
		.class_version = PERF_CLASS_VERSION,
		.method = poll->step >= POLL_CLEAR ? MAD_SET : MAD_GET,
		.attribute = attributes[poll->step],
	};
	struct request request = { redirection ? *redirection
					       : perf_agent_address(perf->view, poll->agent),
				   TIMEOUT_MS, RETRIES };
	uint8_t *data = request.mad + PERF_DATA_OFFSET;
	bool clears = header.method == MAD_SET;

	mad_header_encode(&header, request.mad);
	if (header.attribute == PERF_ATTR_EXTENDED_SPEEDS)
		fec_counters_encode(&(struct fec_counters){ number, clears ? UINT64_MAX : 0 },
				    data);
	else if (poll->step != POLL_CAPABILITIES)
		port_counters_encode(&(struct port_counters){ number, clears ? poll->to_clear : 0 },
				     data);
	return request;
}

/* A device whose vendor class is guarded by a key stays silent, so this is not waited for long. */
static struct request firmware_request(const struct perf *perf, const struct poll *poll)
{
	struct request request = { perf_agent_address(perf->view, poll->agent),
				   FIRMWARE_TIMEOUT_MS };
	struct mad_header header = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_MELLANOX,
		.class_version = MELLANOX_CLASS_VERSION,
		.method = MAD_GET,
		.attribute = MELLANOX_ATTR_GENERAL_INFO,
	};

	mad_header_encode(&header, request.mad);
	return request;
}

void poll_send(struct perf *perf, struct poll *poll, uint64_t now_us)
{
	if (!still_there(perf, poll))
		return;

	struct request request = poll->step == POLL_FIRMWARE ? firmware_request(perf, poll)
							     : counters_request(perf, poll);

	perf->status.queries++;
	if (channel_send(perf->channel, &request, &poll, now_us) != 0) {
		perf->status.failures++;
		give_up(perf, poll, "the query cannot be sent", now_us);
		return;
	}
	poll->waiting = true;
}

/* Returns why the redirection is not followed, or NULL. The same query then goes out again. */
static const char *redirect(struct perf *perf, struct poll *poll, const uint8_t *data)
{
	const struct fabric *fabric = perf->view->fabric;
	struct class_info info;

	class_info_decode(&info, data);

	uint32_t by_gid = fabric_find_port(fabric, wire_get(info.redirect_gid, 64, 64));
	uint16_t lid = info.redirect_lid || by_gid == NO_INDEX
			       ? info.redirect_lid
			       : fabric_endpoint_at(fabric, by_gid)->lid;
	int pkey_index = perf_own_pkey_index(perf->view, info.redirect_pkey);

	if (!perf->view->settings->config->perfmgr_redir)
		return "it redirects queries, and perfmgr_redir is FALSE";
	if (++poll->redirections > REDIRECTIONS_MAX)
		return "it redirects queries without end";
	if (!lid_is_unicast(lid) || !info.redirect_qp)
		return "it redirects queries to an invalid address";
	if (pkey_index < 0)
		return "it redirects queries to a partition that this manager's port is not in";

	struct mad_address address = {
		.lid = lid,
		.qp = info.redirect_qp,
		.q_key = info.redirect_q_key,
		.sl = info.redirect_sl,
		.pkey_index = pkey_index,
	};

	g_hash_table_insert(perf->redirections, GUINT_TO_POINTER(poll->agent),
			    g_memdup2(&address, sizeof(address)));
	return NULL;
}

static void take_capabilities(struct record *agent, const uint8_t *data)
{
	struct class_info info;

	class_info_decode(&info, data);
	agent->capabilities = info.capabilities;
	agent->extended_errors =
		has_extended(agent) && info.capabilities2 & PERF_CAP2_EXTENDED_ERRORS;
}

/* An adapter has one port to speak of, and some leave the field zero. */
static bool is_about_port(const struct perf *perf, const struct poll *poll, uint8_t number)
{
	return number == perf->view->fabric->ports[poll->port].number ||
	       !fabric_on_switch(perf->view->fabric, poll->port);
}

/* False if the answer is about another port. */
static bool take_counters(struct perf *perf, struct poll *poll, const uint8_t *data)
{
	const struct record *agent = record_of(perf, poll->agent);
	struct port_counters counters;
	uint32_t taken;

	if (poll->step == POLL_NARROW) {
		port_counters_decode(&counters, data);
		taken = poll->sample.narrow = narrow_counters(agent);
	} else {
		port_counters_extended_decode(&counters, data);
		taken = extended_counters(agent);
	}
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		if (taken & BIT(i))
			poll->sample.values[i] = counters.values[i];
	poll->sample.counters |= taken;
	return is_about_port(perf, poll, counters.port);
}

static void take_sample(struct perf *perf, const struct poll *poll, uint64_t now_us)
{
	struct perf_interval interval;
	bool steady = record_sample(perf, poll->port, &poll->sample, &interval, now_us);

	perf->status.saturations += interval.stuck != 0;
	if (steady && interval.cleared) {
		perf->status.outside_clears++;
		log_limited(perf->log, &perf->clear_limit, now_us, LOG_LEVEL_INFO,
			    "something else cleared the counters of %s; the totals go on",
			    fabric_port_label(perf->view->fabric, poll->port).text);
	}
	if (steady)
		health_judge(perf, poll->port, &interval, now_us);
	else
		health_forget(perf, poll->port);
	if (interval.seconds == 0)
		return;
	if (perf->observer.measured)
		perf->observer.measured(perf->observer.context, poll->port, &interval);
	/* It may have booted, and then perhaps with other firmware. */
	if (!steady || interval.cleared) {
		record_of(perf, poll->agent)->firmware_tries = 0;
		record_of(perf, poll->agent)->fec_failures = 0;
	}
}

/* Takes the port on to the next step that it needs, and the poll to the next port after the last.
 */
static void advance(struct perf *perf, struct poll *poll, uint64_t now_us)
{
	if (poll->step < POLL_EXTENDED && has_extended(record_of(perf, poll->agent))) {
		poll->step = POLL_EXTENDED;
		return;
	}
	if (poll->step < POLL_FEC && wants_fec(perf, poll)) {
		poll->step = POLL_FEC;
		return;
	}
	if (poll->step < POLL_CLEAR)
		take_sample(perf, poll, now_us);
	poll->to_clear = sample_filled(&poll->sample, 3);
	if (poll->step < POLL_CLEAR && poll->to_clear)
		poll->step = POLL_CLEAR;
	else if (poll->step < POLL_CLEAR_FEC && poll->sample.fec.filled)
		poll->step = POLL_CLEAR_FEC;
	else
		seek(perf, poll, poll->port + 1);
}

/* Whatever became of the query, the port's other counters are kept. */
static void fec_done(struct perf *perf, struct poll *poll, const struct reply *reply)
{
	struct record *agent = record_of(perf, poll->agent);
	struct fec_counters counters;

	if (reply->outcome != REPLY_OK) {
		/* A switch may refuse it for one port, whose link has just gone down. */
		agent->fec_failures +=
			poll->step == POLL_FEC && reply->status != MAD_STATUS_BAD_VALUE;
	} else if (poll->step == POLL_CLEAR_FEC) {
		perf->status.clears++;
		/* The reply shows the counters as they are now, so a clear in vain does no harm. */
		fec_counters_decode(&counters, reply->packet->mad + PERF_DATA_OFFSET);
		record_of(perf, poll->port)->fec = fec_totals_of(&counters);
	} else {
		fec_counters_decode(&counters, reply->packet->mad + PERF_DATA_OFFSET);
		agent->fec_failures = 0;
		poll->sample.has_fec = is_about_port(perf, poll, counters.port);
		if (poll->sample.has_fec)
			poll->sample.fec = fec_totals_of(&counters);
	}
	advance(perf, poll, reply->now_us);
}

static void firmware_done(struct perf *perf, struct poll *poll, const struct reply *reply)
{
	struct record *agent = record_of(perf, poll->agent);
	struct firmware_info info = { 0 };

	poll->active = false;
	agent->firmware_tries =
		reply->outcome == REPLY_OK ? EXTRA_TRIES : agent->firmware_tries + 1;
	if (reply->outcome == REPLY_OK)
		firmware_info_decode(&info, reply->packet->mad + MELLANOX_DATA_OFFSET);

	struct firmware firmware = firmware_of(&info);

	firmware_record(perf, perf->view->fabric->ports[poll->agent].node, &firmware);
}

static void refused(struct perf *perf, struct poll *poll, uint16_t status, uint64_t now_us)
{
	struct record *agent = record_of(perf, poll->agent);
	bool unsupported = status == MAD_STATUS_BAD_ATTRIBUTE || status == MAD_STATUS_BAD_METHOD;

	perf->status.failures++;
	if (unsupported && (poll->step == POLL_CAPABILITIES || poll->step == POLL_EXTENDED)) {
		/* Every agent has the narrow counters. */
		agent->probed = true;
		agent->extended_errors = false;
		agent->capabilities &= PERF_CAP_XMIT_WAIT;
		seek(perf, poll, poll->port);
	} else if (poll->step == POLL_CLEAR) {
		advance(perf, poll, now_us);
	} else if (status == MAD_STATUS_BAD_VALUE && poll->step != POLL_CAPABILITIES &&
		   fabric_on_switch(perf->view->fabric, poll->port)) {
		seek(perf, poll, poll->port + 1);
	} else {
		give_up(perf, poll, "it refuses the query", now_us);
	}
}

static void accepted(struct perf *perf, struct poll *poll, const uint8_t *data, uint64_t now_us)
{
	struct record *agent = record_of(perf, poll->agent);

	if (poll->step == POLL_CAPABILITIES) {
		agent->probed = true;
		take_capabilities(agent, data);
		seek(perf, poll, poll->agent);
	} else if (poll->step == POLL_CLEAR) {
		perf->status.clears++;
		record_cleared(record_of(perf, poll->port), poll->to_clear);
		advance(perf, poll, now_us);
	} else if (!take_counters(perf, poll, data)) {
		perf->status.failures++;
		give_up(perf, poll, "it answers for the wrong port", now_us);
	} else {
		advance(perf, poll, now_us);
	}
}

void poll_done(void *owner, void *note, const struct reply *reply)
{
	struct perf *perf = owner;
	struct poll *poll = *(struct poll **)note;
	const char *problem = NULL;

	poll->waiting = false;
	perf->status.timeouts += reply->outcome == REPLY_TIMEOUT;
	if (!still_there(perf, poll))
		return;
	if (poll->step == POLL_FIRMWARE) {
		firmware_done(perf, poll, reply);
	} else if (poll->step == POLL_FEC || poll->step == POLL_CLEAR_FEC) {
		fec_done(perf, poll, reply);
	} else if (reply->outcome == REPLY_TIMEOUT) {
		give_up(perf, poll, "it does not answer", reply->now_us);
	} else if (reply->outcome == REPLY_OK) {
		poll->redirections = 0;
		accepted(perf, poll, reply->packet->mad + PERF_DATA_OFFSET, reply->now_us);
	} else if (reply->status & MAD_STATUS_REDIRECT) {
		problem = redirect(perf, poll, reply->packet->mad + PERF_DATA_OFFSET);
	} else if (reply->status) {
		refused(perf, poll, reply->status, reply->now_us);
	} else {
		problem = "it answers with another attribute";
	}
	if (problem) {
		perf->status.failures++;
		give_up(perf, poll, problem, reply->now_us);
	}
}
