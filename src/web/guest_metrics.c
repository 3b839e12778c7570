#include "web/guest_metrics.h"

#include "web/exposition.h"

static void write_port(const json_t *entry, const char *state, GString *out)
{
	const json_t *port = json_object_get(entry, "port");

	g_string_append(out, "weft_guests{node=");
	exposition_quote(out, member_text(port, "node"));
	g_string_append_printf(out, ",guid=\"%s\",port=\"%" PRId64 "\",state=\"%s\"} %" PRId64 "\n",
			       member_text(port, "guid"), member_integer(port, "port"), state,
			       member_integer(entry, state));
}

void guest_metrics_write(const json_t *partitions, bool only_problems, GString *out)
{
	exposition_family(out, "weft_guests", "SR-IOV guests on a host's port.");
	FOR_ITEMS(entry, json_object_get(partitions, "guests_by_port")) {
		if (only_problems && !member_integer(entry, "waiting"))
			continue;
		write_port(entry, "active", out);
		write_port(entry, "waiting", out);
	}
}
