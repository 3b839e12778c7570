/* Entries of the tenants' document, a line each: whatever is read must be whole and in range. */
#include "config/words.h"
#include "fuzz/fuzz.h"
#include "state/tenant_store.h"

static bool is_key(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!g_ascii_isgraph(*at))
			return false;
	return *word && strlen(word) < DOCUMENT_KEY_MAX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, MIN(size, DOCUMENT_VALUE_MAX));
	struct documents *documents = documents_new(1);
	unsigned unreadable, members = 0;
	AUTO_LINES lines;

	lines_init(&lines, "input", text);
	for (char *rest; (rest = lines_next(&lines));) {
		const char *key = words_take(&rest);

		if (is_key(key))
			documents_put(documents, TENANTS_DOCUMENT, key, rest);
	}

	struct tenants *tenants = tenant_store_read(documents, &unreadable);

	for (const struct tenant *tenant = tenants_next(tenants, 0); tenant;
	     tenant = tenants_next(tenants, tenant->pkey)) {
		INVARIANT(tenant->pkey < PKEY_DEFAULT && *tenant->options.name);
		for (const struct tenant_member *member =
			     tenants_next_member(tenants, tenant->pkey, 0);
		     member; member = tenants_next_member(tenants, tenant->pkey, member->guid))
			members++;
	}
	INVARIANT(members == tenants_member_count(tenants));
	tenants_free(tenants);
	documents_free(documents);
	return 0;
}
