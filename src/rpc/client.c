#include "rpc/client.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "rpc/protocol.h"
#include "rpc/unix_socket.h"

/* Adds the sockets in a folder, but for those that a killed daemon left behind. */
static void add_live_sockets(GPtrArray *paths, bool of_root, const char *only_name)
{
	g_autofree char *folder = protocol_socket_folder(of_root);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (only_name ? strcmp(name, only_name) != 0 : !g_str_has_suffix(name, ".sock"))
			continue;

		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (unix_socket_in_use(path))
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *find_socket(const char *chosen, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = NULL;
	uint64_t guid;

	if (!chosen)
		chosen = g_getenv("WEFT_SOCKET");
	if (chosen && text_to_number(chosen, UINT64_MAX, &guid))
		name = g_strdup_printf(GUID_FORMAT ".sock", guid);
	else if (chosen && *chosen)
		return g_strdup(chosen);

	add_live_sockets(paths, true, name);
	if (geteuid() != 0)
		add_live_sockets(paths, false, name);
	if (paths->len == 1)
		return g_strdup(paths->pdata[0]);
	if (paths->len == 0) {
		error_set_code(
			error, ERROR_UNREACHABLE,
			"no weftd is running%s; start one, or give its socket in WEFT_SOCKET",
			name ? " on that port" : "");
		return NULL;
	}
	g_ptr_array_sort(paths, compare_paths);
	g_ptr_array_add(paths, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)paths->pdata);

	error_set_code(error, ERROR_UNREACHABLE,
		       "several daemons are running; choose one with --socket: %s", list);
	return NULL;
}

/* Reads until `input` holds a whole line, and returns that line's length with its end; else 0. */
static size_t read_line(int fd, GString *input, GError **error)
{
	char chunk[65536];

	for (size_t searched = 0;;) {
		const char *end = memchr(input->str + searched, '\n', input->len - searched);

		if (end)
			return end - input->str + 1;
		if (input->len > PROTOCOL_ANSWER_MAX)
			return error_set_code(error, ERROR_UNREACHABLE,
					      "the answer is above %d bytes", PROTOCOL_ANSWER_MAX);
		searched = input->len;

		ssize_t count = TEMP_FAILURE_RETRY(recv(fd, chunk, sizeof(chunk), 0));

		if (count < 0 && errno == EAGAIN)
			return error_set_code(error, ERROR_UNREACHABLE,
					      "weftd did not answer in time");
		if (count <= 0)
			return error_set_code(error, ERROR_UNREACHABLE,
					      "weftd closed the connection before it answered");
		g_string_append_len(input, chunk, count);
	}
}

static enum outcome converse(int fd, const struct client_request *request, json_t **result,
			     GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct timeval timeout = { .tv_sec = request->timeout_s };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	protocol_write_request(text, request->command, request->arguments);
	/* If this fails the daemon has hung up, and its reason is there to be read. */
	send(fd, text->str, text->len, MSG_NOSIGNAL);
	g_string_truncate(text, 0);

	for (size_t length; (length = read_line(fd, text, error));) {
		json_auto_t *message = protocol_read(text->str, length, error);
		const json_t *item = json_object_get(message, "item");

		if (!message && error)
			(*error)->code = ERROR_UNREACHABLE;
		if (!message)
			break;
		if (!item)
			return protocol_read_answer(message, result, error);
		if (request->on_item && !request->on_item(item, request->context)) {
			*result = json_null();
			return OUTCOME_OK;
		}
		g_string_erase(text, 0, (gssize)length);
	}
	return OUTCOME_UNREACHABLE;
}

enum outcome client_call(const struct client_request *request, json_t **result, GError **error)
{
	g_autofree char *path = find_socket(request->socket, error);

	*result = NULL;
	if (!path)
		return OUTCOME_UNREACHABLE;

	int fd = unix_socket_connect(path);

	if (fd < 0) {
		error_set_code(error, ERROR_UNREACHABLE, "cannot reach weftd at %s: %s; %s", path,
			       g_strerror(-fd),
			       fd == -EACCES ? "run as root, or join the group 'weft'"
					     : "is it running?");
		return OUTCOME_UNREACHABLE;
	}

	enum outcome outcome = converse(fd, request, result, error);

	close(fd);
	return outcome;
}
