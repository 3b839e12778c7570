#include "apply/ledger.h"

#include "base/rng.h"
#include "fabric/vports.h"

enum block_state {
	BLOCK_UNKNOWN,
	BLOCK_SENT, /* a timeout may have lost only the reply, so it is neither old nor new */
	BLOCK_CONFIRMED,
	BLOCK_WAIVED, /* confirmed, with a difference that a Set could not remove */
};

/* One node's part of a table. Each row has a byte for each block, then one that says it agrees. */
struct sheet {
	uint32_t blocks;
	uint64_t *digests; /* laid out likewise; NULL until one is needed */
	uint8_t cells[];
};

static size_t block_size(const struct table *table)
{
	return table->kind->mgmt_class ? BLOCK_SIZE_MAX : SMP_DATA_SIZE;
}

static uint64_t digest_of(const struct table *table, const uint8_t *data)
{
	uint64_t digest = 0, word;

	for (size_t at = 0; at < block_size(table); at += sizeof(word)) {
		memcpy(&word, data + at, sizeof(word));
		digest = rng_mix(digest ^ word) + 1;
	}
	return digest;
}

static unsigned row_count(const struct table *table, uint32_t node)
{
	if (table->kind->scope == EACH_SWITCH)
		return is_switch(table->fabric, node);
	return table->fabric->nodes[node].info.port_count + 1;
}

static struct sheet *sheet_of(const struct table *table, uint32_t port)
{
	return table->sheets[table->fabric->ports[port].node];
}

static size_t cell_of(const struct table *table, uint32_t port, uint32_t index)
{
	return table->fabric->ports[port].number * (sheet_of(table, port)->blocks + 1UL) + index;
}

static void free_sheet(struct sheet *sheet)
{
	if (sheet)
		g_free(sheet->digests);
	g_free(sheet);
}

static uint64_t *digests_of(const struct table *table, uint32_t node, struct sheet *sheet)
{
	if (!sheet->digests)
		sheet->digests = g_new0(uint64_t, row_count(table, node) * (sheet->blocks + 1UL));
	return sheet->digests;
}

/* Gives the node's sheet room for a port with this many blocks. */
static struct sheet *shape_sheet(struct table *table, uint32_t node, uint32_t blocks)
{
	struct sheet *old = table->sheets[node];
	bool keeps = old && (table->kind->extends || !old->blocks);

	if (old && (!blocks || (keeps ? blocks <= old->blocks : blocks == old->blocks)))
		return old;

	unsigned rows = row_count(table, node);
	struct sheet *sheet = g_malloc0(sizeof(*sheet) + rows * (blocks + 1UL));

	sheet->blocks = blocks;
	for (size_t row = 0; keeps && row < rows; row++) {
		size_t from = row * (old->blocks + 1), to = row * (blocks + 1);

		memcpy(sheet->cells + to, old->cells + from, old->blocks);
		if (old->digests)
			memcpy(digests_of(table, node, sheet) + to, old->digests + from,
			       old->blocks * sizeof(uint64_t));
	}
	free_sheet(old);
	return table->sheets[node] = sheet;
}

static enum block_state state_of(const struct table *table, uint32_t port, uint32_t index)
{
	const struct sheet *sheet = sheet_of(table, port);

	return sheet && index < sheet->blocks ? sheet->cells[cell_of(table, port, index)]
					      : BLOCK_UNKNOWN;
}

/* A block for which the sheet has no room was made void by a reset, or by a change of shape. */
static void mark(struct table *table, const struct block *block, enum block_state state,
		 uint64_t digest)
{
	struct sheet *sheet = sheet_of(table, block->port);

	if (!sheet || block->index >= sheet->blocks)
		return;

	size_t cell = cell_of(table, block->port, block->index);

	sheet->cells[cell] = state;
	if (digest)
		digests_of(table, table->fabric->ports[block->port].node, sheet)[cell] = digest;
}

bool table_knows_block(const struct table *table, uint32_t port, uint32_t index)
{
	return state_of(table, port, index) >= BLOCK_CONFIRMED;
}

bool table_knows(const struct table *table, uint32_t port, uint32_t count)
{
	const struct sheet *sheet = sheet_of(table, port);

	if (!count || !sheet || count > sheet->blocks)
		return !count;

	const uint8_t *row = sheet->cells + cell_of(table, port, 0);

	return !memchr(row, BLOCK_UNKNOWN, count) && !memchr(row, BLOCK_SENT, count);
}

bool table_agrees(const struct table *table, uint32_t port)
{
	const struct sheet *sheet = sheet_of(table, port);

	return sheet && sheet->cells[cell_of(table, port, sheet->blocks)];
}

void table_reconsider(struct table *table, uint32_t port)
{
	struct sheet *sheet = sheet_of(table, port);

	if (sheet)
		sheet->cells[cell_of(table, port, sheet->blocks)] = false;
}

void table_truncate(struct table *table, uint32_t port, uint32_t count)
{
	struct sheet *sheet = sheet_of(table, port);

	if (sheet && count <= sheet->blocks)
		memset(sheet->cells + cell_of(table, port, count), 0, sheet->blocks + 1 - count);
}

/* What tells one difference between the wanted and the held from any other. */
static uint64_t waiver_of(const struct table *table, const uint8_t *wanted, const uint8_t *held)
{
	return digest_of(table, wanted) + (table->kind->held ? 3 * digest_of(table, held) : 0);
}

static bool block_holds(const struct table *table, uint32_t port, uint32_t index,
			const uint8_t *wanted)
{
	const struct table_kind *kind = table->kind;
	enum block_state state = state_of(table, port, index);
	uint8_t held[BLOCK_SIZE_MAX];

	if (state < BLOCK_CONFIRMED && !kind->observed)
		return false;
	if (kind->held) {
		memset(held, 0, block_size(table));
		kind->held(table, port, index, held);
		if (memcmp(held, wanted, block_size(table)) == 0)
			return true;
	}
	if (kind->held && state != BLOCK_WAIVED)
		return false;

	const uint64_t *digests = sheet_of(table, port)->digests;

	return digests && digests[cell_of(table, port, index)] == waiver_of(table, wanted, held);
}

static enum wish ask(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	memset(data, 0, block_size(table));
	return table->kind->want(table, port, index, data);
}

bool table_holds(const struct table *table, uint32_t port)
{
	uint8_t wanted[BLOCK_SIZE_MAX];

	for (uint32_t index = 0, count = table->kind->blocks(table, port); index < count; index++) {
		enum wish wish = ask(table, port, index, wanted);

		if (wish == WISH_LATER ||
		    (wish != WISH_NOTHING && !block_holds(table, port, index, wanted)))
			return false;
	}
	return true;
}

static void address_block(struct table *table, struct block *block, uint32_t count)
{
	const struct table_kind *kind = table->kind;

	shape_sheet(table, table->fabric->ports[block->port].node, count);
	block->attribute = kind->attribute;
	block->modifier =
		kind->modifier ? kind->modifier(table, block->port, block->index) : block->index;
}

bool table_prepare_read(struct table *table, struct block *block)
{
	if (table_knows_block(table, block->port, block->index) ||
	    (table->kind->has_block && !table->kind->has_block(table, block->port, block->index)))
		return false;
	address_block(table, block, table->kind->blocks_to_read(table, block->port));
	return true;
}

bool table_prepare_write(struct table *table, struct block *block)
{
	enum wish wish = ask(table, block->port, block->index, block->data);

	if (wish < WISH_DATA ||
	    (wish == WISH_DATA && block_holds(table, block->port, block->index, block->data)))
		return false;
	address_block(table, block, table->kind->blocks(table, block->port));
	block->is_write = true;
	block->digest = digest_of(table, block->data);
	if (table->kind->prepare)
		table->kind->prepare(table, block);
	return true;
}

static bool was_kept(const struct table *table, const struct block *block, const uint8_t *reply)
{
	uint8_t held[BLOCK_SIZE_MAX];

	if (!table->kind->held)
		return digest_of(table, reply) == block->digest;
	memset(held, 0, block_size(table));
	table->kind->held(table, block->port, block->index, held);
	return digest_of(table, held) == block->digest;
}

/* The difference is left alone for as long as both the plan and the device stay as they are. */
static void waive(struct table *table, const struct block *block)
{
	uint8_t wanted[BLOCK_SIZE_MAX], held[BLOCK_SIZE_MAX] = { 0 };

	if (!table_knows_block(table, block->port, block->index) ||
	    ask(table, block->port, block->index, wanted) < WISH_DATA)
		return;
	if (table->kind->held)
		table->kind->held(table, block->port, block->index, held);
	mark(table, block, BLOCK_WAIVED, waiver_of(table, wanted, held));
}

bool table_take_reply(struct table *table, const struct block *block, const uint8_t *reply)
{
	const struct table_kind *kind = table->kind;
	uint8_t wanted[BLOCK_SIZE_MAX];

	/* News may have changed the plan while the Set was on its way. */
	bool outdated = block->is_write && kind->tolerates &&
			(ask(table, block->port, block->index, wanted) < WISH_DATA ||
			 digest_of(table, wanted) != block->digest);

	mark(table, block, BLOCK_CONFIRMED, kind->held ? 0 : block->digest);
	if (kind->record)
		kind->record(table, block, reply);
	if (outdated)
		agenda_want_node(table->ledger->agenda, table->fabric->ports[block->port].node);
	if (!block->is_write || was_kept(table, block, reply))
		return true;
	if (!kind->tolerates || !kind->tolerates(table, block, reply))
		return false;
	if (!outdated)
		waive(table, block);
	return true;
}

bool table_take_failure(struct table *table, const struct block *block, enum step_failure failure)
{
	bool excused = table->kind->failed && table->kind->failed(table, block, failure);

	table_reconsider(table, block->port);
	if (excused && block->is_write && failure == STEP_REFUSED) {
		mark(table, block, BLOCK_CONFIRMED, 0);
		waive(table, block);
	} else {
		mark(table, block, block->is_write ? BLOCK_SENT : BLOCK_UNKNOWN, 0);
	}
	return excused;
}

/* The same blocks as directed SMPs. */

static void fill_step(struct step *step, const struct step_kind *kind, const struct block *block)
{
	step->kind = kind;
	step->modifier = block->modifier;
	step->detail = block->digest;
	step->slow = block->slow;
	if (block->is_write)
		memcpy(step->data, block->data, SMP_DATA_SIZE);
}

static void block_of_step(const struct step *step, struct block *block)
{
	*block = (struct block){ step->port,  step->index,	     step->kind->method == MAD_SET,
				 step->slow,  step->kind->attribute, step->modifier,
				 step->detail };
	memcpy(block->data, step->data, SMP_DATA_SIZE);
}

static bool record_step(void *owner, const struct step *step, const uint8_t *data)
{
	struct block block;

	block_of_step(step, &block);
	return table_take_reply(owner, &block, data);
}

static bool fail_step(void *owner, const struct step *step, enum step_failure failure)
{
	struct block block;

	block_of_step(step, &block);
	return table_take_failure(owner, &block, failure);
}

static bool is_due(const struct table *table, uint32_t port)
{
	return !table_agrees(table, port) &&
	       (!table->kind->is_ready || table->kind->is_ready(table, port));
}

static uint32_t count_reads(void *owner, uint32_t port)
{
	const struct table *table = owner;
	uint32_t count = is_due(table, port) ? table->kind->blocks_to_read(table, port) : 0;

	return table_knows(table, port, count) ? 0 : count;
}

static bool next_read(void *owner, struct step *step)
{
	struct table *table = owner;
	struct block block = { step->port, step->index };

	if (!table_prepare_read(table, &block))
		return false;
	fill_step(step, &table->get, &block);
	return true;
}

uint32_t table_count_writes(void *owner, uint32_t port)
{
	struct table *table = owner;
	uint32_t count = is_due(table, port) ? table->kind->blocks(table, port) : 0;

	if (count)
		shape_sheet(table, table->fabric->ports[port].node, count);
	return count;
}

bool table_next_write(void *owner, struct step *step)
{
	struct table *table = owner;
	struct block block;

	block.port = step->port;
	block.index = step->index;
	block.slow = false;
	if (!table_prepare_write(table, &block))
		return false;
	fill_step(step, &table->set, &block);
	return true;
}

void table_review_node(void *owner, uint32_t node)
{
	struct table *table = owner;
	const struct table_kind *kind = table->kind;

	for (unsigned row = 0; (kind->review || kind->depends_on) && row < row_count(table, node);
	     row++) {
		uint32_t port = port_of(table->fabric, node, row);

		if (!is_due(table, port))
			continue;
		if (kind->review)
			kind->review(table, port);
		if (kind->depends_on && table_holds(table, port)) {
			struct sheet *sheet = shape_sheet(table, node, kind->blocks(table, port));

			sheet->cells[cell_of(table, port, sheet->blocks)] = true;
		}
	}
}

struct source table_reader(struct table *table)
{
	return (struct source){ &table->reader, table };
}

struct source table_writer(struct table *table)
{
	return (struct source){ &table->writer, table };
}

/* Forgetting. */

static void forget_port(struct table *table, uint32_t port, bool gone)
{
	table_truncate(table, port, 0);
	if (table->kind->forget)
		table->kind->forget(table, port, gone);
}

static void forget_vport(struct table *table, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &table->fabric->endpoints[endpoint];
	unsigned count = table->kind->vport_blocks;

	for (unsigned i = 0; i < count; i++)
		mark(table, &(struct block){ end->port, end->vport->index * count + i },
		     BLOCK_UNKNOWN, 0);
	table_reconsider(table, end->port);
}

static void forget_node(struct table *table, uint32_t node, bool gone)
{
	g_clear_pointer(&table->sheets[node], free_sheet);
	for (unsigned row = 0; row < row_count(table, node); row++)
		forget_port(table, port_of(table->fabric, node, row), gone);
}

void table_forget_all(struct table *table)
{
	for (uint32_t node = 0; node < table->fabric->node_count; node++)
		forget_node(table, node, true);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct ledger *ledger = owner;

	for (guint i = 0; i < ledger->tables->len; i++) {
		struct table *table = ledger->tables->pdata[i];

		if (event->kind == EVENT_WRITING_ENDED)
			table_forget_all(table);
		else if (event->kind == EVENT_NODE_ARRIVED || event->kind == EVENT_NODE_LEFT)
			forget_node(table, event->node, true);
		else if (table->kind->lost_on & LOST_WITH_VPORT & BIT(event->kind))
			forget_vport(table, event->endpoint);
		else if (table->kind->lost_on & BIT(event->kind) && event->port == NO_INDEX)
			forget_node(table, event->node, false);
		else if (table->kind->lost_on & BIT(event->kind))
			forget_port(table, event->port, false);
	}
}

void ledger_plan_changed(struct ledger *ledger, unsigned aspects)
{
	for (guint i = 0; i < ledger->tables->len; i++) {
		struct table *table = ledger->tables->pdata[i];

		if (!(table->kind->depends_on & aspects))
			continue;
		table->plan_serial++;
		for (uint32_t node = 0; node < ledger->fabric->node_count; node++)
			for (unsigned row = 0; table->sheets[node] && row < row_count(table, node);
			     row++)
				table_reconsider(table, port_of(ledger->fabric, node, row));
	}
}

struct table *ledger_table(struct ledger *ledger, const struct table_kind *kind)
{
	for (guint i = 0; i < ledger->tables->len; i++)
		if (((struct table *)ledger->tables->pdata[i])->kind == kind)
			return ledger->tables->pdata[i];

	struct table *table = g_new(struct table, 1);

	*table = (struct table){
		kind,
		ledger,
		ledger->fabric,
		g_malloc0(kind->own_size),
		.plan_serial = 1,
		.get = { MAD_GET, kind->attribute, record_step, fail_step },
		.set = { MAD_SET, kind->attribute, record_step, fail_step },
		.reader = { kind->scope, next_read, count_reads },
		.writer = { kind->scope, table_next_write, table_count_writes, table_review_node },
	};
	context_add_column(ledger->context, BY_NODE, &table->sheets, sizeof(gpointer));
	g_ptr_array_add(ledger->tables, table);
	if (kind->init)
		kind->init(table);
	return table;
}

static void free_table(void *item)
{
	struct table *table = item;

	table_forget_all(table);
	g_free(table->own);
	g_free(table);
}

void ledger_init(struct ledger *ledger)
{
	ledger->tables = g_ptr_array_new_with_free_func(free_table);
	context_listen(ledger->context, on_event, ledger);
}

void ledger_clear(struct ledger *ledger)
{
	g_ptr_array_unref(ledger->tables);
}
