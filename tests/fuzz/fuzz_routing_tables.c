/* Dumps of forwarding tables and LID matrices: whatever is accepted must unpack to unicast rows. */
#include "config/routing/tables.h"
#include "fuzz/fuzz.h"

static void check_rows(const GByteArray *rows)
{
	struct table_row row;

	for (size_t offset = 0; table_row_next(rows, &offset, &row);) {
		INVARIANT(offset <= rows->len && row.lid && row.lid < 0xc000);
		INVARIANT(!memchr(row.ports, 0xff, row.port_count));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);

	for (enum table_file_kind kind = TABLE_LFTS; size && kind <= TABLE_LID_MATRIX; kind++) {
		g_autoptr(GError) error = NULL;
		FILE *stream = fmemopen((void *)data, size, "r");
		struct table_file *table = table_file_read(kind, "dump", stream, digest, &error);

		fclose(stream);
		INVARIANT(table || g_str_has_prefix(error->message, "dump:"));
		for (unsigned i = 0; table && i < table->switches->len; i++)
			check_rows(table->switches->pdata[i]);
		table_file_free(table);
	}
	return 0;
}
