/*
 * The ledger records what is installed: for each table, port and block, whether the block is
 * unknown, was sent with an unknown outcome, or is confirmed. A kind of table is one descriptor,
 * and the ledger does the rest. It writes the blocks that differ from the plan, compares every
 * reply with what was sent, and is the only code that forgets. The core's thread only.
 */
#pragma once

#include "apply/takedown.h"
#include "plan/plan.h"
#include "plan/published.h"

struct sa;
struct table;
struct vports;

/* That of an SMP, or the larger one of congestion control. */
enum { BLOCK_SIZE_MAX = 192 };

/* One block on its way to a device. */
struct block {
	uint32_t port, index;
	bool is_write, slow;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t digest; /* of what it should hold */
	uint8_t data[BLOCK_SIZE_MAX];
};

enum wish {
	WISH_NOTHING, /* whatever the block holds will do */
	WISH_LATER,   /* it cannot be planned yet */
	WISH_DATA,    /* it should hold the data */
	WISH_WRITE,   /* the same, and it is to be written even if it does */
};

#define LOST_WITH_PORT (BIT(EVENT_PORT_RESET) | BIT(EVENT_FOREIGN_WRITER))
#define LOST_WITH_VPORT                                                                \
	(BIT(EVENT_VPORT_ARRIVED) | BIT(EVENT_VPORT_RESET) | BIT(EVENT_VPORT_UNSURE) | \
	 BIT(EVENT_VPORT_LEAVING))
#define LOST_WITH_SWITCH (BIT(EVENT_SWITCH_RESET) | BIT(EVENT_FOREIGN_WRITER))

/* Only `attribute`, `scope`, `lost_on`, `blocks` and `want` are required. */
struct table_kind {
	uint8_t mgmt_class; /* 0 for directed SMPs */
	uint16_t attribute;
	enum source_scope scope; /* EACH_PORT or EACH_SWITCH */
	uint64_t lost_on;	 /* a bit for each event after which the table is unknown */

	/*
	 * The plan's aspects that `want` depends on. If any are given, a port that agrees with the
	 * plan is not looked at again until one of them changes or the table is lost.
	 */
	unsigned depends_on;
	/* For a table of virtual ports: each has this many blocks, in the order of their indices.
	 */
	unsigned vport_blocks;
	bool extends;  /* a larger count of blocks adds some; else it makes the table unknown */
	bool observed; /* discovery reads it, so `held` is true even before any write */

	/* Whether the port can be worked on now. */
	bool (*is_ready)(const struct table *table, uint32_t port);
	uint32_t (*blocks)(const struct table *table, uint32_t port);
	/* How many blocks, from the first, are read before any is written. */
	uint32_t (*blocks_to_read)(const struct table *table, uint32_t port);
	/* For a table with gaps: whether there is a block to read at this index. */
	bool (*has_block)(const struct table *table, uint32_t port, uint32_t index);
	uint32_t (*modifier)(const struct table *table, uint32_t port, uint32_t index);

	/* Fills in what a block should hold, which starts as all zeros. */
	enum wish (*want)(const struct table *table, uint32_t port, uint32_t index, uint8_t *data);
	/* Has the last word on a Set, if it is more than the wanted data. */
	void (*prepare)(struct table *table, struct block *block);

	/*
	 * A table may bring its own storage. `record` puts a reply there and `held` gives a block
	 * in the form of `want`. Without storage the ledger keeps a digest of each block.
	 */
	void (*record)(struct table *table, const struct block *block, const uint8_t *reply);
	void (*held)(const struct table *table, uint32_t port, uint32_t index, uint8_t *data);
	/* Clears the storage. `gone` says that the node has left, or that we are no longer master.
	 */
	void (*forget)(struct table *table, uint32_t port, bool gone);

	/* The reply shows something else than was sent. True if that is to be left as it is. */
	bool (*tolerates)(struct table *table, const struct block *block, const uint8_t *reply);
	/* Hears of a failure before the block is marked. True if the node is not to be blamed. */
	bool (*failed)(struct table *table, const struct block *block, enum step_failure failure);
	/* The port has been visited for writing, and all answers are in. */
	void (*review)(struct table *table, uint32_t port);

	size_t own_size;
	void (*init)(struct table *table);
};

/* With what a descriptor may look at, and whom it may tell. */
struct ledger {
	struct context *context;
	struct fabric *fabric;
	const struct plan *plan;
	struct published *published;
	struct survey *survey;
	struct reads *reads;
	struct agenda *agenda;
	struct takedown *takedown;
	struct sa *sa;
	struct vports *vports;
	GPtrArray *tables;
};

struct table {
	const struct table_kind *kind;
	struct ledger *ledger;
	struct fabric *fabric;
	void *own; /* the descriptor's, of own_size bytes */

	uint64_t
		plan_serial; /* it rises, from 1, with each change of the plan that it depends on */
	struct sheet **sheets; /* by node; NULL while nothing is known */
	struct step_kind get, set;
	struct source_kind reader, writer;
};

/* Call with every other member filled in. */
void ledger_init(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

/* The ledger's table of this kind, which is made on first use. */
struct table *ledger_table(struct ledger *ledger, const struct table_kind *kind);

void ledger_plan_changed(struct ledger *ledger, unsigned aspects);

/* For a walker: the source that reads the unknown blocks, and the one that writes. */
struct source table_reader(struct table *table);
struct source table_writer(struct table *table);

/* The parts of the writer, for a source that writes only at times. Their owner is the table. */
uint32_t table_count_writes(void *owner, uint32_t port);
bool table_next_write(void *owner, struct step *step);
void table_review_node(void *owner, uint32_t node);

/* For a table that does not travel as SMPs. `block` starts with only its port and index. */
bool table_prepare_read(struct table *table, struct block *block);
bool table_prepare_write(struct table *table, struct block *block);
bool table_take_reply(struct table *table, const struct block *block, const uint8_t *reply);
bool table_take_failure(struct table *table, const struct block *block, enum step_failure failure);

/* Whether the contents of one block, or of the first `count`, are known. */
bool table_knows_block(const struct table *table, uint32_t port, uint32_t index);
bool table_knows(const struct table *table, uint32_t port, uint32_t count);

/* Whether every block is as planned. The second gives the answer of the last review, at no cost. */
bool table_holds(const struct table *table, uint32_t port);
bool table_agrees(const struct table *table, uint32_t port);

/* What the port should hold may have changed, so it is to be looked at again. */
void table_reconsider(struct table *table, uint32_t port);

/* Nothing that was written counts any more, on any node. */
void table_forget_all(struct table *table);

/* The storage no longer has the blocks from this one on. */
void table_truncate(struct table *table, uint32_t port, uint32_t count);

static inline const struct config *table_config(const struct table *table)
{
	return table->ledger->plan->settings->config;
}

static inline bool table_tolerates_anything(G_GNUC_UNUSED struct table *table,
					    G_GNUC_UNUSED const struct block *block,
					    G_GNUC_UNUSED const uint8_t *reply)
{
	return true;
}
