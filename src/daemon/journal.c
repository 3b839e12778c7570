#include "daemon/journal.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

enum { PENDING_LINES_MAX = 200000 };

/* Touched by one batch at a time. */
struct journal_file {
	FILE *stream; /* NULL if there is none */
	bool failing;
};

struct batch {
	struct job job;
	struct journal_file *file;
	struct journal_options options;
	GArray *events;
	unsigned thread;
	bool reopen;
};

static struct journal_options copy_options(const struct journal_options *options)
{
	struct journal_options copy = *options;

	/* Interned, so that batches under way may go on using the strings of earlier options. */
	copy.path = g_intern_string(options->path);
	copy.prefix = g_intern_string(options->prefix);
	return copy;
}

bool journal_is_stdout(const char *path)
{
	return g_strv_contains((const char *[]){ "stdout", "-", "/dev/stdout", NULL }, path);
}

static FILE *open_stream(const char *path, bool erase)
{
	if (journal_is_stdout(path))
		return stdout;
	if (strcmp(path, "stderr") == 0)
		return stderr;

	FILE *stream = fopen(path, "ae");

	/* A device or a pipe cannot be erased, and need not be. */
	if (stream && erase && ftruncate(fileno(stream), 0) != 0)
		errno = 0;
	return stream;
}

static bool is_standard(const FILE *stream)
{
	return stream == stdout || stream == stderr;
}

static void close_stream(FILE *stream)
{
	if (stream && !is_standard(stream))
		fclose(stream);
}

static void report_failure(const struct batch *batch, const char *action)
{
	const char *cause = g_strerror(errno);

	fprintf(stderr, "weftd: cannot %s the log %s: %s\n", action, batch->options.path, cause);
	if (batch->options.syslog)
		syslog(LOG_ERR, "cannot %s the log %s: %s", action, batch->options.path, cause);
}

static void reopen_file(const struct batch *batch)
{
	FILE *stream = open_stream(batch->options.path, false);

	if (!stream) {
		report_failure(batch, "reopen");
		return;
	}
	close_stream(batch->file->stream);
	batch->file->stream = stream;
}

static void format_line(GString *line, const struct event *event, unsigned thread)
{
	time_t seconds = event->wall_us / G_USEC_PER_SEC;
	struct tm local;
	char date[32];

	strftime(date, sizeof(date), "%b %d %H:%M:%S", localtime_r(&seconds, &local));
	g_string_printf(line, "%s %06d [%08X] 0x%02x -> %s\n", date,
			(int)(event->wall_us % G_USEC_PER_SEC), thread, event->level, event->text);
}

static void write_file(const struct batch *batch)
{
	FILE *stream = batch->file->stream;
	g_autoptr(GString) line = g_string_new(NULL);
	struct stat status;
	bool limited = batch->options.max_bytes && !is_standard(stream) &&
		       fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
	uint64_t size = limited ? status.st_size : 0;

	for (unsigned i = 0; i < batch->events->len; i++) {
		format_line(line, &g_array_index(batch->events, struct event, i), batch->thread);
		size += line->len;
		if (limited && size > batch->options.max_bytes && fflush(stream) == 0 &&
		    ftruncate(fileno(stream), 0) == 0)
			size = line->len;
		fputs(line->str, stream);
	}

	bool failed = fflush(stream) != 0 || ferror(stream);

	if (failed && !batch->file->failing)
		report_failure(batch, "write");
	batch->file->failing = failed;
	clearerr(stream);
}

static void announce(const struct batch *batch, const struct event *event)
{
	const struct journal_options *options = &batch->options;
	bool is_error = event->level == LOG_LEVEL_ERROR;

	if (!is_error && event->level != LOG_LEVEL_SYSTEM)
		return;
	if (options->terminal && !is_standard(batch->file->stream)) {
		fprintf(is_error || options->stdout_taken ? stderr : stdout, "%s\n", event->text);
		fflush(stdout);
	}
	if (options->syslog && (!is_error || options->syslog_errors))
		syslog(is_error ? LOG_ERR : LOG_INFO, "%s%s%s",
		       options->prefix ? options->prefix : "", options->prefix ? ": " : "",
		       event->text);
}

static void run_batch(struct job *job)
{
	const struct batch *batch = (struct batch *)job;

	if (batch->reopen && batch->options.path)
		reopen_file(batch);
	if (batch->file->stream)
		write_file(batch);
	for (unsigned i = 0; i < batch->events->len; i++)
		announce(batch, &g_array_index(batch->events, struct event, i));
}

static void finish_batch(G_GNUC_UNUSED struct job *job)
{
}

static void free_batch(struct job *job)
{
	g_array_unref(((struct batch *)job)->events);
	g_free(job);
}

static void clear_event(void *event)
{
	g_free(((struct event *)event)->text);
}

static GArray *new_event_list(void)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event));

	g_array_set_clear_func(events, clear_event);
	return events;
}

static void add_pending(struct journal *journal, enum log_level level, char *text)
{
	struct event event = { .wall_us = g_get_real_time(), .level = level, .text = text };

	g_array_append_val(journal->pending, event);
}

static struct job *take_batch(struct journal *journal)
{
	struct batch *batch = g_new(struct batch, 1);

	if (journal->dropped)
		add_pending(journal, LOG_LEVEL_ERROR,
			    g_strdup_printf("%" PRIu64 " lines were lost: the log is too slow",
					    journal->dropped));
	*batch = (struct batch){
		.job = { run_batch, finish_batch, free_batch },
		.file = journal->file,
		.options = journal->options,
		.events = journal->pending,
		.thread = (unsigned)gettid(),
		.reopen = journal->reopen,
	};
	journal->pending = new_event_list();
	journal->dropped = 0;
	journal->reopen = false;
	return &batch->job;
}

static void write_now(struct journal *journal)
{
	struct job *job = take_batch(journal);

	workers_flush(journal->workers, JOB_DISK);
	job->run(job);
	job->free(job);
}

static void take_line(void *context, enum log_level level, const char *line)
{
	struct journal *journal = context;

	if (level & (LOG_MASK_DEFAULT | LOG_LEVEL_SYSTEM))
		event_ring_add(&journal->events, g_get_real_time(), level, line);
	if (journal->pending->len < PENDING_LINES_MAX)
		add_pending(journal, level, g_strdup(line));
	else
		journal->dropped++;
	if (journal->synchronous)
		write_now(journal);
}

struct journal *journal_open(const struct journal_options *options, bool erase,
			     struct workers *workers, GError **error)
{
	FILE *stream = options->path ? open_stream(options->path, erase) : NULL;

	if (options->path && !stream) {
		error_set(error, "cannot open the log %s: %s; choose another with -f",
			  options->path, g_strerror(errno));
		return NULL;
	}

	struct journal *journal = g_new0(struct journal, 1);

	journal->log = (struct log){ take_line, journal, LOG_MASK_DEFAULT };
	journal->workers = workers;
	journal->options = copy_options(options);
	journal->pending = new_event_list();
	journal->file = g_new0(struct journal_file, 1);
	journal->file->stream = stream;
	return journal;
}

void journal_close(struct journal *journal)
{
	write_now(journal);
	close_stream(journal->file->stream);
	event_ring_clear(&journal->events);
	g_array_unref(journal->pending);
	g_free(journal->file);
	g_free(journal);
}

void journal_reopen(struct journal *journal, const struct journal_options *options)
{
	if (options)
		journal->options = copy_options(options);
	journal->reopen = true;
}

void journal_note_last_words(struct journal *journal, const char *message)
{
	journal->options.terminal = false;
	if (!is_standard(journal->file->stream))
		log_system(&journal->log, "Cannot start: %s", message);
}

void journal_flush(struct journal *journal)
{
	struct job_runner *runner = workers_runner(journal->workers);

	if ((journal->pending->len || journal->reopen) && !workers_busy(journal->workers, JOB_DISK))
		runner->submit(runner, JOB_DISK, take_batch(journal));
}
