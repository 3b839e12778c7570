/* The file of documents: whatever is kept of a text must be written in a form that reads back. */
#include "fuzz/fuzz.h"
#include "state/document_batch.h"
#include "state/document_file.h"

static GString *rewrite(const char *text)
{
	struct documents *documents = documents_new(1);
	GString *written = NULL;

	if (document_file_parse(documents, text, NULL, NULL)) {
		written = g_string_new(DOCUMENT_FILE " 1\n");
		documents_write_batch(documents, 0, 0, written);
	}
	documents_free(documents);
	return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	G_GNUC_UNUSED g_autoptr(GString) as_it_is = rewrite(text);
	g_auto(GStrv) batches = g_strsplit(text, "end\n", 0);
	g_autoptr(GString) sealed = g_string_new(DOCUMENT_FILE " 1\n");

	/* No fuzzer guesses a checksum, so a bare "end" gets the right one. */
	for (char **batch = batches; *batch && batch[1]; batch++) {
		size_t start = sealed->len;

		batch_write_end(g_string_append(sealed, *batch), start);
	}

	g_autoptr(GString) once = rewrite(sealed->str);
	g_autoptr(GString) twice = once ? rewrite(once->str) : NULL;

	INVARIANT(!once || (twice && g_string_equal(once, twice)));
	return 0;
}
