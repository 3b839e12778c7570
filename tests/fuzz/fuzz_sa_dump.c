/* Whatever opensm-sa.dump can be read must come back the same from what Weft writes of it. */
#include "fuzz.h"
#include "sa/registrations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	struct registrations *first = registrations_parse("dump", text, NULL);

	if (!first)
		return 0;

	g_autofree char *written = registrations_format(first);
	struct registrations *second = registrations_parse("dump", written, NULL);

	INVARIANT(second);

	g_autofree char *rewritten = registrations_format(second);

	INVARIANT(strcmp(written, rewritten) == 0);
	registrations_free(first);
	registrations_free(second);
	return 0;
}
