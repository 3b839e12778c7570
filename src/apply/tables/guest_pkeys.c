#include "apply/tables/guest_pkeys.h"

#include "apply/tables/pkeys.h"
#include "discovery/vports.h"

enum { KEYS_MAX = VPORT_PKEY_BLOCKS * PKEY_BLOCK_KEYS };

static const struct finding_kind guest_pkeys_left_out = {
	"guest_pkeys_left_out", SEVERITY_WARNING,
	"Those partitions do not work for the guest; put it in fewer"
};

/* One guest's news has its port looked at again, which should not cost planning all the others. */
struct guest_tables {
	uint64_t *settled_at; /* by endpoint: the plan_serial at which it held all its keys, or 0 */
	bool *was_settled;    /* by endpoint: at any time since it arrived */
};

static uint64_t *settled_at(const struct table *table, uint32_t endpoint)
{
	return &((struct guest_tables *)table->own)->settled_at[endpoint];
}

static bool *was_settled(const struct table *table, uint32_t endpoint)
{
	return &((struct guest_tables *)table->own)->was_settled[endpoint];
}

static uint32_t endpoint_of(const struct table *table, uint32_t port, uint32_t index)
{
	return fabric_vport_at(table->fabric, port, index / VPORT_PKEY_BLOCKS);
}

/* One that is up without its GUID cannot be taken down, so it is left with no key. */
static bool is_of_concern(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	return fabric_guest_is_served(fabric, endpoint) ||
	       (fabric_vports_are_managed(fabric, end->port) &&
		(!end->vport->index || end->vport->info.state > LINK_INIT));
}

/* 0 for a virtual port whose table is of no concern. */
static unsigned capacity_of(const struct table *table, uint32_t endpoint)
{
	if (endpoint == NO_INDEX || !is_of_concern(table->fabric, endpoint))
		return 0;

	const struct fabric_endpoint *end = &table->fabric->endpoints[endpoint];

	return MIN(end->vport->node.partition_cap,
		   vports_blocks_are_proven(table->ledger->vports, end->port) ? KEYS_MAX
									      : PKEY_BLOCK_KEYS);
}

/* Whether a guest has blocks that may not be touched yet, and so may hold any key. */
static bool awaits_proof(const struct table *table, uint32_t endpoint)
{
	return fabric_is_guest(table->fabric, endpoint) &&
	       capacity_of(table, endpoint) <
		       table->fabric->endpoints[endpoint].vport->node.partition_cap;
}

static bool has_block(const struct table *table, uint32_t port, uint32_t index)
{
	return index % VPORT_PKEY_BLOCKS * PKEY_BLOCK_KEYS <
	       capacity_of(table, endpoint_of(table, port, index));
}

static bool is_ready(const struct table *table, uint32_t port)
{
	return fabric_vport_count(table->fabric, port) &&
	       survey_is_ready(table->ledger->survey, port);
}

static uint32_t count_blocks(const struct table *table, uint32_t port)
{
	return fabric_vport_count(table->fabric, port) * VPORT_PKEY_BLOCKS;
}

static uint32_t modifier_of(const struct table *table, uint32_t port, uint32_t index)
{
	return vports_modifier(table->ledger->vports, port, index / VPORT_PKEY_BLOCKS,
			       index % VPORT_PKEY_BLOCKS);
}

bool guest_pkeys_are_read(struct ledger *ledger, uint32_t endpoint)
{
	const struct table *table = ledger_table(ledger, &guest_pkeys_table);
	const struct fabric_endpoint *end = &ledger->fabric->endpoints[endpoint];
	unsigned capacity = capacity_of(table, endpoint);

	for (unsigned block = 0; block * PKEY_BLOCK_KEYS < capacity; block++)
		if (!table_knows_block(table, end->port,
				       end->vport->index * VPORT_PKEY_BLOCKS + block))
			return false;
	return capacity && end->pkeys.count >= capacity;
}

/* Fills KEYS_MAX entries. False if they cannot be planned yet. */
static bool plan_table(const struct table *table, uint32_t endpoint, uint16_t *keys,
		       GArray *left_out)
{
	struct ledger *ledger = table->ledger;
	const struct fabric_endpoint *end = &table->fabric->endpoints[endpoint];
	const struct pkey_list *physical = fabric_port_pkeys(table->fabric, end->port);
	struct pkey_table held = { end->pkeys.keys, capacity_of(table, endpoint),
				   end->vport->info.state == LINK_ACTIVE };
	struct pkey_set set = { 0 };

	if (!guest_pkeys_are_read(ledger, endpoint) ||
	    !(end->vport->index || pkeys_are_installed(ledger, end->port)))
		return false;
	memset(keys, 0, KEYS_MAX * sizeof(*keys));
	if (!end->vport->index) {
		for (unsigned i = 0; i < MIN(held.capacity, physical->count); i++)
			keys[i] = physical->keys[i];
		return true;
	}
	if (!fabric_is_guest(table->fabric, endpoint))
		return true;
	plan_grant(ledger->plan, table->fabric, endpoint, &set);
	pkeys_plan(table_config(table), &set, &held, keys, left_out);
	pkey_set_clear(&set);
	return true;
}

static bool is_settled(const struct table *table, uint32_t endpoint)
{
	return *settled_at(table, endpoint) == table->plan_serial &&
	       guest_pkeys_are_read(table->ledger, endpoint);
}

/* The keys are compared, because the ledger counts a refusal that was excused as settled. */
static bool holds_plan(const struct table *table, uint32_t endpoint, GArray *left_out)
{
	const struct pkey_list *held = &table->fabric->endpoints[endpoint].pkeys;
	uint16_t keys[KEYS_MAX];

	return is_settled(table, endpoint) ||
	       (plan_table(table, endpoint, keys, left_out) &&
		memcmp(keys, held->keys, held->count * sizeof(*keys)) == 0);
}

bool guest_pkeys_are_installed(struct ledger *ledger, uint32_t endpoint)
{
	const struct table *table = ledger_table(ledger, &guest_pkeys_table);

	return !awaits_proof(table, endpoint) && holds_plan(table, endpoint, NULL);
}

uint16_t guest_pkeys_find_revoked(struct ledger *ledger, uint32_t endpoint)
{
	const struct table *table = ledger_table(ledger, &guest_pkeys_table);
	const struct pkey_list *held = &ledger->fabric->endpoints[endpoint].pkeys;
	struct pkey_set set = { 0 };
	uint16_t revoked = 0;

	if (!*was_settled(table, endpoint) || is_settled(table, endpoint))
		return 0;
	plan_grant(ledger->plan, ledger->fabric, endpoint, &set);
	for (unsigned i = 0; i < held->count && !revoked; i++)
		if (!pkey_set_has(&set, held->keys[i]) &&
		    !pkey_set_has(&set, held->keys[i] | PKEY_FULL))
			revoked = held->keys[i] & PKEY_DEFAULT;
	pkey_set_clear(&set);
	return revoked;
}

void guest_pkeys_reconsider(struct ledger *ledger, uint32_t endpoint)
{
	struct table *table = ledger_table(ledger, &guest_pkeys_table);

	*settled_at(table, endpoint) = 0;
	table_reconsider(table, fabric_port_of(ledger->fabric, endpoint));
}

static enum wish want_block(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	uint32_t endpoint = endpoint_of(table, port, index);
	uint16_t keys[KEYS_MAX];

	if (!has_block(table, port, index) || is_settled(table, endpoint))
		return WISH_NOTHING;
	if (!fabric_vports_are_managed(table->fabric, port))
		return table_knows_block(table, port, index) ? WISH_NOTHING : WISH_LATER;
	if (!plan_table(table, endpoint, keys, NULL))
		return WISH_LATER;
	word_block_encode(keys + index % VPORT_PKEY_BLOCKS * PKEY_BLOCK_KEYS, data);
	return WISH_DATA;
}

static void record_block(struct table *table, const struct block *block, const uint8_t *reply)
{
	uint32_t endpoint = endpoint_of(table, block->port, block->index);

	if (endpoint == NO_INDEX)
		return;

	const struct fabric_vport *vport = table->fabric->endpoints[endpoint].vport;

	pkey_list_record(&table->fabric->endpoints[endpoint].pkeys, vport->node.partition_cap,
			 block->index % VPORT_PKEY_BLOCKS, reply);
	emit_endpoint(table->ledger->context, EVENT_GUEST_PKEYS_READ, endpoint);
	if (block->is_write && awaits_proof(table, endpoint))
		vports_doubt(table->ledger->vports, endpoint, NULL, NULL);
}

static void held_block(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	uint32_t endpoint = endpoint_of(table, port, index);
	unsigned first = index % VPORT_PKEY_BLOCKS * PKEY_BLOCK_KEYS;

	if (endpoint != NO_INDEX && first < table->fabric->endpoints[endpoint].pkeys.count)
		word_block_encode(table->fabric->endpoints[endpoint].pkeys.keys + first, data);
}

/* Most often the guest has just gone, which is no fault of its host's. */
static bool block_failed(struct table *table, const struct block *block, enum step_failure failure)
{
	uint32_t endpoint = endpoint_of(table, block->port, block->index);

	if (failure == STEP_REFUSED && endpoint != NO_INDEX)
		vports_doubt(table->ledger->vports, endpoint,
			     "VPortPKeyTable was refused, or did not keep what was written", NULL);
	return failure == STEP_REFUSED;
}

static void review_port(struct table *table, uint32_t port)
{
	struct context *context = table->ledger->context;
	g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(uint16_t));

	FOR_VPORTS(endpoint, table->fabric, port) {
		bool holds = holds_plan(table, endpoint, left_out);

		*was_settled(table, endpoint) |= holds;
		if (holds && !left_out->len)
			*settled_at(table, endpoint) = table->plan_serial;
		if (!left_out->len)
			continue;
		findings_raise(
			context->findings, &guest_pkeys_left_out, port, context->now_us,
			"the table of %s holds only %u P_Keys; %u are left out, such as 0x%04x",
			fabric_endpoint_label(table->fabric, endpoint).text,
			capacity_of(table, endpoint), left_out->len,
			g_array_index(left_out, uint16_t, 0));
		return;
	}
	findings_close(context->findings, &guest_pkeys_left_out, port);
}

/* The keys of the switch port follow the guests, and those of virtual port 0 the physical port. */
static void on_event(void *owner, const struct fabric_event *event)
{
	struct table *table = owner;

	if (event->kind == EVENT_PKEYS_READ &&
	    fabric_vport_at(table->fabric, event->port, 0) != NO_INDEX)
		guest_pkeys_reconsider(table->ledger,
				       fabric_vport_at(table->fabric, event->port, 0));
	if (event->kind == EVENT_VPORT_LEAVING)
		*was_settled(table, event->endpoint) = false;
	if (event->kind == EVENT_GUEST_PKEYS_READ)
		guest_pkeys_reconsider(table->ledger, event->endpoint);
	if ((event->kind == EVENT_VPORT_ARRIVED || event->kind == EVENT_VPORT_LEAVING) &&
	    event->peer != NO_INDEX && port_faces_end(table->fabric, event->peer))
		pkeys_reconsider(table->ledger, event->peer);
}

static void init_table(struct table *table)
{
	CONTEXT_COLUMN(table->ledger->context, BY_ENDPOINT,
		       ((struct guest_tables *)table->own)->settled_at);
	CONTEXT_COLUMN(table->ledger->context, BY_ENDPOINT,
		       ((struct guest_tables *)table->own)->was_settled);
	context_listen(table->ledger->context, on_event, table);
}

const struct table_kind guest_pkeys_table = {
	.attribute = ATTR_VPORT_PKEY_TABLE,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT | LOST_WITH_VPORT,
	.depends_on = PLAN_SETTINGS | PLAN_INHERITED,
	.vport_blocks = VPORT_PKEY_BLOCKS,
	.extends = true,
	.is_ready = is_ready,
	.blocks = count_blocks,
	.blocks_to_read = count_blocks,
	.has_block = has_block,
	.modifier = modifier_of,
	.want = want_block,
	.record = record_block,
	.held = held_block,
	.failed = block_failed,
	.review = review_port,
	.own_size = sizeof(struct guest_tables),
	.init = init_table,
};

static bool next_if_active(void *owner, struct step *step)
{
	struct table *table = owner;
	uint32_t endpoint = endpoint_of(table, step->port, step->index);

	return endpoint != NO_INDEX &&
	       table->fabric->endpoints[endpoint].vport->info.state == LINK_ACTIVE &&
	       table->reader.next_step(table, step);
}

static uint32_t count_reads(void *owner, uint32_t port)
{
	return ((struct table *)owner)->reader.count(owner, port);
}

const struct source_kind active_guest_pkeys_source = { EACH_PORT, next_if_active, count_reads };
