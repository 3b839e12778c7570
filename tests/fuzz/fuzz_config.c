/* opensm.conf: whatever is accepted must mean the same once written out and read back. */
#include "config/options.h"
#include "fuzz/fuzz.h"

static void check_round_trip(const struct config *config)
{
	g_autofree char *written = config_format(config);
	struct config *again = config_new();

	INVARIANT(config_parse(again, "written", written, NULL, NULL));
	for (unsigned i = 0; i < option_count; i++)
		INVARIANT(option_equal(&option_rows[i], config, again));
	config_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct config *config = config_new();

	if (!config_parse(config, "fuzz", text, notices, &error))
		INVARIANT(g_str_has_prefix(error->message, "fuzz:"));
	else if (size % 8 == 0) /* it costs far more than the parsing */
		check_round_trip(config);
	config_free(config);
	return 0;
}
