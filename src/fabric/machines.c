#include "fabric/machines.h"

#include "fabric/nodes.h"

/* An adapter while it is sorted. Its strings are in machines->strings, where equal ones are one. */
struct entry {
	const char *host, *device, *family;
	uint32_t node, adapter;
	bool present;
};

size_t machine_name_length(const struct fabric_node *node)
{
	const char *name = node->name;
	size_t length = strspn(name, HOST_NAME_CHARACTERS);

	/* The firmware's own description stays until the host's driver replaces it. */
	if (node_kind(node) != ENDPOINT_HOST || (name[length] && name[length] != ' ') ||
	    strstr(name, "Mellanox Technologies") || g_str_has_prefix(name, "localhost") ||
	    g_str_has_prefix(name, "0x"))
		return 0;
	return length;
}

static struct entry make_entry(GStringChunk *strings, const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	size_t length = machine_name_length(node);
	g_autofree char *host = g_ascii_strdown(node->name, (gssize)length);
	g_autoptr(GString) family = g_string_new(NULL);

	for (const char *letter = node->name; *letter; letter++)
		if (!g_ascii_isdigit(*letter))
			g_string_append_c(family, g_ascii_tolower(*letter));
	return (struct entry){
		.host = g_string_chunk_insert_const(strings, host),
		.device = g_string_chunk_insert_const(
			strings, node->name + length + strspn(node->name + length, " ")),
		.family = g_string_chunk_insert_const(strings, family->str),
		.node = index,
		.present = node->present,
	};
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strverscmp(a, b);
}

static int compare_by_host(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->host != b->host)
		return compare_texts(a->host, b->host);
	if (a->device != b->device)
		return compare_texts(a->device, b->device);
	return a->present != b->present ? b->present - a->present : (int)(a->node - b->node);
}

static int compare_by_family(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->family != b->family ? compare_texts(a->family, b->family)
				      : compare_texts(a->device, b->device);
}

/* Keeps the entries that become adapters at the start of the array. */
static void group_by_host(struct machines *machines, const struct fabric *fabric, GArray *sorted)
{
	struct entry *entries = (struct entry *)sorted->data;

	for (unsigned i = 0; i < sorted->len; i++) {
		struct entry entry = entries[i];
		const struct entry *last =
			machines->adapter_count ? &entries[machines->adapter_count - 1] : NULL;
		const struct fabric_node *node = &fabric->nodes[entry.node];
		struct machine_adapter *adapter = &machines->adapters[machines->adapter_count];

		if (!last || last->host != entry.host)
			machines->list[machines->count++] = (struct machine){
				g_string_chunk_insert_len(machines->strings, node->name,
							  (gssize)strlen(entry.host)),
				adapter
			};
		else if (last->device == entry.device && !entry.present)
			continue;
		*adapter =
			(struct machine_adapter){ entry.node, machines->count - 1, entry.device };
		machines->list[machines->count - 1].adapter_count++;
		entry.adapter = machines->adapter_of_node[entry.node] = machines->adapter_count++;
		entries[entry.adapter] = entry;
	}
	g_array_set_size(sorted, machines->adapter_count);
}

static void number_rails(struct machines *machines, const GArray *sorted)
{
	const struct entry *entries = (struct entry *)sorted->data;

	for (uint32_t i = 0, family = 0, rail = 0; i < sorted->len; i++) {
		if (i && entries[i].family != entries[i - 1].family) {
			family++;
			rail = 0;
		} else if (i && entries[i].device != entries[i - 1].device) {
			rail++;
		}
		machines->adapters[entries[i].adapter].family = family;
		machines->adapters[entries[i].adapter].rail = rail;
	}
}

struct machines *machines_new(const struct fabric *fabric)
{
	struct machines *machines = g_new0(struct machines, 1);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));

	machines->strings = g_string_chunk_new(1 << 16);
	machines->adapter_of_node = g_new(uint32_t, fabric->node_count);
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		machines->adapter_of_node[node] = NO_INDEX;
		if (!machine_name_length(&fabric->nodes[node]) || node_is_replaced(fabric, node))
			continue;

		struct entry entry = make_entry(machines->strings, fabric, node);

		g_array_append_val(entries, entry);
	}
	machines->list = g_new(struct machine, entries->len);
	machines->adapters = g_new(struct machine_adapter, entries->len);
	g_array_sort(entries, compare_by_host);
	group_by_host(machines, fabric, entries);
	g_array_sort(entries, compare_by_family);
	number_rails(machines, entries);
	return machines;
}

void machines_free(struct machines *machines)
{
	g_free(machines->list);
	g_free(machines->adapters);
	g_free(machines->adapter_of_node);
	g_string_chunk_free(machines->strings);
	g_free(machines);
}
