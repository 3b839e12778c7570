/* Writes port counters as OpenSM's console and its opensm_port_counters.log do. */
#include "report/reports.h"
#include "settings/settings.h"

/* The columns of opensm_port_counters.log, in its order. */
static const struct {
	const char *name;
	enum counter counter;
} columns[] = {
	{ "symbol_err_cnt", COUNTER_SYMBOL_ERRORS },
	{ "link_err_recover", COUNTER_LINK_RECOVERIES },
	{ "link_downed", COUNTER_LINK_DOWNED },
	{ "rcv_err", COUNTER_RCV_ERRORS },
	{ "rcv_rem_phys_err", COUNTER_RCV_REMOTE_ERRORS },
	{ "rcv_switch_relay_err", COUNTER_RCV_RELAY_ERRORS },
	{ "xmit_discards", COUNTER_XMIT_DISCARDS },
	{ "xmit_constraint_err", COUNTER_XMIT_CONSTRAINT_ERRORS },
	{ "rcv_constraint_err", COUNTER_RCV_CONSTRAINT_ERRORS },
	{ "link_int_err", COUNTER_LINK_INTEGRITY_ERRORS },
	{ "buf_overrun_err", COUNTER_BUFFER_OVERRUNS },
	{ "vl15_dropped", COUNTER_VL15_DROPPED },
	{ "xmit_wait", COUNTER_XMIT_WAIT },
	{ "xmit_data", COUNTER_XMIT_DATA },
	{ "rcv_data", COUNTER_RCV_DATA },
	{ "xmit_pkts", COUNTER_XMIT_PACKETS },
	{ "rcv_pkts", COUNTER_RCV_PACKETS },
	{ "unicast_xmit_pkts", COUNTER_UNICAST_XMIT_PACKETS },
	{ "unicast_rcv_pkts", COUNTER_UNICAST_RCV_PACKETS },
	{ "multicast_xmit_pkts", COUNTER_MULTICAST_XMIT_PACKETS },
	{ "multicast_rcv_pkts", COUNTER_MULTICAST_RCV_PACKETS },
};

static char *format_time(const struct snapshot *snapshot, uint64_t time_us)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(
		((int64_t)time_us + snapshot->wall_offset_us) / G_USEC_PER_SEC);

	return g_date_time_format(time, "%a %b %d %H:%M:%S %Y");
}

static void append_port(GString *out, const struct snapshot *snapshot, uint32_t port, bool machine)
{
	const struct fabric_node *node = fabric_node_of(&snapshot->fabric, port);
	const struct perf_reading *reading = snapshot_reading(snapshot, port);
	g_autofree char *since = format_time(snapshot, snapshot->counting_since_us);
	g_autofree char *read = format_time(snapshot, reading->read_us);
	const char *active = node->present ? "TRUE" : "FALSE";
	unsigned number = snapshot->fabric.ports[port].number;

	if (machine)
		g_string_append_printf(out, "%s\t0x%" PRIx64 "\t%s\t%u\t%s\t%s\t%s", node->name,
				       node->info.node_guid, active, number, since, read, read);
	else
		g_string_append_printf(out, "\"%s\" 0x%" PRIx64 " active %s port %u (read %s)",
				       node->name, node->info.node_guid, active, number, read);
	for (unsigned i = 0; i < G_N_ELEMENTS(columns); i++) {
		if (!machine)
			g_string_append_printf(out, "\n     %-21s: ", columns[i].name);
		g_string_append_printf(out, "%s%" PRIu64, machine ? "\t" : "",
				       reading->totals[columns[i].counter]);
	}
	g_string_append_c(out, '\n');
}

static GString *format_counters(const struct snapshot *snapshot, bool machine)
{
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	GString *out = g_string_new(NULL);

	if (machine) {
		g_string_append(out, "Name\tGUID\tActive\tPort\tLast Reset\tLast Error Update\t"
				     "Last Data Update");
		for (unsigned i = 0; i < G_N_ELEMENTS(columns); i++)
			g_string_append_printf(out, "\t%s", columns[i].name);
		g_string_append_c(out, '\n');
	}
	for (unsigned i = 0; i < ports->len; i++)
		if (snapshot_reading(snapshot, g_array_index(ports, uint32_t, i)))
			append_port(out, snapshot, g_array_index(ports, uint32_t, i), machine);
	return out;
}

json_t *report_counters_dump(struct snapshot *snapshot)
{
	const struct config *config = snapshot->settings->config;
	g_autoptr(GString) text = format_counters(
		snapshot, g_strcmp0(argument_text(snapshot->arguments, "value"), "mach") == 0);
	g_autofree char *path = config->event_db_dump_file
					? g_strdup(config->event_db_dump_file)
					: g_build_filename(config->dump_files_dir,
							   "opensm_port_counters.log", NULL);

	if (!g_file_set_contents(path, text->str, (gssize)text->len, &snapshot->error))
		return NULL;
	return json_pack("{so}", "file", describe_text(path));
}

json_t *report_counters_text(struct snapshot *snapshot)
{
	g_autoptr(GString) text = format_counters(snapshot, false);

	return json_pack("{ss}", "text",
			 text->len ? text->str : "No counters have been read there.");
}
