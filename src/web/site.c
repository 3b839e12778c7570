#include "web/site.h"

#include "rpc/protocol.h"
#include "rpc/table.h"
#include "web/ask.h"
#include "web/assets.h"
#include "web/gzip.h"
#include "web/metrics.h"

enum { METRICS_BLOCK_BYTES = 64 << 10 };

/* All that the web may ask of the daemon, with the arguments it may pass. None changes anything. */
static const struct query {
	const char *command;
	const char *arguments[8];
} queries[] = {
	{ "status", { "all" } },
	{ "map", { NULL } },
	{ "nodes", { "node" } },
	{ "events", { "after", "last", "since", "until", "node", "kind" } },
	{ "why", { "node" } },
	{ "counters", { "node", "since", "until" } },
	{ "cables", { "node" } },
	{ "machines", { "node", "problems" } },
	{ "partitions", { "node", "members" } },
	{ "jobs", { "name" } },
	{ "diagnose", { "hosts", "tenant", "since", "routes" } },
	{ "path", { "from", "to", "pkey" } },
};

static const struct {
	const char *suffix, *type;
} media_types[] = {
	{ ".html", "text/html; charset=utf-8" },
	{ ".css", "text/css; charset=utf-8" },
	{ ".js", "text/javascript; charset=utf-8" },
	{ ".svg", "image/svg+xml" },
};

/* Takes over the response. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       struct MHD_Response *response)
{
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", type);
	MHD_add_response_header(response, "Cache-Control", "no-cache");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Content-Security-Policy",
				"default-src 'self'; base-uri 'none'; form-action 'none'");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, "Allow", "GET, HEAD");

	enum MHD_Result queued = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return queued;
}

static enum MHD_Result respond_json(struct MHD_Connection *connection, unsigned status,
				    const json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

	if (!text)
		return MHD_NO;
	return respond(connection, status, "application/json",
		       MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result respond_error(struct MHD_Connection *connection, unsigned status,
				     const GError *error)
{
	json_auto_t *body = describe_error(error);

	return respond_json(connection, status, body);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
			      const char *reason)
{
	enum error_code code = status == MHD_HTTP_FORBIDDEN ? ERROR_DENIED : ERROR_USAGE;
	g_autoptr(GError) error = NULL;

	error_set_code(&error, status == MHD_HTTP_NOT_FOUND ? ERROR_NOT_FOUND : code, "%s", reason);
	return respond_error(connection, status, error);
}

/* A flag is set by any value but 0. NULL if a text is not UTF-8. */
static json_t *read_argument(const struct command *command, const char *name, const char *value)
{
	for (const struct argument *slot = NULL; (slot = command_next_argument(command, slot));)
		if (slot->kind == ARGUMENT_FLAG && strcmp(slot->name, name) == 0)
			return json_boolean(strcmp(value, "0") != 0);
	return json_string(value);
}

static enum MHD_Result answer_query(const struct site *site, struct MHD_Connection *connection,
				    const struct query *query)
{
	json_auto_t *arguments = json_object(), *result = NULL;
	g_autoptr(GError) error = NULL;

	for (const char *const *name = query->arguments; *name; name++) {
		const char *value =
			MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, *name);

		if (value && json_object_set_new(arguments, *name,
						 read_argument(command_find(query->command), *name,
							       value)) != 0)
			return refuse(connection, MHD_HTTP_BAD_REQUEST,
				      "an argument is not UTF-8 text");
	}

	enum outcome outcome = ask_daemon(site->socket, query->command, arguments, &result, &error);

	if (result)
		return respond_json(connection, MHD_HTTP_OK, result);
	if (outcome == OUTCOME_UNREACHABLE)
		return respond_error(connection, MHD_HTTP_SERVICE_UNAVAILABLE, error);
	return respond_error(connection,
			     outcome == OUTCOME_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_NOT_FOUND,
			     error);
}

struct scrape {
	struct metrics *metrics;
	struct gzip *gzip; /* or NULL */
};

static size_t read_plain(void *metrics, char *buffer, size_t room)
{
	return metrics_read(metrics, buffer, room);
}

static ssize_t read_scrape(void *context, G_GNUC_UNUSED uint64_t position, char *buffer,
			   size_t room)
{
	struct scrape *scrape = context;
	size_t length = scrape->gzip ? gzip_read(scrape->gzip, buffer, room)
				     : metrics_read(scrape->metrics, buffer, room);

	return length ? (ssize_t)length : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_scrape(void *context)
{
	struct scrape *scrape = context;

	g_clear_pointer(&scrape->gzip, gzip_free);
	metrics_free(scrape->metrics);
	g_free(scrape);
}

/* The place in `words` of an argument's value: 0 if it is absent, and -1 if it is none of them. */
static int read_choice(struct MHD_Connection *connection, const char *name,
		       const char *const *words)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);

	for (int i = 0; words[i]; i++)
		if (!value || strcmp(value, words[i]) == 0)
			return i;
	return -1;
}

static enum MHD_Result answer_metrics(const struct site *site, struct MHD_Connection *connection)
{
	static const char *const port_words[] = { [METRICS_ALL_PORTS] = "all",
						  [METRICS_PROBLEM_PORTS] = "problems",
						  [METRICS_NO_PORTS] = "none",
						  NULL };
	int ports = read_choice(connection, "ports", port_words);
	int guids = read_choice(connection, "guids", (const char *[]){ "node", "port", NULL });

	if (ports < 0)
		return refuse(connection, MHD_HTTP_BAD_REQUEST,
			      "ports must be all, problems or none");
	if (guids < 0)
		return refuse(connection, MHD_HTTP_BAD_REQUEST, "guids must be node or port");

	struct scrape *scrape = g_new0(struct scrape, 1);
	struct MHD_Response *response = MHD_create_response_from_callback(
		MHD_SIZE_UNKNOWN, METRICS_BLOCK_BYTES, read_scrape, scrape, free_scrape);

	INVARIANT(response);
	scrape->metrics = metrics_collect(site->socket, ports, guids);
	MHD_add_response_header(response, "Vary", "Accept-Encoding");
	if (gzip_is_accepted(
		    MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding"))) {
		scrape->gzip = gzip_new(read_plain, scrape->metrics);
		MHD_add_response_header(response, "Content-Encoding", "gzip");
	}
	return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
		       response);
}

static enum MHD_Result answer_asset(struct MHD_Connection *connection, const char *name)
{
	const struct asset *asset = assets;

	while (asset->name && strcmp(asset->name, *name ? name : "index.html") != 0)
		asset++;
	for (unsigned i = 0; asset->name && i < G_N_ELEMENTS(media_types); i++)
		if (g_str_has_suffix(asset->name, media_types[i].suffix))
			return respond(connection, MHD_HTTP_OK, media_types[i].type,
				       MHD_create_response_from_buffer(
					       strlen((const char *)asset->text),
					       (void *)asset->text, MHD_RESPMEM_PERSISTENT));
	return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}

/* A page from elsewhere could point its own name at 127.0.0.1, and so read the fabric. */
static bool is_our_name(const struct site *site, const char *header)
{
	g_autofree char *uri = g_strconcat("//", header, NULL);
	g_autofree char *name = NULL;

	if (!site->on_loopback || !header)
		return true;
	if (!g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, &name, NULL, NULL, NULL, NULL, NULL) ||
	    !name)
		return false;
	return g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0 ||
	       (site->host_name && g_ascii_strcasecmp(name, site->host_name) == 0);
}

enum MHD_Result site_answer(void *context, struct MHD_Connection *connection, const char *url,
			    const char *method, G_GNUC_UNUSED const char *version,
			    G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_size,
			    G_GNUC_UNUSED void **request_state)
{
	const struct site *site = context;

	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "weft web is read-only");
	if (!is_our_name(site, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "use localhost, or give this name to weft web with --host-name");
	if (strcmp(url, "/metrics") == 0)
		return answer_metrics(site, connection);
	for (unsigned i = 0; g_str_has_prefix(url, "/api/") && i < G_N_ELEMENTS(queries); i++)
		if (strcmp(url + strlen("/api/"), queries[i].command) == 0)
			return answer_query(site, connection, &queries[i]);
	return answer_asset(connection, url + (*url == '/'));
}
