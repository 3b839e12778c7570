/* Topology files of every format, and commands for the simulator on lines that start with "!". */
#include "fuzz/fuzz.h"

#include "sim/sim.h"

static void run_commands(const struct topology *topology, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n!", 8);
	struct sim *sim = sim_new(topology);

	for (char **line = lines + 1; *line; line++)
		g_free(sim_command(sim, *line, NULL));
	sim_free(sim);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	struct topology *topology = topology_parse("fuzz", text, NULL);

	if (!topology)
		return 0;

	g_autofree char *written = topology_format(topology);

	topology_free(topology_parse("written", written, NULL));
	run_commands(topology, text);
	topology_free(topology);
	return 0;
}
