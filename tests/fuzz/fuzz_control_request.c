/* A line from a client, read both as a request on the socket and as words on the console. */
#include "fuzz.h"
#include "rpc/protocol.h"
#include "rpc/table.h"

static void read_as_request(const char *line, size_t length)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) answer = g_string_new(NULL);
	json_auto_t *arguments = NULL;
	const struct command *command = protocol_read_request(line, length, &arguments, &error);

	if (command && command_check(command, arguments, &error))
		return;
	/* Whatever the error quotes, it goes back as one line that a client can read. */
	protocol_write_error(answer, error);

	json_auto_t *message = protocol_read(answer->str, answer->len, NULL);

	INVARIANT(*member_text(message, "error"));
	INVARIANT(strchr(answer->str, '\n') == answer->str + answer->len - 1);
}

static void read_as_words(const char *line)
{
	g_auto(GStrv) words = NULL;

	if (g_shell_parse_argv(line, NULL, &words, NULL) && command_find(words[0]))
		json_decref(command_parse(command_find(words[0]), words + 1, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *line = fuzz_text(data, size);

	read_as_request((const char *)data, size);
	read_as_words(line);
	return 0;
}
