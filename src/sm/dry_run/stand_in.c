#include "sm/dry_run/stand_in.h"

#include "fabric/ports.h"
#include "plan/links.h"

/* The port by which a directed route enters its last node, or NO_INDEX. */
static uint32_t follow_route(const struct fabric *fabric, const struct smp *smp)
{
	uint32_t port = fabric->own_port;

	for (unsigned hop = 1; hop <= smp->hop_count && port != NO_INDEX; hop++)
		port = fabric->ports[port_of(fabric, fabric->ports[port].node,
					     smp->initial_path[hop])]
			       .peer;
	return port;
}

static uint32_t subject_of(const struct fabric *fabric, const struct smp *smp)
{
	uint32_t entry = follow_route(fabric, smp);
	unsigned number = 0;

	if (entry == NO_INDEX || !fabric_on_switch(fabric, entry))
		return entry;
	if (smp->attribute == ATTR_PKEY_TABLE)
		number = smp->modifier >> 16;
	else if (smp->attribute == ATTR_PORT_INFO || smp->attribute == ATTR_VENDOR_PORT_INFO ||
		 smp->attribute == ATTR_SL2VL || smp->attribute == ATTR_VL_ARBITRATION)
		number = smp->modifier & UINT8_MAX;
	return port_of(fabric, fabric->ports[entry].node, number);
}

static void pretend_port(struct stand_in *stand_in, uint32_t port, uint8_t *data)
{
	const struct port_info *held = &stand_in->context->fabric->ports[port].info;
	uint8_t before[SMP_DATA_SIZE] = { 0 };
	struct port_info info;

	port_info_decode(&info, data);
	info = link_after(held, &info);
	if (info.state == LINK_DOWN) {
		effects_count(&stand_in->effects, port, ATTR_PORT_INFO, "reset", "");
		info.state = LINK_INIT;
	}
	port_info_encode(&info, data);
	port_info_encode(held, before);
	effects_count_fields(&stand_in->effects, port, ATTR_PORT_INFO, &port_info_layout, before,
			     data);
}

/* PortStateChange is the real master's to clear, so here it always reads as clear. */
static void pretend_switch(struct stand_in *stand_in, uint32_t port, uint8_t *data)
{
	const struct fabric *fabric = stand_in->context->fabric;
	struct switch_info held = *switch_info_of(fabric, fabric->ports[port].node), info;
	uint8_t before[SMP_DATA_SIZE] = { 0 };

	switch_info_decode(&info, data);
	held.port_state_change = info.port_state_change = 0;
	switch_info_encode(&info, data);
	switch_info_encode(&held, before);
	effects_count_fields(&stand_in->effects, port, ATTR_SWITCH_INFO, &switch_info_layout,
			     before, data);
}

/* Turns the request's data into the reply's. False for a Get that the real device can answer. */
static bool pretend(struct stand_in *stand_in, struct smp *smp)
{
	uint32_t port = subject_of(stand_in->context->fabric, smp);
	gpointer key = GSIZE_TO_POINTER((gsize)port << 16 | smp->attribute);

	if (smp->method == MAD_GET) {
		const uint8_t *pretended = g_hash_table_lookup(stand_in->pretended, key);

		if (pretended)
			memcpy(smp->data, pretended, SMP_DATA_SIZE);
		return pretended;
	}
	INVARIANT(port != NO_INDEX);
	if (smp->attribute == ATTR_PORT_INFO) {
		pretend_port(stand_in, port, smp->data);
	} else if (smp->attribute == ATTR_SWITCH_INFO) {
		pretend_switch(stand_in, port, smp->data);
	} else {
		effects_count(&stand_in->effects, port, smp->attribute, NULL, "");
		return true;
	}
	g_hash_table_insert(stand_in->pretended, key, g_memdup2(smp->data, SMP_DATA_SIZE));
	return true;
}

static int send_packet(struct transport *transport, const struct packet *packet,
		       unsigned timeout_ms, unsigned retries)
{
	struct stand_in *stand_in = (struct stand_in *)transport;
	struct packet passed = *packet;
	uint8_t mad[MAD_SIZE] = { 0 };
	struct smp smp;

	if (packet->length != MAD_SIZE)
		return 0;
	smp_decode(&smp, packet->mad);
	if (smp.mgmt_class != MAD_CLASS_SM_DIRECTED ||
	    (smp.method != MAD_GET && smp.method != MAD_SET))
		return 0;
	if (pretend(stand_in, &smp)) {
		smp.method = MAD_GET_RESPONSE;
		smp_encode(&smp, mad);
		g_queue_push_tail(&stand_in->replies, g_memdup2(mad, MAD_SIZE));
		return 0;
	}
	/* A poll of SMInfo would tell the master that a manager asks. */
	memset(smp.data, 0, sizeof(smp.data));
	smp_encode(&smp, mad);
	passed.mad = mad;
	return stand_in->real_transport->send(stand_in->real_transport, &passed, timeout_ms,
					      retries);
}

static int announce(G_GNUC_UNUSED struct transport *transport, G_GNUC_UNUSED bool is_sm)
{
	return 0;
}

static char *read_file(struct storage *storage, const char *name, GError **error)
{
	struct stand_in *stand_in = (void *)((char *)storage - offsetof(struct stand_in, storage));

	return stand_in->real_storage->read(stand_in->real_storage, name, error);
}

static bool write_file(G_GNUC_UNUSED struct storage *storage, G_GNUC_UNUSED const char *name,
		       G_GNUC_UNUSED const char *text, G_GNUC_UNUSED bool secret,
		       G_GNUC_UNUSED GError **error)
{
	return true;
}

static void write_log(void *context, enum log_level level, const char *line)
{
	if (level != LOG_LEVEL_SYSTEM)
		log_write(((struct stand_in *)context)->real_log, level, "%s", line);
}

struct stand_in *stand_in_new(struct transport *transport, struct storage *storage, struct log *log,
			      const struct context *context)
{
	struct stand_in *stand_in = g_new(struct stand_in, 1);

	*stand_in = (struct stand_in){
		{ transport->port_guid, transport->port_number, send_packet, announce },
		{ .read = read_file, .write = write_file },
		{ write_log, stand_in, log->mask },
		transport,
		storage,
		log,
		context,
		.pretended = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	effects_init(&stand_in->effects, context);
	return stand_in;
}

void stand_in_free(struct stand_in *stand_in)
{
	effects_clear(&stand_in->effects);
	g_hash_table_unref(stand_in->pretended);
	g_queue_clear_full(&stand_in->replies, g_free);
	g_free(stand_in);
}

bool stand_in_answer(struct stand_in *stand_in, struct requester *requester)
{
	bool any = stand_in->replies.length;

	for (uint8_t *mad; (mad = g_queue_pop_head(&stand_in->replies)); g_free(mad))
		requester_receive(requester,
				  &(struct packet){ { LID_PERMISSIVE }, false, MAD_SIZE, mad },
				  stand_in->context->now_us);
	return any;
}
