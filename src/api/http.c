#include "api/http.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <stdio.h>

#include "api/routes.h"
#include "config/words.h"
#include "rpc/client.h"

enum {
	BODY_MAX_BYTES = 512 << 10,
	CONNECTIONS_MAX = 256,
	CONNECTIONS_PER_ADDRESS = 64,
	IDLE_TIMEOUT_S = 30,
	DAEMON_TIMEOUT_S = 30,
	NAME_BYTES = 64,
};

/* A request whose caller has logged in. */
struct upload {
	char *user;
	GString *body;
};

struct address {
	char whole[INET6_ADDRSTRLEN];
	char network[INET6_ADDRSTRLEN]; /* one IPv6 host may use a whole /64 */
};

static struct address address_of(struct MHD_Connection *connection)
{
	const struct sockaddr *peer =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;
	struct address address;

	if (peer->sa_family == AF_INET) {
		inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, address.whole,
			  sizeof(address.whole));
		memcpy(address.network, address.whole, sizeof(address.whole));
		return address;
	}

	struct in6_addr six = ((const struct sockaddr_in6 *)peer)->sin6_addr;

	inet_ntop(AF_INET6, &six, address.whole, sizeof(address.whole));
	if (!IN6_IS_ADDR_V4MAPPED(&six))
		memset(six.s6_addr + 8, 0, 8);
	inet_ntop(AF_INET6, &six, address.network, sizeof(address.network));
	return address;
}

static void record(const char *user, const char *method, const char *path, unsigned status,
		   const json_t *body)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format_iso8601(now);
	const char *pkey = member_text(body, "pkey"), *error = member_text(body, "error");
	g_autofree char *line =
		g_strdup_printf("%s %s: %s %s: %u %s%s%s", time, user, SHOWN(method), SHOWN(path),
				status, pkey, *pkey ? " " : "", error);
	g_autofree char *printable = text_printable(g_strchomp(line), strlen(line));

	fprintf(stderr, "%s\n", printable);
}

/* Takes over the reply's body. */
static enum MHD_Result respond(struct MHD_Connection *connection, struct reply reply)
{
	char *text = json_dumps(reply.body, JSON_COMPACT);

	json_decref(reply.body);
	if (!text)
		return MHD_NO;

	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);

	MHD_add_response_header(response, "Content-Type", "application/json");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (reply.status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"weft\"");
	if (reply.status == MHD_HTTP_TOO_MANY_REQUESTS)
		MHD_add_response_header(response, "Retry-After", "60");

	enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);

	MHD_destroy_response(response);
	return queued;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* The common name in the client's certificate, if our authority signed it for a client. */
static char *certified_name(struct MHD_Connection *connection)
{
	gnutls_session_t session =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
			->tls_session;
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT };
	char name[NAME_BYTES + 1] = "";
	size_t size = sizeof(name);
	gnutls_x509_crt_t certificate;
	unsigned faults, count;

	if (gnutls_certificate_verify_peers(session, &purpose, 1, &faults) < 0 || faults ||
	    gnutls_x509_crt_init(&certificate) < 0)
		return NULL;

	bool named =
		gnutls_x509_crt_import(certificate, gnutls_certificate_get_peers(session, &count),
				       GNUTLS_X509_FMT_DER) == 0 &&
		gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name,
					      &size) == 0;

	gnutls_x509_crt_deinit(certificate);
	return named ? text_printable(name, NAME_BYTES) : NULL;
}

/* "NAME from ADDRESS"; or NULL, with the refusal. */
static char *log_in(const struct api_server *server, struct MHD_Connection *connection,
		    struct reply *refusal)
{
	struct address address = address_of(connection);
	g_autofree char *certified = server->client_authority ? certified_name(connection) : NULL;
	const char *name = certified, *authorization = header(connection, "Authorization");
	enum login login = name ? LOGIN_ACCEPTED
				: users_login(server->users, authorization, address.network,
					      g_get_monotonic_time(), &name);

	if (login == LOGIN_ACCEPTED)
		return g_strdup_printf("%s from %s", name, address.whole);
	if (login == LOGIN_BLOCKED) {
		*refusal = reply_refusal(MHD_HTTP_TOO_MANY_REQUESTS, ERROR_BUSY,
					 "too many failed logins; try again in a minute");
		return NULL;
	}
	*refusal = reply_refusal(MHD_HTTP_UNAUTHORIZED, ERROR_DENIED,
				 "the name or the password is wrong");
	if (authorization)
		record(address.whole, "login", "failed", refusal->status, NULL);
	return NULL;
}

static enum MHD_Result begin(const struct api_server *server, struct MHD_Connection *connection,
			     void **state)
{
	const char *length = header(connection, "Content-Length");
	struct reply refusal = { 0 };

	/* A browser would send a stored password on behalf of any page. */
	if (header(connection, "Origin"))
		return respond(connection, reply_refusal(MHD_HTTP_FORBIDDEN, ERROR_DENIED,
							 "web pages may not use the API"));

	g_autofree char *user = log_in(server, connection, &refusal);

	if (!user)
		return respond(connection, refusal);
	if (length && g_ascii_strtoull(length, NULL, 10) > BODY_MAX_BYTES)
		return respond(connection, reply_refusal(413, ERROR_USAGE,
							 "a body may be 512 KiB long; send the "
							 "GUIDs in several calls"));

	struct upload *upload = *state = g_new(struct upload, 1);

	*upload = (struct upload){ g_steal_pointer(&user), g_string_new(NULL) };
	return MHD_YES;
}

static json_t *ask_weftd(const struct exchange *exchange, const char *command,
			 const json_t *arguments, GError **error)
{
	const struct api_server *server = exchange->context;
	json_t *result;

	client_call(
		&(struct client_request){ server->socket, command, arguments, DAEMON_TIMEOUT_S },
		&result, error);
	return result;
}

static bool query_flag(struct MHD_Connection *connection, const char *name)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);

	return value && words_equal(value, "true");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, G_GNUC_UNUSED const char *version,
				  const char *data, size_t *size, void **state)
{
	struct upload *upload = *state;

	if (!upload)
		return begin(context, connection, state);
	if (*size) {
		/* A body in chunks has no length to refuse beforehand. */
		if (upload->body->len + *size > BODY_MAX_BYTES)
			return MHD_NO;
		g_string_append_len(upload->body, data, (gssize)*size);
		*size = 0;
		return MHD_YES;
	}

	struct reply reply = routes_answer(
		&(struct exchange){ method, url, upload->user, upload->body->str, upload->body->len,
				    query_flag(connection, "guids_data"),
				    query_flag(connection, "qos_conf"), ask_weftd, context });

	if (strcmp(method, "GET") != 0)
		record(upload->user, method, url, reply.status, reply.body);
	return respond(connection, reply);
}

static void on_end(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct MHD_Connection *connection,
		   void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
	struct upload *upload = g_steal_pointer(state);

	if (!upload)
		return;
	g_free(upload->user);
	g_string_free(upload->body, TRUE);
	g_free(upload);
}

struct MHD_Daemon *api_http_start(struct api_server *server, int fd)
{
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, server->key },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ server->client_authority ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0,
		  server->client_authority },
		{ MHD_OPTION_END },
	};

	return MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			(server->certificate ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)CONNECTIONS_PER_ADDRESS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
		MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_ARRAY,
		server->certificate ? tls : &tls[G_N_ELEMENTS(tls) - 1], MHD_OPTION_END);
}
