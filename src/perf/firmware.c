#include "perf/firmware.h"

enum { NAMES_SHOWN = 8 };

static const struct finding_kind firmware_odd = {
	"firmware_odd", SEVERITY_NOTICE,
	"Bring them to the version of the rest; weft firmware lists them all"
};

struct firmware_entry {
	uint64_t node_guid; /* tells when the fabric gave the slot to another node */
	struct firmware firmware;
};

void firmware_record(struct perf *perf, uint32_t node, const struct firmware *firmware)
{
	if (!perf->firmware)
		perf->firmware = g_array_new(FALSE, TRUE, sizeof(struct firmware_entry));
	if (node >= perf->firmware->len)
		g_array_set_size(perf->firmware, perf->view->fabric->node_count);
	g_array_index(perf->firmware, struct firmware_entry, node) =
		(struct firmware_entry){ perf->view->fabric->nodes[node].info.node_guid,
					 *firmware };
}

static int compare_models(const struct perf_firmware *a, const struct perf_firmware *b)
{
	return a->device_id != b->device_id ? a->device_id - b->device_id
					    : strcmp(a->firmware.board_id, b->firmware.board_id);
}

static int compare_devices(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct perf_firmware *a = left, *b = right;
	const struct fabric *fabric = context;
	int order = compare_models(a, b);

	if (!order)
		order = firmware_compare(&a->firmware, &b->firmware);
	return order ? order : strcmp(fabric->nodes[a->node].name, fabric->nodes[b->node].name);
}

/* The usual version of a model is that of more than half of its devices, and so of the median. */
static void mark_odd(struct perf_firmware *devices, unsigned count)
{
	const struct firmware *usual = &devices[count / 2].firmware;
	unsigned same = 0;

	for (unsigned i = 0; i < count; i++)
		same += firmware_compare(&devices[i].firmware, usual) == 0;
	for (unsigned i = 0; 2 * same > count && i < count; i++) {
		devices[i].usual = *usual;
		devices[i].odd = firmware_compare(&devices[i].firmware, usual) != 0;
	}
}

GArray *firmware_list(const struct perf *perf)
{
	const struct fabric *fabric = perf->view->fabric;
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct perf_firmware));

	for (uint32_t node = 0; perf->firmware && node < perf->firmware->len; node++) {
		const struct firmware_entry *entry =
			&g_array_index(perf->firmware, struct firmware_entry, node);
		const struct node_info *info = &fabric->nodes[node].info;
		struct perf_firmware device = { node, info->device_id,
						.firmware = entry->firmware };

		if (fabric->nodes[node].present && entry->node_guid == info->node_guid &&
		    firmware_is_known(&entry->firmware))
			g_array_append_val(list, device);
	}
	g_array_sort_with_data(list, compare_devices, (void *)fabric);

	struct perf_firmware *devices = (void *)list->data;

	for (unsigned first = 0, end = 0; first < list->len; first = end) {
		while (end < list->len && compare_models(&devices[first], &devices[end]) == 0)
			end++;
		mark_odd(&devices[first], end - first);
	}
	return list;
}

void firmware_judge(struct perf *perf, uint64_t now_us)
{
	g_autoptr(GArray) list = firmware_list(perf);
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned odd = 0;

	for (unsigned i = 0; i < list->len; i++) {
		const struct perf_firmware *device = &g_array_index(list, struct perf_firmware, i);

		if (device->odd && odd++ < NAMES_SHOWN)
			g_string_append_printf(
				text, "%s\"%s\" has " FIRMWARE_FORMAT ", not " FIRMWARE_FORMAT,
				text->len ? "; " : "", perf->view->fabric->nodes[device->node].name,
				FIRMWARE_NUMBERS(&device->firmware),
				FIRMWARE_NUMBERS(&device->usual));
	}
	if (odd > NAMES_SHOWN)
		g_string_append_printf(text, "; and %u more", odd - NAMES_SHOWN);
	if (odd)
		findings_raise(perf->findings, &firmware_odd, NO_INDEX, now_us,
			       "firmware differs from that of most devices of the same model: %s",
			       text->str);
	else
		findings_close(perf->findings, &firmware_odd, NO_INDEX);
}
