#include "apply/congestion_sender.h"

#include "apply/tables/congestion.h"
#include "mad/backoff.h"
#include "perf/address.h"
#include "plan/congestion.h"

enum {
	WINDOW_MAX = 64,
	TIMEOUT_MS = 200,
	RETRIES = 2,
	TRIES_BEFORE_FINDING = 3,
	SILENT_TRIES_MAX = 10
};

static const struct finding_kind failing = {
	"congestion_control_failed", SEVERITY_WARNING,
	"Check that cc_key is the key that the device holds, then run `weft reload`"
};

static struct agent *agent_at(const struct congestion_sender *sender, uint32_t port)
{
	return &sender->agents[sender->table->fabric->ports[port].endpoint];
}

static bool may_send(const struct congestion_sender *sender)
{
	return table_config(sender->table)->congestion_control &&
	       sender->table->ledger->published->serving;
}

static void end_request(struct congestion_sender *sender, uint32_t port)
{
	agent_at(sender, port)->asking = false;
	sender->first_tries -= !agent_at(sender, port)->tries;
}

static void fail(struct congestion_sender *sender, const struct block *block,
		 enum step_failure failure, const char *how)
{
	struct context *context = sender->table->ledger->context;
	struct agent *agent = agent_at(sender, block->port);

	if (table_take_failure(sender->table, block, failure)) {
		sender->scan_wanted = true;
		return;
	}
	agent->retry_us = backoff_retry_us(context->now_us, agent->tries + 1);
	agent->tries += agent->tries < UINT8_MAX;
	agent->given_up = failure == STEP_TIMEOUT && agent->tries >= SILENT_TRIES_MAX;
	if (!agent->given_up)
		sender->retry_us = earliest(sender->retry_us, agent->retry_us);
	if (agent->tries >= TRIES_BEFORE_FINDING)
		findings_raise(context->findings, &failing, block->port, context->now_us,
			       "congestion control of %s cannot be set: %s",
			       fabric_port_label(context->fabric, block->port).text, how);
}

static bool find_block(struct table *table, uint32_t port, struct block *block)
{
	uint32_t count = table_count_writes(table, port);

	*block = (struct block){ port };
	if (count && table_prepare_read(table, block))
		return true;
	for (; block->index < count; block->index++)
		if (table_prepare_write(table, block))
			return true;
	return false;
}

static void send_next(struct congestion_sender *sender, uint32_t port)
{
	struct table *table = sender->table;
	struct context *context = table->ledger->context;
	struct block block;

	if (!find_block(table, port, &block)) {
		table_review_node(table, table->fabric->ports[port].node);
		findings_close(context->findings, &failing, port);
		return;
	}

	struct request request = { perf_agent_address(table->ledger->published, port), TIMEOUT_MS,
				   RETRIES };
	struct cc_mad mad = {
		.base_version = MAD_BASE_VERSION,
		.mgmt_class = MAD_CLASS_CONGESTION,
		.class_version = CC_CLASS_VERSION,
		.method = block.is_write ? MAD_SET : MAD_GET,
		.attribute = block.attribute,
		.modifier = block.modifier,
		.cc_key = table_config(table)->cc_key,
	};

	memcpy(mad.data, block.data, CC_DATA_SIZE);
	cc_mad_encode(&mad, request.mad);
	if (channel_send(sender->channel, &request, &block, context->now_us)) {
		fail(sender, &block, STEP_NOT_SENT, "the packet cannot be sent");
		return;
	}
	agent_at(sender, port)->asking = true;
	sender->first_tries += !agent_at(sender, port)->tries;
}

static void on_reply(void *owner, void *note, const struct reply *reply)
{
	struct congestion_sender *sender = owner;
	const struct block *block = note;
	bool unsupported = reply->status == MAD_STATUS_BAD_ATTRIBUTE ||
			   reply->status == MAD_STATUS_BAD_METHOD ||
			   reply->status == MAD_STATUS_BAD_VERSION;
	struct cc_mad mad;

	end_request(sender, block->port);
	if (reply->outcome == REPLY_TIMEOUT) {
		fail(sender, block, STEP_TIMEOUT, "it does not answer");
	} else if (reply->outcome == REPLY_REFUSED) {
		fail(sender, block, unsupported ? STEP_UNSUPPORTED : STEP_REFUSED, "it refuses");
	} else {
		cc_mad_decode(&mad, reply->packet->mad);
		table_take_reply(sender->table, block, mad.data);
		if (may_send(sender))
			send_next(sender, block->port);
	}
}

static bool is_for_port(void *note, void *port)
{
	return ((const struct block *)note)->port == *(uint32_t *)port;
}

static void start_over(struct congestion_sender *sender, uint32_t port)
{
	if (!fabric_is_end_port(sender->table->fabric, port))
		return;
	if (agent_at(sender, port)->asking) {
		channel_cancel(sender->channel, is_for_port, &port);
		end_request(sender, port);
	}
	*agent_at(sender, port) = (struct agent){ 0 };
	sender->scan_wanted = true;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct congestion_sender *sender = owner;

	if (event->kind == EVENT_PORT_RESET)
		start_over(sender, event->port);
	if (event->kind == EVENT_FOREIGN_WRITER)
		FOR_PORTS(port, sender->table->fabric, event->node)
			start_over(sender, port);
	/* Ports may have come into service. */
	sender->scan_wanted |= event->kind == EVENT_PASS_ENDED;
}

void congestion_sender_init(struct congestion_sender *sender, struct ledger *ledger,
			    struct requester *requester)
{
	static const struct channel_kind kind = { sizeof(struct block), WINDOW_MAX, false,
						  on_reply };

	*sender = (struct congestion_sender){ ledger_table(ledger, &congestion_table),
					      channel_open(requester, &kind, sender),
					      .cursor = NO_INDEX, .retry_us = NEVER };
	CONTEXT_COLUMN(ledger->context, BY_ENDPOINT, sender->agents);
	context_listen(ledger->context, on_event, sender);
}

void congestion_sender_configure(struct congestion_sender *sender, const struct config *before)
{
	const struct config *config = table_config(sender->table);

	for (uint32_t endpoint = 0; endpoint < sender->table->fabric->endpoint_count; endpoint++)
		if (sender->agents[endpoint].given_up)
			start_over(sender, fabric_port_of(sender->table->fabric, endpoint));
	if (cc_plan_equal(before, config) && before->cc_key == config->cc_key)
		return;
	table_forget_all(sender->table);
	for (uint32_t port = 0; port < sender->table->fabric->port_count; port++) {
		start_over(sender, port);
		findings_close(sender->table->ledger->context->findings, &failing, port);
	}
}

/* The next port that has a block due, or NO_INDEX. A scan also finds the earliest retry anew. */
static uint32_t next_due(struct congestion_sender *sender)
{
	const struct ledger *ledger = sender->table->ledger;

	for (;;) {
		if (sender->cursor >= ledger->fabric->endpoint_count) {
			sender->cursor = NO_INDEX;
			if (!sender->scan_wanted && sender->retry_us > ledger->context->now_us)
				return NO_INDEX;
			sender->scan_wanted = false;
			sender->retry_us = NEVER;
			sender->cursor = 0;
		}

		uint32_t port = ledger->fabric->endpoints[sender->cursor++].port;
		const struct agent *agent = agent_at(sender, port);

		if (!published_port_in_service(ledger->published, port) || agent->asking ||
		    agent->given_up || table_agrees(sender->table, port))
			continue;
		if (agent->retry_us <= ledger->context->now_us)
			return port;
		sender->retry_us = earliest(sender->retry_us, agent->retry_us);
	}
}

uint64_t congestion_sender_run(struct congestion_sender *sender)
{
	unsigned window =
		CLAMP(table_config(sender->table)->cc_max_outstanding_mads, 1, WINDOW_MAX);

	/* Routes may be changing while a pass is under way, and its end brings a scan. */
	if (!may_send(sender) || sender->table->ledger->agenda->running)
		return NEVER;
	while (channel_outstanding(sender->channel) < window) {
		uint32_t port = next_due(sender);

		if (port == NO_INDEX)
			return sender->retry_us;
		send_next(sender, port);
	}
	return NEVER;
}

bool congestion_sender_is_settled(const struct congestion_sender *sender)
{
	return !may_send(sender) || (!sender->scan_wanted && !sender->first_tries);
}

bool congestion_sender_is_complete(const struct congestion_sender *sender)
{
	return !may_send(sender) || (!sender->scan_wanted && sender->retry_us == NEVER &&
				     !channel_outstanding(sender->channel));
}
