#include "rpc/protocol.h"

#include "rpc/table.h"

static int append_chunk(const char *chunk, size_t length, void *out)
{
	g_string_append_len(out, chunk, (gssize)length);
	return 0;
}

/* Takes over the message. */
static void write_message(GString *out, json_t *message)
{
	INVARIANT(message);
	json_dump_callback(message, append_chunk, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	g_string_append_c(out, '\n');
	json_decref(message);
}

void protocol_write_request(GString *out, const char *command, const json_t *arguments)
{
	write_message(out, json_pack("{si ss sO*}", "protocol", PROTOCOL_VERSION, "command",
				     command, "arguments", arguments));
}

void protocol_write_item(GString *out, const json_t *item)
{
	write_message(out, json_pack("{si sO}", "protocol", PROTOCOL_VERSION, "item", item));
}

void protocol_write_result(GString *out, enum outcome outcome, const json_t *result)
{
	write_message(out, json_pack("{si si sO}", "protocol", PROTOCOL_VERSION, "status", outcome,
				     "result", result));
}

json_t *describe_error(const GError *error)
{
	return json_pack("{so ss}", "error", describe_text(error->message), "code",
			 error_code_name(error_code_of(error)));
}

void protocol_write_error(GString *out, const GError *error)
{
	json_t *message = json_pack("{si si}", "protocol", PROTOCOL_VERSION, "status",
				    outcome_of(error_code_of(error)));

	json_object_update_new(message, describe_error(error));
	write_message(out, message);
}

json_t *protocol_read(const char *line, size_t length, GError **error)
{
	json_error_t problem;
	json_auto_t *message = json_loadb(line, length, JSON_REJECT_DUPLICATES, &problem);

	if (!message)
		error_set_code(error, ERROR_USAGE, "the message is not JSON: %s", problem.text);
	else if (member_integer(message, "protocol") != PROTOCOL_VERSION)
		error_set_code(
			error, ERROR_USAGE,
			"the message lacks \"protocol\": %d; weft and weftd may differ in version",
			PROTOCOL_VERSION);
	else
		return json_incref(message);
	return NULL;
}

const struct command *protocol_read_request(const char *line, size_t length, json_t **arguments,
					    GError **error)
{
	json_auto_t *request = protocol_read(line, length, error);

	if (!request)
		return NULL;

	const struct command *command = command_find(member_text(request, "command"));
	json_t *given = json_object_get(request, "arguments");

	if (command)
		*arguments = given ? json_incref(given) : json_object();
	else
		error_set_code(error, ERROR_USAGE, "weftd %s has no command '%s'", WEFT_VERSION,
			       member_text(request, "command"));
	return command;
}

enum outcome protocol_read_answer(const json_t *answer, json_t **result, GError **error)
{
	int64_t status = member_integer(answer, "status");
	/* A daemon of release 0.1 sends no code, and a later one may send a new one. */
	enum error_code code = status == OUTCOME_USAGE ? ERROR_USAGE : ERROR_FAILED;

	*result = json_incref(json_object_get(answer, "result"));
	if (*result)
		return status == OUTCOME_OK ? OUTCOME_OK : OUTCOME_FAILED;
	for (enum error_code known = 0; known < ERROR_CODES; known++)
		if (strcmp(error_code_name(known), member_text(answer, "code")) == 0)
			code = known;
	error_set_code(error, code, "%s", member_text(answer, "error"));
	return outcome_of(code);
}

char *protocol_socket_folder(bool of_root)
{
	return g_build_filename(of_root ? "/run" : g_get_user_runtime_dir(), "weft", NULL);
}
