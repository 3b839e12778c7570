#include "web/tenant_metrics.h"

#include "web/exposition.h"

void tenant_metrics_write(const json_t *partitions, GString *out)
{
	static const char *const memberships[] = { "full", "limited" };
	const json_t *list = json_object_get(partitions, "partitions");

	exposition_family(out, "weft_partition_members", "Ports that hold a partition's P_Key.");
	FOR_ITEMS(partition, list) {
		for (unsigned i = 0; i < G_N_ELEMENTS(memberships); i++) {
			g_string_append_printf(out, "weft_partition_members{pkey=\"%s\",name=",
					       member_text(partition, "pkey"));
			exposition_quote(out, member_text(partition, "name"));
			g_string_append_printf(out, ",membership=\"%s\"} %" PRId64 "\n",
					       memberships[i],
					       member_integer(partition, memberships[i]));
		}
	}
}
