/* The root, compute, I/O, order, ID, weight, ignore and port-search files. */
#include "config/routing/lists.h"
#include "fuzz/fuzz.h"

static void check_port_order(gpointer guid, gpointer ports, G_GNUC_UNUSED gpointer data)
{
	const char *order = ports;

	INVARIANT(guid && order[0] && memchr(order, 0, LIST_PORTS));
	for (const char *port = order; *port; port++)
		INVARIANT(!strchr(port + 1, *port));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);

	for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
		g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GHashTable) list = list_parse(kind, "list", text, digest, notices);

		/* Five bad lines, the count of the others, and the lines with words to spare. */
		INVARIANT(notices->len <= 7);
		if (kind == LIST_PORT_ORDERS)
			g_hash_table_foreach(list, check_port_order, NULL);
	}
	return 0;
}
