#include "report/vport_dump.h"

#include "base/printable.h"
#include "fabric/vports.h"

struct row {
	uint64_t port_guid, guid, node_guid;
	uint16_t port_lid, index_cap, index_top;
	uint16_t index, lid_index, own_lid, active_lid;
	uint8_t node_ports, number, state, lid_required;
	char description[SMP_DATA_SIZE];
	uint8_t padding[6]; /* named, so that it is zero when rows are compared */
};

G_STATIC_ASSERT(sizeof(struct row) == 112);

enum section { PORTS, VNODES, VPORTS, SECTIONS };

static const struct {
	const char *name, *columns;
} sections[SECTIONS] = {
	{ "PORTS", "PortGUID          , LID  , IndexCap, IndexTop" },
	{ "VNODES", "VNodeGUID         , NumPorts, VNodeDesc" },
	{ "VPORTS", "PortGUID          , Index, VPortGUID         , VNodeGUID         , VPortNum, "
		    "State , IsLidRequired, VPortLidIndex, VPortLid, ActiveLid" },
};

struct section_text {
	GString *text;
	unsigned rows;
};

static struct row row_of(const struct fabric *fabric, uint32_t port, uint32_t endpoint)
{
	const struct fabric_vport *vport = fabric->endpoints[endpoint].vport;
	struct row row = {
		.port_guid = fabric_endpoint_at(fabric, port)->guid,
		.port_lid = fabric_endpoint_at(fabric, port)->lid,
		.index_cap = fabric->ports[port].vports->info.vport_cap,
		.index_top = fabric->ports[port].vports->info.index_top,
		.guid = vport->info.guid,
		.node_guid = vport->node.node_guid,
		.index = vport->index,
		.lid_index = vport->info.lid_by_index,
		.own_lid = vport->info.lid,
		.active_lid = fabric_endpoint_lid(fabric, endpoint),
		.node_ports = vport->node.port_count,
		.number = vport->node.local_port,
		.state = vport->info.state,
		.lid_required = vport->info.lid_required,
	};

	memcpy(row.description, vport->description, sizeof(row.description));
	return row;
}

GBytes *vport_dump_rows(const struct fabric *fabric)
{
	GByteArray *rows = g_byte_array_new();

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		for (unsigned index = 0; index < fabric_vport_count(fabric, port); index++) {
			uint32_t endpoint = fabric_vport_at(fabric, port, index);

			if (endpoint == NO_INDEX)
				continue;

			struct row row = row_of(fabric, port, endpoint);

			g_byte_array_append(rows, (const uint8_t *)&row, sizeof(row));
		}
	}
	return g_byte_array_free_to_bytes(rows);
}

static GString *next_row(struct section_text *section)
{
	section->rows++;
	return section->text;
}

/* A guest chooses its own description, and readers split lines at commas. */
static void add_node(struct section_text *section, const struct row *row)
{
	g_autofree char *name = text_printable(row->description, sizeof(row->description));

	g_string_append_printf(next_row(section), GUID_FORMAT ", %-8u, \"%s\"\n", row->node_guid,
			       row->node_ports, g_strdelimit(name, "\",", ' '));
}

static void add_vport(struct section_text *section, const struct row *row)
{
	static const char *const states[] = { "DOWN", "DOWN", "INIT", "ARMED", "ACTIVE" };

	g_string_append_printf(next_row(section),
			       GUID_FORMAT ", %-5u, " GUID_FORMAT ", " GUID_FORMAT
					   ", %-8u, %-6s, %-13u, %-13u, %-8u, %u\n",
			       row->port_guid, row->index, row->guid, row->node_guid, row->number,
			       states[row->state <= LINK_ACTIVE ? row->state : 0],
			       row->lid_required, row->lid_index, row->own_lid, row->active_lid);
}

static void fill(struct section_text *texts, GBytes *bytes)
{
	size_t size;
	const struct row *rows = g_bytes_get_data(bytes, &size);
	g_autoptr(GHashTable) nodes = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < size / sizeof(*rows); i++) {
		const struct row *row = &rows[i];

		if (!i || row->port_guid != rows[i - 1].port_guid)
			g_string_append_printf(next_row(&texts[PORTS]),
					       GUID_FORMAT ", %-5u, %-8u, %u\n", row->port_guid,
					       row->port_lid, row->index_cap, row->index_top);
		if (g_hash_table_add(nodes, (gpointer)&row->node_guid))
			add_node(&texts[VNODES], row);
		add_vport(&texts[VPORTS], row);
	}
}

/* Its cells have fixed widths, so its length does not depend on the `offset` at which it ends. */
static char *format_index(const struct section_text *texts, size_t offset)
{
	/* The comment, a blank line, the index's own lines, and another blank line come first. */
	unsigned line = 2 + 3 + SECTIONS + 1 + 1;
	GString *index = g_string_new("START_INDEX_TABLE\n"
				      "Name    , Offset    , Size      , Line      , Rows\n");

	for (unsigned i = 0; i < SECTIONS; i++) {
		g_string_append_printf(index, "%-8s, %-10zu, %-10zu, %-10u, %-10u\n",
				       sections[i].name, offset, texts[i].text->len, line,
				       texts[i].rows);
		offset += texts[i].text->len + 1;
		line += 3 + texts[i].rows + 1;
	}
	return g_string_free(g_string_append(index, "END_INDEX_TABLE\n\n"), FALSE);
}

char *vport_dump_format(GBytes *rows, GDateTime *now)
{
	g_autofree char *time = g_date_time_format(now, "%F %T %z");
	GString *out = g_string_new(NULL);
	struct section_text texts[SECTIONS] = { 0 };

	for (unsigned i = 0; i < SECTIONS; i++) {
		texts[i].text = g_string_new(NULL);
		g_string_printf(texts[i].text, "START_%s\n%s\n", sections[i].name,
				sections[i].columns);
	}
	fill(texts, rows);
	for (unsigned i = 0; i < SECTIONS; i++)
		g_string_append_printf(texts[i].text, "END_%s\n", sections[i].name);
	g_string_printf(out, "# VIRTUALIZATION_SMDB version 1.4, written by Weft at %s\n\n", time);

	g_autofree char *draft = format_index(texts, 0);
	g_autofree char *index = format_index(texts, out->len + strlen(draft));

	g_string_append(out, index);
	for (unsigned i = 0; i < SECTIONS; i++) {
		g_string_append_printf(out, "%s\n", texts[i].text->str);
		g_string_free(texts[i].text, TRUE);
	}
	return g_string_free(out, FALSE);
}
