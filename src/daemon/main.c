/* weftd, the daemon. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "base/text.h"
#include "daemon/daemon.h"

enum { EXIT_USAGE = 2 };

static void print_message(const char *message)
{
	g_autofree char *text = text_printable(message, strlen(message));

	fprintf(stderr, "weftd: %s\n", text);
}

static bool has_secret(const struct config *config)
{
	struct config *defaults = config_new();
	bool differs = config->m_key != defaults->m_key || config->sm_key != defaults->sm_key ||
		       config->sa_key != defaults->sa_key || config->cc_key != defaults->cc_key;

	config_free(defaults);
	return differs;
}

/* In place rather than by renaming, since the path may well be /dev/stdout. */
static bool create_config(const struct config *config, GError **error)
{
	g_autofree char *text = config_format(config);
	int fd = open(config->create_config, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
		      has_secret(config) ? 0600 : 0644);
	bool written = fd >= 0 && dprintf(fd, "%s", text) >= 0;

	if (fd >= 0 && close(fd) != 0)
		written = false;
	return written ||
	       error_set(error, "cannot write %s: %s", config->create_config, g_strerror(errno));
}

static int print_and_exit(const struct config *config, const GPtrArray *notices)
{
	g_autoptr(GError) error = NULL;

	for (unsigned i = 0; i < notices->len; i++)
		print_message(notices->pdata[i]);
	if (config->help) {
		g_autofree char *text = config_help();

		fputs(text, stdout);
	} else if (config->version) {
		puts("Weft " WEFT_VERSION);
	} else if (!create_config(config, &error)) {
		print_message(error->message);
	}
	return error || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int serve(struct config *config, GPtrArray *notices)
{
	g_autofree struct daemon *daemon = g_new0(struct daemon, 1);
	g_autoptr(GError) error = NULL;

	/* Filters on syslog go on working where Weft is installed under OpenSM's name. */
	openlog(strcmp(program_invocation_short_name, "opensm") == 0 ? "OpenSM" : "weftd", LOG_PID,
		LOG_USER);
	if (daemon_open(daemon, config, notices, &error)) {
		daemon_run(daemon);
	} else {
		daemon->exit_status = EXIT_FAILURE;
		print_message(error->message);
		if (daemon->journal)
			journal_note_last_words(daemon->journal, error->message);
	}
	return daemon_close(daemon);
}

static const char *find_misuse(const struct config *config)
{
	if (config->json && !config->dry_run)
		return "--json goes only with --dry-run";
	if (config->bundle && !config->dry_run)
		return "--bundle goes only with --dry-run; ask a running weftd with `weft bundle`";
	if (config->hide_names && !config->bundle)
		return "--hide-names goes only with --bundle";
	if (config->trial && config->once)
		return "--trial cannot go with --once, which ends before anybody could confirm";
	if (!config->trial && config_is_set(config, "trial"))
		return "--trial takes at least one minute";
	return NULL;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct config *config = config_load(argv + 1, environ, notices, &error);

	if (!config) {
		print_message(error->message);
		return g_error_matches(error, CONFIG_USAGE_ERROR, 0) ? EXIT_USAGE : EXIT_FAILURE;
	}
	if (find_misuse(config)) {
		print_message(find_misuse(config));
		config_free(config);
		return EXIT_USAGE;
	}
	if (!config->help && !config->version && !config->create_config)
		return serve(config, notices);

	int status = print_and_exit(config, notices);

	config_free(config);
	return status;
}
