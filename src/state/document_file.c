#include "state/document_file.h"

#include "config/words.h"

#define HEADER DOCUMENT_FILE " 1"

enum { RETRY_MS = 1000, APPENDED_BYTES_MIN = 256 << 10 };

struct document_file {
	struct documents *documents;
	struct storage *storage;
	struct job_runner *jobs;
	uint64_t serial;
	/* Both are 0 until this run has written the file, whose end may be torn. */
	size_t whole_bytes, appended_bytes;
	bool writing;
	char *failure;
	uint64_t retry_us;
};

struct write_job {
	struct job job;
	struct document_file *file;
	struct storage *storage;
	GString *text;
	bool whole;
	uint64_t serial;
	GError *error;
};

bool document_file_parse(struct documents *documents, const char *text, GPtrArray *notices,
			 GError **error)
{
	AUTO_LINES lines;
	enum batch_result result;
	unsigned batches = 0;
	const char *header;

	lines_init(&lines, DOCUMENT_FILE, text ? text : "");
	if (!text)
		return true;
	while ((header = lines_next(&lines)) && !*header)
		continue;
	if (g_strcmp0(header, HEADER) != 0)
		return error_at(error, DOCUMENT_FILE, MAX(lines.number, 1),
				"expected '" HEADER "'; it is damaged, or of a later version");
	while ((result = documents_merge_batch(documents, &lines, 0, error)) == BATCH_MERGED)
		batches++;
	if (result == BATCH_DAMAGED)
		return false;
	if (!batches)
		return error_at(error, DOCUMENT_FILE, lines.number, "the file is cut short");
	if (result == BATCH_CUT_SHORT)
		notices_add(notices, DOCUMENT_FILE
			    ": the last write was interrupted, and its changes, which "
			    "no caller was told are stored, are left out");
	return true;
}

struct document_file *document_file_open(struct documents *documents, struct storage *storage,
					 struct job_runner *jobs, GPtrArray *notices,
					 GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = storage->read(storage, DOCUMENT_FILE, &cause);

	if (cause || !document_file_parse(documents, text, notices, &cause)) {
		error_set(error,
			  "%s. It holds the tenants and drains: restore it, or move it away to "
			  "start without them and get them back from another manager",
			  cause->message);
		return NULL;
	}

	struct document_file *file = g_new(struct document_file, 1);

	*file = (struct document_file){ documents, storage, jobs, documents_serial(documents) };
	return file;
}

void document_file_free(struct document_file *file)
{
	if (file)
		g_free(file->failure);
	g_free(file);
}

static void run_write(struct job *job)
{
	struct write_job *write = (struct write_job *)job;
	struct storage *storage = write->storage;

	if (write->whole)
		storage->write(storage, DOCUMENT_FILE, write->text->str, true, &write->error);
	else
		storage->append(storage, DOCUMENT_FILE, write->text->str, &write->error);
}

static void finish_write(struct job *job)
{
	struct write_job *write = (struct write_job *)job;
	struct document_file *file = write->file;

	file->writing = false;
	g_free(file->failure);
	file->failure = write->error ? g_strdup(write->error->message) : NULL;
	if (write->error) {
		file->whole_bytes = file->appended_bytes = 0;
		return;
	}
	file->serial = write->serial;
	file->whole_bytes = write->whole ? write->text->len : file->whole_bytes;
	file->appended_bytes = write->whole ? 0 : file->appended_bytes + write->text->len;
}

static void free_write(struct job *job)
{
	struct write_job *write = (struct write_job *)job;

	g_string_free(write->text, TRUE);
	g_clear_error(&write->error);
	g_free(write);
}

uint64_t document_file_run(struct document_file *file, uint64_t now_us)
{
	if (file->writing || file->serial == documents_serial(file->documents))
		return NEVER;
	if (file->failure && now_us < file->retry_us)
		return file->retry_us;

	/* Starting afresh once the appends outweigh the rest keeps the mean cost of a change. */
	bool afresh = !file->whole_bytes ||
		      file->appended_bytes > MAX(file->whole_bytes, APPENDED_BYTES_MIN);
	struct write_job *write = g_new(struct write_job, 1);

	*write = (struct write_job){ { run_write, finish_write, free_write },
				     file,
				     file->storage,
				     g_string_new(NULL),
				     .serial = documents_serial(file->documents) };
	write->whole =
		documents_write_batch(file->documents, afresh ? 0 : file->serial, 0, write->text);
	if (write->whole)
		g_string_prepend(write->text, HEADER "\n");
	file->writing = true;
	file->retry_us = now_us + MS(RETRY_MS);
	file->jobs->submit(file->jobs, JOB_DISK, &write->job);
	return NEVER;
}

uint64_t document_file_serial(const struct document_file *file)
{
	return file->serial;
}

const char *document_file_failure(const struct document_file *file)
{
	return file->failure;
}
