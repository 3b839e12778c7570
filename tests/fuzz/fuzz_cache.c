/* The cache files: whatever is kept of a text must be written in a form that reads back whole. */
#include "fuzz/fuzz.h"
#include "state/drain_list.h"
#include "state/inherited_pkeys.h"
#include "state/keyring.h"

/* Defines a function that parses a text and writes it out again; NULL if it is refused. */
#define REWRITER(kind, ...)                                                             \
	static char *rewrite_##kind(const char *text, G_GNUC_UNUSED GPtrArray *notices) \
	{                                                                               \
		struct kind *parsed = kind##_parse(text, __VA_ARGS__);                  \
		char *written = parsed ? kind##_format(parsed) : NULL;                  \
                                                                                        \
		kind##_free(parsed);                                                    \
		return written;                                                         \
	}

REWRITER(guid2lid, notices)
REWRITER(guid2mkey, notices)
REWRITER(neighbors, notices)
REWRITER(keyring, notices, NULL)
REWRITER(drain_list, notices, NULL)
REWRITER(inherited_pkeys, NULL)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *(*const rewriters[])(const char *, GPtrArray *) = {
		rewrite_guid2lid, rewrite_guid2mkey,  rewrite_neighbors,
		rewrite_keyring,  rewrite_drain_list, rewrite_inherited_pkeys,
	};
	g_autofree char *text = fuzz_text(data, size);

	for (unsigned i = 0; i < G_N_ELEMENTS(rewriters); i++) {
		g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
		g_autofree char *once = rewriters[i](text, NULL);
		g_autofree char *twice = once ? rewriters[i](once, notices) : NULL;

		INVARIANT(g_strcmp0(once, twice) == 0 && !notices->len);
	}
	return 0;
}
