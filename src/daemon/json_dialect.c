/* The control socket's side of control/protocol.h. */
#include "control/protocol.h"
#include "daemon/server.h"

static void write_item(GString *out, G_GNUC_UNUSED const struct command *command,
		       const json_t *item)
{
	protocol_write_item(out, item);
}

static void write_answer(GString *out, G_GNUC_UNUSED const struct command *command,
			 enum outcome outcome, const json_t *result, const char *error)
{
	protocol_write_answer(out, outcome, result, error);
}

static const struct command *read_request(struct client *client, const char *line, size_t length,
					  json_t **arguments)
{
	g_autoptr(GError) error = NULL;
	const struct command *command = protocol_read_request(line, length, arguments, &error);

	if (!command)
		protocol_write_answer(client->caller.output, OUTCOME_USAGE, NULL, error->message);
	return command;
}

const struct dialect json_dialect = { read_request, write_item, write_answer };
