#include "support/tenancy.h"

#include "support/check.h"

char *tenancy_try(struct manager *manager, enum tenant_action action, uint16_t pkey,
		  const char *hosts)
{
	g_auto(GStrv) names = g_strsplit(hosts, " ", 0);
	unsigned count = g_strv_length(names);
	g_autofree struct tenant_member *members = g_new0(struct tenant_member, count);
	struct tenant_change change = { action, pkey, .members = members, .member_count = count };
	struct tenant_effect effect = { 0 };
	g_autoptr(GError) error = NULL;

	for (unsigned i = 0; i < count; i++)
		members[i].guid =
			sim_port(manager->scenario->sim, scenario_port(manager->scenario, names[i]))
				->guid;
	sm_change_tenant(manager->sm, &change, false, &effect, &error);
	tenant_effect_clear(&effect);
	return error ? g_strdup(error->message) : NULL;
}

void tenancy_do(struct manager *manager, enum tenant_action action, uint16_t pkey,
		const char *hosts)
{
	g_autofree char *refusal = tenancy_try(manager, action, pkey, hosts);

	if (refusal)
		fail_msg("%s", refusal);
	scenario_run_for(manager->scenario, MS(20));
}

char *tenancy_holders(const struct scenario *scenario, uint16_t key)
{
	const struct sim *sim = scenario->sim;
	GString *names = g_string_new(NULL);

	for (uint32_t node = 0; node < sim_node_count(sim); node++)
		if (sim_node(sim, node)->info.type == NODE_ADAPTER &&
		    sim_has_pkey(sim, sim_port_of(sim, node, 1), key))
			g_string_append_printf(names, "%s%s", names->len ? " " : "",
					       (const char *)sim_node(sim, node)->description);
	return g_string_free(names, FALSE);
}
