/* Prefix routes, the node name map and the stored policy. */
#include "fuzz/fuzz.h"
#include "settings/stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct policy_source source = { { "p", "q", "r", "n" }, { "", "", text, text } };
	struct policy_source stored = { 0 };
	g_autofree char *written = stored_policy_format(&source);

	policy_free(policy_parse(&source, notices, NULL));
	stored_policy_parse(text, &stored, NULL);
	policy_source_clear(&stored);

	INVARIANT(stored_policy_parse(written, &stored, NULL));
	INVARIANT(strcmp(stored.texts[POLICY_PREFIX_ROUTES], text) == 0);
	policy_source_clear(&stored);
	return 0;
}
