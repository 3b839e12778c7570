/* `weft api`: its files, its listening socket and its privileges. */
#include <unistd.h>

#include "api/http.h"
#include "base/text.h"
#include "cli/cli.h"
#include "web/listener.h"

enum { FILE_MAX_BYTES = 1 << 20 };

/* Leaves *text NULL if the option is not given. */
static bool read_option_file(const json_t *arguments, const char *name, char **text, GError **error)
{
	const char *path = argument_text(arguments, name);

	return !path || (*text = text_read_file(path, FILE_MAX_BYTES, error));
}

static bool read_files(struct api_server *server, const json_t *arguments, GError **error)
{
	const char *path = argument_text(arguments, "users");
	bool tls = argument_text(arguments, "cert");
	g_autofree char *users = NULL;

	if (!path)
		return error_set_code(error, ERROR_USAGE, "give the file of users with --users");
	if (tls != (argument_text(arguments, "key") != NULL) ||
	    (!tls && argument_text(arguments, "client-ca")))
		return error_set_code(error, ERROR_USAGE, "TLS needs both --cert and --key");
	return read_option_file(arguments, "users", &users, error) &&
	       (server->users = users_parse(path, users, error)) &&
	       read_option_file(arguments, "cert", &server->certificate, error) &&
	       read_option_file(arguments, "key", &server->key, error) &&
	       read_option_file(arguments, "client-ca", &server->client_authority, error);
}

static void render_api(const json_t *result, struct output *out)
{
	output_line(out, "Serving UFM's partition routes at %s", member_text(result, "url"));
}

/* Returns on SIGINT or SIGTERM. */
static bool serve(const struct cli *cli, struct api_server *server, const json_t *arguments,
		  GError **error)
{
	const char *where = argument_text(arguments, "listen");
	struct listener listener;

	if (!listener_open(&listener, where ? where : "9316", error))
		return false;
	if (!listener.on_loopback && !server->certificate) {
		close(listener.fd);
		return error_set_code(error, ERROR_USAGE,
				      "passwords would cross the network in the clear; give --cert "
				      "and --key, or listen on loopback");
	}
	if (!listener_give_up_privileges(argument_text(arguments, "user"), error)) {
		close(listener.fd);
		return false;
	}
	listener_block_signals();

	struct MHD_Daemon *daemon = api_http_start(server, listener.fd);

	if (!daemon)
		return error_set(error,
				 "the server cannot start; are --cert, --key and --client-ca "
				 "in PEM form, and is the key that of the certificate?");

	json_auto_t *ready =
		json_pack("{so}", "url",
			  json_sprintf("http%s://%s/ufmRest", server->certificate ? "s" : "",
				       listener.place));

	cli_print(cli, ready, render_api);
	listener_await_signal();
	MHD_stop_daemon(daemon);
	return true;
}

static int run_api(const struct cli *cli, const json_t *arguments)
{
	struct api_server server = { cli->socket };
	g_autoptr(GError) error = NULL;
	bool served =
		read_files(&server, arguments, &error) && serve(cli, &server, arguments, &error);

	users_free(server.users);
	g_free(server.certificate);
	g_free(server.key);
	g_free(server.client_authority);
	return served ? OUTCOME_OK : cli_fail_with(cli, error);
}

const struct local_command local_api = {
	.about = {
		.name = "api",
		.summary = "Serve UFM's partition routes, for ib-kubernetes and other orchestrators",
		.details = "Run it as the user weft-api, whom weftd lets change tenants and nothing else.\n"
			   "It needs TLS on any address but loopback, and logs changes on standard error.",
		.example = "api --listen 0.0.0.0:443 --users users --cert cert.pem --key key.pem",
		.arguments = {
			{ "listen", ARGUMENT_VALUE, "PORT or ADDRESS:PORT (127.0.0.1:9316)" },
			{ "users", ARGUMENT_VALUE, "a file of lines NAME:HASH, as from htpasswd -B" },
			{ "cert", ARGUMENT_VALUE, "the server's certificate and its chain, in PEM form" },
			{ "key", ARGUMENT_VALUE, "its private key" },
			{ "client-ca", ARGUMENT_VALUE, "accept client certificates that this authority signed" },
			{ "user", ARGUMENT_VALUE, "when started as root, become this user" },
		},
	},
	.run = run_api,
};
