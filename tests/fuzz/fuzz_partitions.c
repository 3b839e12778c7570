/* partitions.conf: whatever is accepted must give every port the default key, and settle. */
#include "fuzz/fuzz.h"
#include "plan/pkeys.h"

enum { CAPACITY = 4 };

static void check_port(const struct settings *settings, enum node_type type, bool is_sm)
{
	uint16_t first[CAPACITY], second[CAPACITY];
	struct pkey_set set = { 0 };
	bool has_default = false;

	pkeys_granted(settings, 1, type, is_sm, &set);
	pkeys_plan(settings->config, &set, &(struct pkey_table){ NULL, CAPACITY }, first, NULL);
	pkeys_plan(settings->config, &set, &(struct pkey_table){ first, CAPACITY }, second, NULL);
	INVARIANT(memcmp(first, second, sizeof(first)) == 0);
	for (unsigned i = 0; i < CAPACITY; i++)
		has_default |= (first[i] | (is_sm ? 0 : PKEY_FULL)) == (PKEY_DEFAULT | PKEY_FULL);
	INVARIANT(has_default);
	pkey_set_clear(&set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct settings_texts texts = { size % 2 ? "allow_both_pkeys TRUE\nqos TRUE" : "", text };
	struct settings *settings = settings_from_texts(&texts, notices, &error);

	if (!settings) {
		INVARIANT(g_str_has_prefix(error->message, "partitions.conf:"));
		return 0;
	}

	/* The guard against emptied files must agree with the parser on what is empty. */
	INVARIANT(policy_text_has_rules(text) == (settings->policy->partitions->rule_count > 0));
	check_port(settings, NODE_ADAPTER, true);
	check_port(settings, NODE_SWITCH, false);
	settings_unref(settings);
	return 0;
}
