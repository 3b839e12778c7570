/* `weft sim`: a simulated fabric for unmodified programs. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/sim/server.h"
#include "preload/calls.h"
#include "rpc/unix_socket.h"
#include "sim/restore.h"

#define LIBRARY_NAME "libweft-sim.so"
#define USAGE "expected serve FABRIC, run PROGRAM or fault COMMAND (see 'weft help sim')"

/* Exported too, for the library and for calls_connect. */
static char *choose_socket(const struct cli *cli)
{
	const char *given = cli->socket ? cli->socket : g_getenv(SIM_SOCKET_VARIABLE);
	char *path = given ? g_canonicalize_filename(given, NULL)
			   : g_build_filename(g_get_user_runtime_dir(), "weft-sim.sock", NULL);

	if (!given)
		g_mkdir_with_parents(g_get_user_runtime_dir(), 0700);
	g_setenv(SIM_SOCKET_VARIABLE, path, TRUE);
	return path;
}

static void render_message(const json_t *result, struct output *out)
{
	output_lines(out, member_text(result, "message"));
}

static void say(const struct cli *cli, const char *message)
{
	json_auto_t *result = json_pack("{ss}", "message", message);

	cli_print(cli, result, render_message);
	fflush(stdout);
}

/* Before NDR, devices give extended speeds to anyone, and today's tools count on it. */
static void show_older_speeds(struct sim *sim)
{
	for (uint32_t node = 0; node < sim_node_count(sim); node++) {
		uint32_t owner = sim_end_port(sim, sim_port_of(sim, node, 1));

		if (!(sim_port(sim, owner)->info.capabilities2 & CAP2_NDR))
			sim_node(sim, node)->quirks |= SIM_SHOWS_SPEEDS;
	}
}

static int watch_stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int serve(const struct cli *cli, const char *path, char **words)
{
	g_autofree char *fabric = g_strjoinv(" ", words);
	g_autoptr(GError) error = NULL;
	struct topology *topology = topology_load(fabric, &error);

	if (!topology)
		return cli_fail(cli, OUTCOME_FAILED, "%s", error->message);

	struct sim *sim = sim_new(topology);

	topology_free(topology);
	if (!sim_restore_from(sim, fabric, &error)) {
		sim_free(sim);
		return cli_fail_with(cli, error);
	}

	int stop = watch_stop_signals();
	int listener = unix_socket_listen(path);

	if (listener >= 0) {
		g_autofree char *ready = g_strdup_printf(
			"Simulating %u nodes at %s; stop with Ctrl-C", sim_node_count(sim), path);

		show_older_speeds(sim);
		say(cli, ready);
		sim_server_run(sim, listener, stop);
		unlink(path);
		close(listener);
	}
	close(stop);
	sim_free(sim);
	return listener >= 0 ? OUTCOME_OK
			     : cli_fail(cli, OUTCOME_FAILED, "cannot listen at %s: %s", path,
					g_strerror(-listener));
}

static int fault(const struct cli *cli, int socket, char **words)
{
	g_autoptr(GString) line = g_string_new(NULL);
	char answer[8192] = "";

	for (; *words; words++) {
		g_autofree char *quoted = g_shell_quote(*words);

		g_string_append_printf(line, "%s ", quoted);
	}
	if (calls_ask(socket, (struct sim_message){ 0, SIM_COMMAND, 0, line->len }, line->str,
		      answer, sizeof(answer) - 1) < 0)
		return cli_fail(cli, OUTCOME_FAILED, "%s",
				*answer ? answer : "the simulator hung up");
	say(cli, answer);
	return OUTCOME_OK;
}

static char *find_library(void)
{
	static const char *const places[] = { LIBRARY_NAME, "../lib/weft/" LIBRARY_NAME };
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "/");

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_canonicalize_filename(places[i], folder);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	return NULL;
}

static int run_program(const struct cli *cli, int socket, char **words)
{
	g_autofree char *library = find_library();

	if (g_str_has_prefix(*words, "--host=")) {
		g_setenv(SIM_HOST_VARIABLE, strchr(*words++, '=') + 1, TRUE);
	} else if (g_str_equal(*words, "--host") && words[1]) {
		g_setenv(SIM_HOST_VARIABLE, words[1], TRUE);
		words += 2;
	}
	words += g_strcmp0(*words, "--") == 0;
	if (!*words || **words == '-')
		return cli_fail(cli, OUTCOME_USAGE, "expected run [--host NODE] [--] PROGRAM...");

	/* The loader would only warn, and then run the program on the real fabric. */
	if (!library || strpbrk(library, " :") || access(library, R_OK) != 0)
		return cli_fail(cli, OUTCOME_FAILED,
				LIBRARY_NAME " must be beside weft or in ../lib/weft, on a path "
					     "without a space or colon");
	if (calls_ask_about_port(socket, SIM_DESCRIBE, NULL, 0, NULL) < 0)
		return OUTCOME_FAILED;

	g_autofree char *preloads = g_strjoin(":", library, g_getenv("LD_PRELOAD"), NULL);

	g_setenv("LD_PRELOAD", preloads, TRUE);
	execvp(*words, words);
	return cli_fail(cli, OUTCOME_FAILED, "cannot run %s: %s", *words, g_strerror(errno));
}

static int run(const struct cli *cli, int argc, char **argv)
{
	if (argc < 3)
		return cli_fail(cli, OUTCOME_USAGE, USAGE);

	g_autofree char *path = choose_socket(cli);
	bool is_run = g_str_equal(argv[1], "run");

	if (g_str_equal(argv[1], "serve"))
		return serve(cli, path, argv + 2);
	if (!is_run && !g_str_equal(argv[1], "fault"))
		return cli_fail(cli, OUTCOME_USAGE, USAGE);

	int socket = calls_connect();

	if (socket < 0)
		return cli_fail(
			cli, OUTCOME_UNREACHABLE,
			"no simulator answers at %s; start one with 'weft sim serve FABRIC'", path);

	int status = (is_run ? run_program : fault)(cli, socket, argv + 2);

	close(socket);
	return status;
}

const struct local_command local_sim = {
	.about = { .name = "sim",
		   .summary = "Run any libibumad program on a simulated fabric",
		   .details =
			   "  serve FABRIC                       simulate an ibnetdiscover file, "
			   "or a "
			   "shape of 'weft topology'\n"
			   "  run [--host NODE] [--] PROGRAM...  run a program as if on that node "
			   "or guest\n"
			   "  fault COMMAND...                   change the fabric; 'fault help' "
			   "lists "
			   "the commands\n"
			   "They meet at --socket, else $WEFT_SIM_SOCKET, else weft-sim.sock in "
			   "$XDG_RUNTIME_DIR.",
		   .example = "sim run --host H3 -- ibnetdiscover",
		   .arguments = { { "action", ARGUMENT_REQUIRED, "serve, run or fault" },
				  { "words", ARGUMENT_REST, "as below" } } },
	.run_words = run,
};
