/* This is the daemon's side of rpc/protocol.h, for the control socket. */
#include "commands/handlers.h"
#include "daemon/dialect.h"
#include "rpc/protocol.h"

static void write_item(GString *out, G_GNUC_UNUSED const struct command *command,
		       const json_t *item)
{
	protocol_write_item(out, item);
}

static void write_answer(GString *out, G_GNUC_UNUSED const struct command *command,
			 enum outcome outcome, const json_t *result, const GError *error)
{
	if (error)
		protocol_write_error(out, error);
	else
		protocol_write_result(out, outcome, result);
}

static struct invocation read_request(struct client *client, const char *line, size_t length)
{
	g_autoptr(GError) error = NULL;
	struct invocation request = { 0 };

	request.command = protocol_read_request(line, length, &request.arguments, &error);
	if (request.command)
		request.handle = handler_of(request.command);
	else
		protocol_write_error(client->caller.output, error);
	return request;
}

const struct dialect json_dialect = { read_request, write_item, write_answer };
