/* `weft topology`: prints a generated fabric, or a file as Weft understands it. */
#include <stdio.h>

#include "cli/cli.h"
#include "topology/topology.h"

static int run(const struct cli *cli, int argc, char **argv)
{
	if (argc < 2)
		return cli_fail(
			cli, OUTCOME_USAGE,
			"expected a file or a shape; 'weft help topology' lists the shapes");

	g_autofree char *fabric = g_strjoinv(" ", argv + 1);
	g_autoptr(GError) error = NULL;
	struct topology *topology = topology_load(fabric, &error);

	if (!topology)
		return cli_fail(cli, OUTCOME_FAILED, "%s", error->message);

	g_autofree char *text = topology_format(topology);

	if (cli->json) {
		json_auto_t *result = json_pack("{ss}", "ibnetdiscover", text);

		cli_print(cli, result, NULL);
	} else {
		fputs(text, stdout);
	}
	topology_free(topology);
	return OUTCOME_OK;
}

const struct local_command local_topology = {
	.about = { .name = "topology",
		   .summary = "Print a generated fabric in ibnetdiscover's format",
		   .details = topology_shape_help,
		   .example = "topology fattree3 12 --cut 2",
		   .arguments = { { "fabric", ARGUMENT_REST,
				    "a shape and its sizes, or a file" } } },
	.run_words = run,
};
