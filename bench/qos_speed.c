/*
 * PathRecords a second on one thread, with no QoS rule and with one for each of many tenants. Each
 * tenant has a port group, named by its partition or by its ports' GUIDs, and a rule for that
 *group.
 *
 *	qos_speed [SHAPE [TENANTS]]
 */
#include <stdio.h>

#include "sa_load.h"

enum naming { NO_RULES, BY_PKEY, BY_PARTITION, BY_GUID };

static char *write_partitions(const GArray *hosts, unsigned tenants)
{
	GString *text = g_string_new("Default=0x7fff : ALL=full;\n");
	unsigned count = hosts->len;

	INVARIANT(count > 0);
	for (unsigned i = 0; i < count || i < tenants; i++)
		g_string_append_printf(text, "t%u=%u : " GUID_FORMAT "=full;\n", i % tenants,
				       i % tenants + 1,
				       g_array_index(hosts, struct host, i % count).guid);
	return g_string_free(text, FALSE);
}

static char *write_rules(const GArray *hosts, unsigned tenants, enum naming naming)
{
	GString *text = g_string_new("port-groups\n");

	for (unsigned t = 0; naming >= BY_PARTITION && t < tenants; t++) {
		g_string_append_printf(text, "port-group\nname: g%u\n", t);
		if (naming == BY_PARTITION)
			g_string_append_printf(text, "partition: t%u\n", t);
		for (unsigned i = t % hosts->len; naming == BY_GUID && i < hosts->len; i += tenants)
			g_string_append_printf(text, "port-guid: " GUID_FORMAT "\n",
					       g_array_index(hosts, struct host, i).guid);
		g_string_append(text, "end-port-group\n");
	}
	g_string_append(text, "end-port-groups\nqos-levels\nqos-level\nname: default\nsl: 0\n"
			      "end-qos-level\nqos-level\nname: own\nsl: 1\nend-qos-level\n"
			      "end-qos-levels\nqos-match-rules\n");
	for (unsigned t = 0; naming != NO_RULES && t < tenants; t++)
		g_string_append_printf(text, "qos-match-rule\n%s%u\nqos-level-name: own\n%s\n",
				       naming == BY_PKEY ? "pkey: " : "source: g",
				       naming == BY_PKEY ? t + 1 : t, "end-qos-match-rule");
	return g_string_free(g_string_append(text, "end-qos-match-rules\n"), FALSE);
}

static double measure(struct manager *manager, const GArray *hosts, unsigned tenants,
		      enum naming naming)
{
	g_autofree char *partitions = write_partitions(hosts, tenants);
	g_autofree char *rules = write_rules(hosts, tenants, naming);
	struct settings *settings = settings_from_texts(
		&(struct settings_texts){ "qos TRUE", partitions, rules }, NULL, NULL);
	struct published view = *sm_published(manager->sm);
	struct tally tally = { .transport.send = count_reply };
	struct requester *requester = requester_new(&tally.transport);

	INVARIANT(settings);
	view.settings = settings;

	struct sa *sa = sa_new(&view, requester, &manager->log.log, sm_findings(manager->sm));
	double rate = paths_per_second(sa, &tally, hosts, IPOIB_PATH_MASK);

	sa_free(sa);
	requester_free(requester);
	settings_unref(settings);
	return rate;
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "no_rules", "by_pkey", "by_partition", "by_guid" };
	struct scenario *scenario = scenario_new(argc > 1 ? argv[1] : "fattree3 36");
	unsigned tenants = argc > 2 ? g_ascii_strtoull(argv[2], NULL, 10) : 4000;
	struct manager *manager = scenario_start(scenario, NULL, "qos TRUE", NULL);

	if (!tenants || !scenario_settle(scenario, SECONDS(3600))) {
		fprintf(stderr, "qos_speed: there is no tenant, or the fabric did not come up\n");
		return 1;
	}

	g_autoptr(GArray) hosts = list_hosts(sm_routes(manager->sm)->graph);

	printf("{\"hosts\": %u, \"tenants\": %u", hosts->len, tenants);
	for (enum naming naming = 0; naming < G_N_ELEMENTS(names); naming++)
		printf(", \"%s\": %.0f", names[naming], measure(manager, hosts, tenants, naming));
	puts("}");
	scenario_free(scenario);
	return 0;
}
