/* Random policies, as plain data for the checks and as the files that managers read. */
#include "campaign/trial.h"

/* Every port, and then the guests. */
#define FOR_MEMBERS(port, trial) \
	for (uint32_t port = 0; (port) < PORTS_MAX; (port) = next_member(trial, port))

static uint32_t next_member(const struct trial *trial, uint32_t port)
{
	if (port + 1 != sim_port_count(trial->sim))
		return port + 1;
	return trial->has_guests ? FIRST_GUEST : PORTS_MAX;
}

const struct qos_variant qos_variants[2] = {
	{ { 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3 }, { 16, 32, 1 }, { 4, 0, 0 } },
	{ { 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7 }, { 8, 8, 64 }, { 0, 2, 9 } },
};

bool rules_may_use_vls(const struct rules *rules)
{
	return g_strv_contains((const char *const[]){ "lash", "dfsssp", "nue", "torus-2QoS", NULL },
			       rules->engine) ||
	       rules->auto_max_vls > 1;
}

static const char *draw_engine(struct trial *trial)
{
	static const char *const engines[] = { "minhop", "updn", "dnup",   "ftree", "dor",
					       "lash",	 "sssp", "dfsssp", "nue" };

	if (trial->torus_file >= 0 && one_in(trial, 3))
		return "torus-2QoS";
	return one_in(trial, 2) ? "auto" : engines[draw(trial, G_N_ELEMENTS(engines))];
}

void rules_draw_partitions(struct trial *trial)
{
	enum standing by_default = one_in(trial, 3) ? FULL_MEMBER : LIMITED_MEMBER;

	FOR_MEMBERS(port, trial) {
		uint8_t *membership = trial->rules.membership[port];
		bool is_host = port >= FIRST_GUEST ||
			       (is_end_port(trial, port) && !is_on_switch(trial, port));

		membership[0] = by_default;
		for (unsigned tenant = 1; is_host && tenant <= TENANTS; tenant++)
			membership[tenant] = draw(trial, FULL_MEMBER + 1);
	}
}

static void draw_key(struct trial *trial)
{
	trial->rules.m_key = one_in(trial, 5) ? 0 : 0x1000 + draw(trial, 4);
	trial->rules.m_key_protection = draw(trial, 3);

	/* A manager that never met the one that gave out such keys cannot know the ports. */
	trial->rules.m_key_per_port =
		trial->rules.m_key && manager_count(trial) == 1 && one_in(trial, 2);
	trial->had_own_keys |= trial->rules.m_key_per_port;
	if (trial->rules.m_key_per_port)
		trial->rules.m_key_protection = 2;
}

void rules_draw(struct trial *trial)
{
	struct rules *rules = &trial->rules;

	rules->engine = draw_engine(trial);
	rules->qos = one_in(trial, 2) || strcmp(rules->engine, "torus-2QoS") == 0;
	rules->auto_max_vls = one_in(trial, 2) ? 1 : 8;
	rules->qos_variant = draw(trial, 2);
	rules->optimized_sl2vl = !one_in(trial, 4);
	rules->enforce = !one_in(trial, 5);
	rules->lists_managers = one_in(trial, 2);
	rules->lmc = one_in(trial, 6);
	rules->max_op_vls = one_in(trial, 4) ? 1 + draw(trial, 4) : 5;
	if (one_in(trial, 3))
		draw_key(trial);
	rules_draw_partitions(trial);
}

/* A manager that was down, or could not save, while a key was in use cannot know that key. */
static bool all_can_learn_key(const struct trial *trial)
{
	for (unsigned i = 0; manager_count(trial) > 1 && i < manager_count(trial); i++)
		if (!nth_manager(trial, i)->sm || trial->disk_full[i])
			return false;
	return true;
}

void rules_change(struct trial *trial)
{
	if (one_in(trial, 2)) {
		rules_draw_partitions(trial);
		trial->may_inherit = manager_count(trial) > 1;
	}
	if (one_in(trial, 3))
		trial->rules.engine = draw_engine(trial);
	if (one_in(trial, 3))
		trial->rules.qos_variant ^= 1;
	if (one_in(trial, 4) && all_can_learn_key(trial))
		draw_key(trial);
}

static char *partitions_text(const struct trial *trial)
{
	static const char *const words[] = { [LIMITED_MEMBER] = "limited", [FULL_MEMBER] = "full" };
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Default=0x7fff, ipoib : ALL=%s, SELF=full;\n",
			words[trial->rules.membership[0][0]]);
	for (unsigned filler = 0; trial->wide && filler < FILLER_PARTITIONS; filler++)
		g_string_append_printf(text, "f%u=0x%x, ipoib : ALL_CAS=limited;\n", filler,
				       FIRST_FILLER_KEY + filler);
	for (unsigned tenant = 1; tenant <= TENANTS; tenant++) {
		const char *separator = "";

		g_string_append_printf(text, "t%u=0x%x :", tenant,
				       partition_key(tenant, LIMITED_MEMBER));
		FOR_MEMBERS(port, trial) {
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

static void append_qos(GString *text, const struct qos_variant *qos)
{
	g_string_append(text, "qos TRUE\nqos_sl2vl");
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		g_string_append_printf(text, "%c%u", sl ? ',' : ' ', qos->vls[sl]);
	g_string_append_printf(
		text, "\nqos_vlarb_low 0:%u,1:%u,2:%u\nqos_vlarb_high 0:%u,1:%u,2:%u\n",
		qos->low[0], qos->low[1], qos->low[2], qos->high[0], qos->high[1], qos->high[2]);
}

static char *config_text(const struct trial *trial, unsigned priority)
{
	const struct rules *rules = &trial->rules;
	GString *text = g_string_new(NULL);

	g_string_printf(
		text,
		"routing_engine %s\nlmc %u\nmax_op_vls %u\nauto_max_vls %u\nsm_priority %u\n"
		"m_key 0x%" PRIx64 "\nm_key_protection_level %u\npart_enforce %s\n"
		"use_optimized_slvl %s\n",
		rules->engine, rules->lmc, rules->max_op_vls, rules->auto_max_vls, priority,
		rules->m_key, rules->m_key_protection, rules->enforce ? "both" : "off",
		rules->optimized_sl2vl ? "TRUE" : "FALSE");
	g_string_append_printf(text, "m_key_per_port %d\nsm_key 0x%x\n", rules->m_key_per_port,
			       CAMPAIGN_SM_KEY);
	for (unsigned i = 0; rules->lists_managers && i < manager_count(trial); i++)
		g_string_append_printf(text, "%s" GUID_FORMAT "%s", i ? "," : "allowed_sm_guids ",
				       trial->ports[nth_manager(trial, i)->port].own_guid,
				       i + 1 == manager_count(trial) ? "\n" : "");
	if (trial->has_guests)
		g_string_append(text, "virt_enabled 2\n");
	if (rules->qos)
		append_qos(text, &qos_variants[rules->qos_variant]);
	if (trial->torus_file >= 0)
		g_string_append_printf(text, "torus_config /proc/self/fd/%d\n", trial->torus_file);
	return g_string_free(text, FALSE);
}

static void note_grants(struct trial *trial)
{
	FOR_MEMBERS(port, trial)
		for (unsigned partition = 0; partition <= TENANTS; partition++)
			trial->ports[port].granted[partition] |=
				BIT(trial->rules.membership[port][partition] + 1) - 1;
	for (unsigned i = 0; i < manager_count(trial); i++)
		trial->ports[nth_manager(trial, i)->port].granted[0] |= BIT(FULL_MEMBER);
}

void rules_forget_former(struct trial *trial)
{
	FOR_MEMBERS(port, trial)
		memset(trial->ports[port].granted, 0, sizeof(trial->ports[port].granted));
	note_grants(trial);
	trial->may_inherit = false;
}

void rules_apply(struct trial *trial)
{
	const struct rules *rules = &trial->rules;
	g_autofree char *partitions = partitions_text(trial);

	trial_tell(trial, "policy: engine %s, qos %d, lmc %u, m_key 0x%" PRIx64 " at level %u%s",
		   rules->engine, rules->qos, rules->lmc, rules->m_key, rules->m_key_protection,
		   rules->m_key_per_port ? " for each port" : "");
	note_grants(trial);
	for (unsigned i = 0; i < manager_count(trial); i++) {
		struct manager *manager = nth_manager(trial, i);
		g_autofree char *config = config_text(trial, manager->port % 3);

		manager_configure(manager, &(struct settings_texts){ config, partitions });
	}
}
