/* Random policies, as plain data for the checks and as the files that managers read. */
#include "campaign/trial.h"

static const char *draw_engine(struct trial *trial)
{
	static const char *const engines[] = { "minhop", "updn", "dnup",   "ftree", "dor",
					       "lash",	 "sssp", "dfsssp", "nue" };

	return one_in(trial, 2) ? "auto" : engines[draw(trial, G_N_ELEMENTS(engines))];
}

static void draw_partitions(struct trial *trial)
{
	enum standing by_default = one_in(trial, 3) ? FULL_MEMBER : LIMITED_MEMBER;

	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++) {
		uint8_t *membership = trial->rules.membership[port];
		bool is_host = is_end_port(trial, port) && !is_on_switch(trial, port);

		membership[0] = by_default;
		for (unsigned tenant = 1; is_host && tenant <= TENANTS; tenant++)
			membership[tenant] = draw(trial, FULL_MEMBER + 1);
	}
}

static void draw_key(struct trial *trial)
{
	trial->rules.m_key = one_in(trial, 5) ? 0 : 0x1000 + draw(trial, 4);
	trial->rules.m_key_protection = draw(trial, 3);
}

void rules_draw(struct trial *trial)
{
	struct rules *rules = &trial->rules;

	rules->engine = draw_engine(trial);
	rules->qos = one_in(trial, 2);
	rules->qos_variant = draw(trial, 2);
	rules->optimized_sl2vl = !one_in(trial, 4);
	rules->enforce = !one_in(trial, 5);
	rules->lmc = one_in(trial, 6);
	rules->max_op_vls = one_in(trial, 4) ? 1 + draw(trial, 4) : 5;
	if (one_in(trial, 3))
		draw_key(trial);
	draw_partitions(trial);
}

void rules_change(struct trial *trial)
{
	trial->reloaded = true;
	if (one_in(trial, 2))
		draw_partitions(trial);
	if (one_in(trial, 3))
		trial->rules.engine = draw_engine(trial);
	if (one_in(trial, 3))
		trial->rules.qos_variant ^= 1;
	/* A manager that was down while another changed the key cannot know the one in between. */
	if (one_in(trial, 4) && manager_count(trial) == 1)
		draw_key(trial);
}

static char *partitions_text(const struct trial *trial)
{
	static const char *const words[] = { [LIMITED_MEMBER] = "limited", [FULL_MEMBER] = "full" };
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Default=0x7fff, ipoib : ALL=%s, SELF=full;\n",
			words[trial->rules.membership[0][0]]);
	for (unsigned tenant = 1; tenant <= TENANTS; tenant++) {
		const char *separator = "";

		g_string_append_printf(text, "t%u=0x%x :", tenant,
				       partition_key(tenant, LIMITED_MEMBER));
		for (uint32_t port = 0; port < sim_port_count(trial->sim); port++) {
			enum standing membership = trial->rules.membership[port][tenant];

			if (membership == NO_MEMBER)
				continue;
			g_string_append_printf(text, "%s " GUID_FORMAT "=%s", separator,
					       trial->ports[port].own_guid, words[membership]);
			separator = ",";
		}
		g_string_append(text, " ;\n");
	}
	return g_string_free(text, FALSE);
}

static char *config_text(const struct rules *rules, unsigned priority)
{
	static const char *const qos_tables[] = {
		"qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3\nqos_vlarb_low 0:16,1:32\n",
		"qos_sl2vl 0,0,1,1,2,2,3,3,4,4,5,5,6,6,7,7\nqos_vlarb_low 0:8,1:8,2:64\n",
	};

	return g_strdup_printf("routing_engine %s\nlmc %u\nmax_op_vls %u\nsm_priority %u\n"
			       "m_key 0x%" PRIx64 "\nm_key_protection_level %u\npart_enforce %s\n"
			       "qos %s\nuse_optimized_slvl %s\n%s",
			       rules->engine, rules->lmc, rules->max_op_vls, priority, rules->m_key,
			       rules->m_key_protection, rules->enforce ? "both" : "off",
			       rules->qos ? "TRUE" : "FALSE",
			       rules->optimized_sl2vl ? "TRUE" : "FALSE",
			       rules->qos ? qos_tables[rules->qos_variant] : "");
}

void rules_apply(struct trial *trial)
{
	const struct rules *rules = &trial->rules;
	g_autofree char *partitions = partitions_text(trial);

	trial_tell(trial, "policy: engine %s, qos %d, lmc %u, m_key 0x%" PRIx64 " at level %u",
		   rules->engine, rules->qos, rules->lmc, rules->m_key, rules->m_key_protection);
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++)
		for (unsigned partition = 0; partition <= TENANTS; partition++)
			trial->ports[port].ever_granted[partition] |=
				BIT(rules->membership[port][partition] + 1) - 1;
	for (unsigned i = 0; i < manager_count(trial); i++) {
		struct manager *manager = nth_manager(trial, i);
		g_autofree char *config = config_text(rules, manager->port % 3);

		trial->ports[manager->port].ever_granted[0] |= BIT(FULL_MEMBER);
		manager_configure(manager, &(struct settings_texts){ config, partitions });
	}
}
