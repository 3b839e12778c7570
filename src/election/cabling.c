#include "election/cabling.h"

#include "config/config.h"
#include "wire/sa_records.h"

enum { TIMEOUT_MS = 1000, RETRIES = 1, RETRY_S = 2, QUIET_TRIES = 3 };

static const struct finding_kind locked_out = {
	"locked_out", SEVERITY_ERROR,
	"Start a manager that knows this fabric, or copy its neighbors file; check m_key and sa_key"
};

static void ask(struct cabling *cabling, enum sa_attribute attribute)
{
	struct request request = { cabling->master, TIMEOUT_MS, RETRIES };

	sa_header_encode(&(struct sa_header){ .base_version = MAD_BASE_VERSION,
					      .mgmt_class = MAD_CLASS_SA,
					      .class_version = SA_CLASS_VERSION,
					      .method = MAD_GET_TABLE,
					      .attribute = attribute,
					      .sm_key = cabling->context->config->sa_key },
			 request.mad);
	channel_send(cabling->channel, &request, NULL, cabling->context->now_us);
}

static void take_node(struct cabling *cabling, const uint8_t *record)
{
	struct node_record head;
	struct node_info info;

	node_record_decode(&head, record);
	node_info_decode(&info, record + RECORD_BODY_OFFSET);
	cabling->guid_of_lid[head.lid] = info.port_guid;
}

static void take_link(struct cabling *cabling, const uint8_t *record)
{
	struct link_record link;

	link_record_decode(&link, record);

	struct link_end from = { cabling->guid_of_lid[link.from_lid], link.from_port }, known;
	struct link_end to = { cabling->guid_of_lid[link.to_lid], link.to_port };

	if (!from.guid || !to.guid ||
	    (neighbors_find(cabling->store->neighbors, from, &known) &&
	     !link_end_compare(&known, &to)))
		return;
	neighbors_set(cabling->store->neighbors, from, to);
	cabling->has_news = true;
}

static void on_reply(void *owner, G_GNUC_UNUSED void *note, const struct reply *reply)
{
	struct cabling *cabling = owner;
	struct sa_header header;

	if (reply->outcome != REPLY_OK || reply->packet->length < SA_HEADER_SIZE)
		return;
	sa_header_decode(&header, reply->packet->mad);

	bool has_nodes = header.attribute == SA_NODE_RECORD;
	size_t stride = header.record_words * 8UL;

	if (stride < sa_record_size(header.attribute))
		return;
	for (size_t at = SA_HEADER_SIZE; at + stride <= reply->packet->length; at += stride) {
		uint8_t record[RECORD_SIZE_MAX] = { 0 };

		memcpy(record, reply->packet->mad + at, MIN(stride, sizeof(record)));
		(has_nodes ? take_node : take_link)(cabling, record);
	}
	if (has_nodes)
		ask(cabling, SA_LINK_RECORD);
	else
		store_save(cabling->store);
}

void cabling_init(struct cabling *cabling, struct requester *requester, struct store *store)
{
	static const struct channel_kind kind = { 0, 1, true, on_reply };

	*cabling =
		(struct cabling){ store->context, store, channel_open(requester, &kind, cabling) };
}

void cabling_clear(struct cabling *cabling)
{
	g_free(cabling->guid_of_lid);
}

/* The port's table is not read yet, and a manager's port has the default key first as a rule. */
static void begin(struct cabling *cabling, const struct port_info *own)
{
	cabling->tries++;
	cabling->retry_us = cabling->context->now_us + SECONDS(RETRY_S);
	if (!lid_is_unicast(own->sm_lid) || own->sm_lid == own->lid)
		return;
	cabling->master = (struct mad_address){ own->sm_lid, .qp = 1, .sl = own->sm_sl };
	g_free(cabling->guid_of_lid);
	cabling->guid_of_lid = g_new0(uint64_t, UINT16_MAX + 1);
	ask(cabling, SA_NODE_RECORD);
}

bool cabling_run(struct cabling *cabling)
{
	struct context *context = cabling->context;
	const struct fabric_port *own = &context->fabric->ports[context->fabric->own_port];

	/* To become master of nothing but our own port would only unseat the real one. */
	bool is_blind = context->config->m_key_per_port && own->number && own->peer == NO_INDEX;

	if (context->config->m_key_per_port && !channel_outstanding(cabling->channel) &&
	    (!cabling->tries || (is_blind && context->now_us >= cabling->retry_us)))
		begin(cabling, &own->info);
	if (is_blind && cabling->tries > QUIET_TRIES)
		findings_raise(
			context->findings, &locked_out, NO_INDEX, context->now_us,
			"the device behind this manager's port answers none of the M_Keys that "
			"it knows, and no master tells the cabling");
	else if (!is_blind)
		findings_close(context->findings, &locked_out, NO_INDEX);
	return is_blind || channel_outstanding(cabling->channel);
}
