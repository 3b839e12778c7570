#include "base/rng.h"
#include "plan/pkeys.h"
#include "support/texts.h"

enum { CAPACITY_MAX = 8 };

struct port_tables {
	uint16_t own[CAPACITY_MAX], facing[CAPACITY_MAX];
	unsigned capacity, facing_capacity;
	bool live;
	unsigned left_out, facing_left_out;
};

static void plan(struct port_tables *port, const char *config, const char *partitions)
{
	struct settings *settings =
		settings_from_texts(&(struct settings_texts){ config, partitions }, NULL, NULL);
	g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(uint16_t));
	struct port_tables held = *port;
	struct pkey_set set = { 0 };

	assert_non_null(settings);
	pkeys_granted(settings, 0x10, NODE_ADAPTER, false, &set);
	pkeys_plan(settings->config, &set,
		   &(struct pkey_table){ held.own, held.capacity, held.live }, port->own, left_out);
	port->left_out = left_out->len;
	pkeys_plan_facing(&(struct pkey_table){ port->own, held.capacity },
			  &(struct pkey_table){ held.facing, held.facing_capacity, held.live },
			  port->facing, left_out);
	port->facing_left_out = left_out->len - port->left_out;
	pkey_set_clear(&set);
	settings_unref(settings);
}

static struct port_tables new_port(unsigned capacity, unsigned facing_capacity)
{
	return (struct port_tables){ { 0xffff }, { 0xffff }, capacity, facing_capacity };
}

#define assert_table(table, ...) \
	assert_memory_equal(table, ((uint16_t[CAPACITY_MAX]){ __VA_ARGS__ }), sizeof(table))

#define OPEN "Default=0x7fff: ALL=full;"
#define BOTH "allow_both_pkeys TRUE"

/* The expected tables are those that OpenSM 3.3.23 installs. */
TEST(a_new_table_is_laid_out_as_under_opensm)
{
	static const struct {
		const char *config, *partitions;
		uint16_t own[CAPACITY_MAX], facing[CAPACITY_MAX];
	} cases[] = {
		{ "",
		  OPEN "a=0x200: ALL=full; b=2: ALL; c=0x101: ALL=both;",
		  { 0xffff, 0x8200, 0x8101, 2 },
		  { 0xffff, 0x8200, 0x8101, 2 } },
		{ "",
		  "a=3: ALL; n=5, indx0: ALL=full; z=9: ALL;",
		  { 0x8005, 3, 9, 0x7fff },
		  { 0x8005, 3, 9, 0x7fff } },
		{ BOTH,
		  OPEN "a=2: ALL=both; b=3: ALL=full; b=3: ALL;",
		  { 0xffff, 2, 0x8002, 3 },
		  { 0xffff, 0x8002, 3 } },
		{ BOTH,
		  "a=2, indx0: ALL=both; b=3: ALL;",
		  { 2, 0x8002, 3, 0x7fff },
		  { 0x8002, 3, 0x7fff } },
		{ BOTH,
		  "Default=0x7fff: ALL=both; b=3: ALL;",
		  { 0xffff, 3, 0x7fff },
		  { 0xffff, 3 } },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct port_tables port = new_port(8, 8);

		plan(&port, cases[i].config, cases[i].partitions);
		assert_memory_equal(port.own, cases[i].own, sizeof(port.own));
		assert_memory_equal(port.facing, cases[i].facing, sizeof(port.facing));
	}
}

TEST(a_removed_keys_index_is_reused_last)
{
	struct port_tables port = { { 0xffff, 1, 2, 3 }, { 0xffff, 1, 2, 3 }, 5, 5, true };
	struct port_tables reusing = port;

	plan(&port, "", "b=2: ALL=full; x=7: ALL; y=8: ALL;");
	assert_table(port.own, 0x7fff, 8, 0x8002, 0, 7);
	plan(&reusing, "keep_pkey_indexes FALSE", "b=2: ALL=full; x=7: ALL; y=8: ALL;");
	assert_table(reusing.own, 0x7fff, 7, 0x8002, 8);
}

TEST(index_0_follows_a_live_port_into_an_indx0_partition_and_out)
{
	struct port_tables port = { { 0x7fff, 1, 2 }, { 0 }, 8, 8, true };

	plan(&port, "", "a=1: ALL; b=2, indx0: ALL;");
	assert_table(port.own, 2, 1, 0, 0x7fff);
	plan(&port, "", "a=1: ALL;");
	assert_table(port.own, 0x7fff, 1);
}

TEST(a_port_that_is_granted_nothing_gets_no_key_when_it_comes_up)
{
	struct config *config = config_new();
	uint16_t stale = 0x8005, held[2] = { 0xffff }, table[2];
	struct pkey_set set = { g_array_new(FALSE, FALSE, sizeof(uint16_t)) };

	g_array_append_val(set.keys, stale);
	g_array_set_size(set.keys, 0);
	pkeys_plan(config, &set, &(struct pkey_table){ held, 2, false }, table, NULL);
	assert_int_equal(table[0] | table[1], 0);
	pkey_set_clear(&set);
	config_free(config);
}

TEST(small_tables_keep_the_default_key_and_count_what_is_left_out)
{
	struct port_tables port = new_port(3, 2);

	plan(&port, "", "a=1: ALL; b=2: ALL; c=3: ALL; d=4, indx0: ALL;");
	assert_table(port.own, 4, 1, 0x7fff);
	assert_table(port.facing, 4, 0x7fff);
	assert_int_equal(port.left_out, 2);
	assert_int_equal(port.facing_left_out, 1);
}

enum { RANDOM_PARTITIONS = 6 };

/* Sets `granted` to the membership given in each partition; entry 0 is the default one. */
static char *random_partitions(struct rng *rng, unsigned *granted)
{
	static const char *const members[] = { "", "ALL=limited", "0x10=full", "ALL_CAS=both" };
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i <= RANDOM_PARTITIONS; i++) {
		granted[i] = i ? rng_below(rng, 4) : 1 + rng_below(rng, 3);
		g_string_append_printf(text, "p=%u%s: %s;", i ? i : PKEY_DEFAULT,
				       rng_below(rng, 8) ? "" : ", indx0", members[granted[i]]);
	}
	return g_string_free(text, FALSE);
}

static bool is_granted(const unsigned *granted, uint16_t key, bool allow_both)
{
	unsigned membership = granted[(key & PKEY_DEFAULT) % PKEY_DEFAULT];

	if (membership == MEMBER_BOTH && !allow_both)
		membership = MEMBER_FULL;
	return (key & PKEY_DEFAULT) &&
	       (membership & (key & PKEY_FULL ? MEMBER_FULL : MEMBER_LIMITED));
}

static void check_step(const struct port_tables *before, const struct port_tables *after,
		       const unsigned *granted, bool allow_both)
{
	unsigned wanted = 0, placed = 0, defaults = 0;

	for (unsigned i = 0; i <= RANDOM_PARTITIONS; i++)
		wanted += (granted[i] != 0) + (allow_both && granted[i] == MEMBER_BOTH);
	for (unsigned i = 0; i < after->capacity; i++) {
		/* In a full table, the default key that gave up index 0 takes the last place. */
		bool trades_with_first = before->own[0] != after->own[0] &&
					 (!i || before->own[i] == after->own[0] ||
					  (after->left_out && i == after->capacity - 1));

		if (before->live && is_granted(granted, before->own[i], allow_both) &&
		    !trades_with_first)
			assert_int_equal(after->own[i], before->own[i]);
		assert_true(!after->own[i] || is_granted(granted, after->own[i], allow_both));
		placed += after->own[i] != 0;
		defaults += (after->own[i] & PKEY_DEFAULT) == PKEY_DEFAULT;
	}
	for (unsigned i = 0; i < after->facing_capacity; i++)
		assert_true(!after->facing[i] || is_granted(granted, after->facing[i], allow_both));
	assert_int_equal(placed, MIN(wanted, after->capacity));
	assert_int_equal(placed + after->left_out, wanted);
	assert_true(defaults > 0);
	assert_int_not_equal(after->own[0], 0);
}

TEST(random_reloads_move_no_live_key_but_the_first_and_settle_at_once)
{
	static const char *const configs[] = { "", BOTH, "keep_pkey_indexes FALSE",
					       BOTH "\nkeep_pkey_indexes FALSE" };

	for (unsigned seed = 0; seed < 120; seed++) {
		struct rng rng = { seed };
		struct port_tables port = new_port(1 + rng_below(&rng, 8), 1 + rng_below(&rng, 8));

		for (unsigned step = 0; step < 8; step++) {
			unsigned granted[RANDOM_PARTITIONS + 1];
			g_autofree char *partitions = random_partitions(&rng, granted);
			struct port_tables before = port;

			plan(&port, configs[seed % 4], partitions);
			check_step(&before, &port, granted, seed % 2);
			before = port;
			port.live |= rng_below(&rng, 2);
			plan(&port, configs[seed % 4], partitions);
			assert_memory_equal(port.own, before.own, sizeof(port.own));
			assert_memory_equal(port.facing, before.facing, sizeof(port.facing));
			port.live = rng_below(&rng, 4);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_table_is_laid_out_as_under_opensm),
		cmocka_unit_test(a_removed_keys_index_is_reused_last),
		cmocka_unit_test(index_0_follows_a_live_port_into_an_indx0_partition_and_out),
		cmocka_unit_test(a_port_that_is_granted_nothing_gets_no_key_when_it_comes_up),
		cmocka_unit_test(small_tables_keep_the_default_key_and_count_what_is_left_out),
		cmocka_unit_test(random_reloads_move_no_live_key_but_the_first_and_settle_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
