/* `weft web`: its options, and the server's limits. */
#include <unistd.h>

#include "cli/cli.h"
#include "web/listener.h"
#include "web/site.h"

enum { CONNECTIONS_MAX = 64, IDLE_TIMEOUT_S = 30 };

static void render_web(const json_t *result, struct output *out)
{
	output_line(out, "Serving the fabric at %s and metrics at %smetrics",
		    member_text(result, "url"), member_text(result, "url"));
}

/* Takes over the socket, and returns on SIGINT or SIGTERM. */
static int serve(const struct cli *cli, const json_t *arguments, const struct listener *listener)
{
	g_autofree char *url = g_strdup_printf("http://%s/", listener->place);
	json_auto_t *ready = json_pack("{ss}", "url", url);
	struct site site = {
		.socket = cli->socket,
		.host_name = argument_text(arguments, "host-name"),
		.on_loopback = listener->on_loopback,
	};

	listener_block_signals();

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, site_answer, &site, MHD_OPTION_LISTEN_SOCKET, listener->fd,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);

	if (!server)
		return cli_fail(cli, OUTCOME_FAILED, "the HTTP server cannot start");
	cli_print(cli, ready, render_web);
	listener_await_signal();
	MHD_stop_daemon(server);
	return OUTCOME_OK;
}

static int run_web(const struct cli *cli, const json_t *arguments)
{
	const char *where = argument_text(arguments, "listen");
	g_autoptr(GError) error = NULL;
	struct listener listener;

	if (!listener_open(&listener, where ? where : "9315", &error))
		return cli_fail_with(cli, error);
	if (listener_give_up_privileges(argument_text(arguments, "user"), &error))
		return serve(cli, arguments, &listener);
	close(listener.fd);
	return cli_fail_with(cli, error);
}

const struct local_command local_web = {
	.about = {
		.name = "web",
		.summary = "Serve a picture of the fabric, and metrics for Prometheus",
		.details = "It is read-only and has no login, so it listens on loopback unless told otherwise.",
		.example = "web --listen 127.0.0.1:9315",
		.arguments = {
			{ "listen", ARGUMENT_VALUE, "PORT or ADDRESS:PORT (127.0.0.1:9315)" },
			{ "user", ARGUMENT_VALUE, "when started as root, become this user" },
			{ "host-name", ARGUMENT_VALUE, "on loopback, the name that a proxy passes on" },
		},
	},
	.run = run_web,
};
