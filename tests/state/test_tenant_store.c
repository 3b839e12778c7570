/* Tenants in their document: what is stored reads back, merges, and never meets the file's keys. */
#include "base/rng.h"
#include "base/text.h"
#include "plan/pkeys.h"
#include "state/tenant_store.h"
#include "support/texts.h"

struct copy {
	struct documents *documents;
	struct tenants *tenants;
};

static struct copy copy_new(uint64_t run)
{
	return (struct copy){ documents_new(run), tenants_new() };
}

static void copy_clear(struct copy *copy)
{
	documents_free(copy->documents);
	tenants_free(copy->tenants);
}

static void change(struct copy *copy, enum tenant_action action, uint16_t pkey,
		   struct tenant_member member)
{
	struct tenant_change wanted = { action, pkey, .members = &member,
					.member_count = member.guid != 0 };
	struct tenant_effect effect;

	tenant_store_apply(copy->tenants, copy->documents, &wanted, &effect);
	tenant_effect_clear(&effect);
}

static void merge(struct copy *into, const struct copy *from)
{
	g_autoptr(GString) text = g_string_new(NULL);
	AUTO_LINES lines;
	unsigned unreadable;

	documents_write_batch(from->documents, 0, 0, text);
	lines_init(&lines, "batch", text->str);
	assert_int_equal(documents_merge_batch(into->documents, &lines,
					       documents_run(from->documents), NULL),
			 BATCH_MERGED);
	tenants_free(into->tenants);
	into->tenants = tenant_store_read(into->documents, &unreadable);
	assert_int_equal(unreadable, 0);
}

enum { KEYS = 3, GUIDS = 5 };

/* Of the model: 0 for no member, else 1 for full and 2 for limited. */
static void assert_members(const struct tenants *tenants, uint8_t model[KEYS + 1][GUIDS + 1])
{
	for (unsigned pkey = 1; pkey <= KEYS; pkey++) {
		for (unsigned guid = 1; guid <= GUIDS; guid++) {
			const struct tenant_member *member =
				tenants_find_member(tenants, pkey, guid);

			assert_int_equal(member ? 1 + member->limited : 0, model[pkey][guid]);
		}
	}
}

TEST(random_changes_read_back_and_leave_earlier_copies_alone)
{
	struct copy master = copy_new(1), standby = copy_new(2);
	uint8_t model[KEYS + 1][GUIDS + 1] = { 0 }, before[KEYS + 1][GUIDS + 1];
	struct rng rng = { 1 };

	for (unsigned step = 0; step < 1000; step++) {
		enum tenant_action action = rng_below(&rng, 2) ? TENANT_ADD : rng_below(&rng, 4);
		unsigned pkey = 1 + rng_below(&rng, KEYS), guid = 1 + rng_below(&rng, GUIDS);
		bool limited = rng_below(&rng, 2);
		struct tenants *earlier = tenants_copy(master.tenants);

		memcpy(before, model, sizeof(model));
		if (action == TENANT_REPLACE || action == TENANT_DELETE)
			memset(model[pkey], 0, sizeof(model[pkey]));
		model[pkey][guid] = action <= TENANT_REPLACE ? 1 + limited : 0;
		change(&master, action, pkey, (struct tenant_member){ guid, .limited = limited });
		merge(&standby, &master);
		assert_members(master.tenants, model);
		assert_members(standby.tenants, model);
		assert_members(earlier, before);
		tenants_free(earlier);
	}
	copy_clear(&master);
	copy_clear(&standby);
}

TEST(deleting_a_tenant_ends_members_that_only_the_other_side_of_a_split_knew)
{
	struct copy left = copy_new(1), right = copy_new(2);

	documents_set_time(left.documents, 1000);
	change(&left, TENANT_ADD, 1, (struct tenant_member){ 0x10 });
	change(&left, TENANT_ADD, 2, (struct tenant_member){ 0x10 });
	documents_set_time(right.documents, 2000);
	change(&right, TENANT_DELETE, 1, (struct tenant_member){ 0 });
	change(&right, TENANT_ADD, 1, (struct tenant_member){ 0x20 });
	merge(&left, &right);
	assert_null(tenants_find_member(left.tenants, 1, 0x10));
	assert_non_null(tenants_find_member(left.tenants, 1, 0x20));
	assert_non_null(tenants_find_member(left.tenants, 2, 0x10));
	copy_clear(&left);
	copy_clear(&right);
}

static struct settings *settings_of(const char *partitions)
{
	return settings_from_texts(&(struct settings_texts){ .partitions = partitions }, NULL,
				   NULL);
}

TEST(a_key_of_both_the_file_and_the_store_is_refused_and_grants_nothing)
{
	struct settings *files = settings_of("Default=0x7fff: ALL;\nblue=5: 0x20=full;");
	struct copy copy = copy_new(1);
	g_autoptr(GError) at_change = NULL;
	g_autoptr(GError) at_reload = NULL;
	struct pkey_set set = { 0 };

	assert_false(tenant_store_check(copy.tenants, files->policy,
					&(struct tenant_change){ TENANT_ADD, 5 }, &at_change));
	assert_contains(at_change->message, "weft-documents");
	assert_contains(at_change->message, "partitions.conf:2");
	change(&copy, TENANT_ADD, 5, (struct tenant_member){ 0x10 });
	change(&copy, TENANT_ADD, 9, (struct tenant_member){ 0x10, .index0 = true });
	change(&copy, TENANT_ADD, 6, (struct tenant_member){ 0x10, .index0 = true });
	assert_false(tenant_store_check_policy(copy.tenants, files->policy, &at_reload));
	assert_contains(at_reload->message, "weft-documents");
	assert_contains(at_reload->message, "partitions.conf:2");

	struct settings *merged = settings_with_tenants(files, copy.tenants);

	settings_unref(files);
	pkeys_granted(merged, 0x10, NODE_ADAPTER, false, &set);
	assert_int_equal(set.keys->len, 3);
	assert_memory_equal(set.keys->data, ((uint16_t[]){ 0x8006, 0x8009, 0x7fff }), 6);
	pkey_set_clear(&set);
	settings_unref(merged);
	copy_clear(&copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_read_back_and_leave_earlier_copies_alone),
		cmocka_unit_test(
			deleting_a_tenant_ends_members_that_only_the_other_side_of_a_split_knew),
		cmocka_unit_test(
			a_key_of_both_the_file_and_the_store_is_refused_and_grants_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
