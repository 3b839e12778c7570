/* `weft bundle` saves what the daemon knows as one archive, for a report of a fault. */
#include "base/tarball.h"
#include "cli/cli.h"

static void render_bundle(const json_t *result, struct output *out)
{
	g_autofree char *size = g_format_size(member_integer(result, "bytes"));

	output_line(out, "Wrote %s (%s). 'weftd --sim' brings this fabric up from it.",
		    member_text(result, "file"), size);
}

static int run_bundle(const struct cli *cli, const json_t *arguments)
{
	const char *file = argument_text(arguments, "file");
	json_auto_t *wishes =
		json_pack("{sO*}", "hide-names", json_object_get(arguments, "hide-names"));
	json_auto_t *answer = NULL;
	g_autoptr(GError) error = NULL;
	size_t size;

	cli_call(cli, (struct client_request){ .command = "archive", .arguments = wishes }, &answer,
		 &error);
	if (!answer)
		return cli_fail_with(cli, error);

	g_autofree guchar *bytes = g_base64_decode(member_text(answer, "archive"), &size);

	if (!tarball_save(file, bytes, size, &error))
		return cli_fail_with(cli, error);

	json_auto_t *result =
		json_pack("{so sI}", "file", describe_text(file), "bytes", (json_int_t)size);

	cli_print(cli, result, render_bundle);
	return OUTCOME_OK;
}

const struct local_command local_bundle = {
	.about = {
		.name = "bundle",
		.summary = "Save the topology, tables, settings, findings and history as one archive",
		.details = "It holds no M_Key, SM_Key or other secret. 'weftd --sim FILE' simulates it.",
		.example = "bundle fabric.tar.gz --hide-names",
		.arguments = { { "file", ARGUMENT_REQUIRED, "the archive to write" },
			       { "hide-names", ARGUMENT_FLAG, "leave out names of nodes, users and files" } },
	},
	.run = run_bundle,
};
