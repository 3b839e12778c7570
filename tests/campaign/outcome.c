/* What the simulator's devices must hold once the fabric has come to rest. */
#include "campaign/trial.h"
#include "config/security.h"
#include "support/rivals.h"

static char *check_keys(const struct trial *trial, uint32_t port, uint32_t owner, uint32_t master)
{
	bool has_fillers = trial->wide && node_of_port(trial, owner)->info.type == NODE_ADAPTER;
	unsigned wanted = has_fillers ? FILLER_PARTITIONS : 0, held = 0;
	char *complaint = tenants_check(trial, port, owner, &wanted);

	if (complaint)
		return complaint;
	for (unsigned partition = 0; partition <= TENANTS; partition++) {
		enum standing membership = partition == 0 && owner == master
						   ? FULL_MEMBER
						   : trial->rules.membership[owner][partition];

		if (port != owner)
			membership = MAX(membership, guests_standing(trial, owner, partition));
		if (membership == NO_MEMBER)
			continue;
		wanted++;
		if (!sim_has_pkey(trial->sim, port, partition_key(partition, membership)))
			return audit_complain(trial->sim, port, "lacks P_Key 0x%04x",
					      partition_key(partition, membership));
	}
	for (unsigned place = 0; place < sim_pkey_capacity(trial->sim, port); place++)
		held += (sim_pkey(trial->sim, port, place) & PKEY_DEFAULT) != 0;
	return held == wanted ? NULL : audit_complain(trial->sim, port, "holds a P_Key too many");
}

static char *check_m_key(const struct trial *trial, uint32_t port)
{
	const struct port_info *info = &sim_port(trial->sim, port)->info;

	uint64_t guid = sim_port(trial->sim, port)->guid, secret = trial->rules.m_key;

	if (info->m_key == (trial->rules.m_key_per_port ? m_key_derive(secret, guid) : secret) &&
	    (!info->m_key || info->m_key_protection == trial->rules.m_key_protection))
		return NULL;
	return audit_complain(trial->sim, port, "has the wrong M_Key or protection");
}

/* A VL that the link lacks wraps round onto one that it has. */
static unsigned vl_on(const struct sim_port *port, unsigned vl)
{
	return vl % (1U << (port->info.operational_vls - 1));
}

/* An engine that uses VLs makes its own tables, which the audit has judged by their effect. */
static char *check_sl2vl(const struct trial *trial, uint32_t index)
{
	const struct qos_variant *qos = &qos_variants[trial->rules.qos_variant];

	for (unsigned input = 0; input <= node_of_port(trial, index)->info.port_count; input++)
		for (unsigned sl = 0; sl < SL_COUNT; sl++)
			if (sl2vl_vl(sim_sl2vl(trial->sim, index, input), sl) !=
			    vl_on(sim_port(trial->sim, index), qos->vls[sl]))
				return audit_complain(trial->sim, index,
						      "has the wrong SL2VL for input %u", input);
	return NULL;
}

static char *check_vlarb(const struct trial *trial, uint32_t index, bool high)
{
	const struct qos_variant *qos = &qos_variants[trial->rules.qos_variant];
	const struct sim_port *port = sim_port(trial->sim, index);
	struct vlarb_block held = sim_vlarb(trial->sim, index, high ? 3 : 1);
	unsigned capacity = high ? port->info.vlarb_high_cap : port->info.vlarb_low_cap;

	for (unsigned i = 0; i < MIN(capacity, G_N_ELEMENTS(held.entries)); i++) {
		unsigned weight = i < G_N_ELEMENTS(qos->low) ? (high ? qos->high : qos->low)[i] : 0;

		if (held.entries[i].weight != weight ||
		    (weight && held.entries[i].vl != vl_on(port, i)))
			return audit_complain(trial->sim, index, "has the wrong VLArb entry %u", i);
	}
	return NULL;
}

static char *check_settings(const struct trial *trial, uint32_t index)
{
	const struct sim_port *port = sim_port(trial->sim, index);
	char *complaint = is_end_port(trial, index) ? check_m_key(trial, index) : NULL;

	if (!trial->rules.qos || !port->number || port->info.vl_cap == 1)
		return complaint;
	if (!complaint && !rules_may_use_vls(&trial->rules))
		complaint = check_sl2vl(trial, index);
	if (!complaint)
		complaint = check_vlarb(trial, index, false);
	return complaint ? complaint : check_vlarb(trial, index, true);
}

static bool is_in_use(const struct trial *trial, const bool *linked, uint32_t port)
{
	return linked[sim_end_port(trial->sim, port)] &&
	       sim_port(trial->sim, port)->info.state == LINK_ACTIVE;
}

char *outcome_check_keys(const struct trial *trial)
{
	uint32_t master = scenario_master(trial->scenario)->port;
	bool linked[PORTS_MAX] = { 0 };
	char *complaint = NULL;

	world_mark_linked(trial, master, linked);
	for (uint32_t port = 0; port < sim_port_count(trial->sim) && !complaint; port++) {
		uint32_t peer = sim_port(trial->sim, port)->peer;

		if (!is_in_use(trial, linked, port))
			continue;
		if (is_end_port(trial, port))
			complaint = check_keys(trial, port, port, master);
		else if (trial->rules.enforce && !is_on_switch(trial, peer))
			complaint = check_keys(trial, port, peer, master);
		if (!complaint)
			complaint = guests_check_keys(trial, port);
	}
	return complaint;
}

/* A master that took over amid a change of partitions keeps the keys that it found, and says so. */
bool outcome_is_inherited(const struct trial *trial)
{
	return trial->may_inherit &&
	       rival_finding(scenario_master(trial->scenario), "policy_differs");
}

char *outcome_check(struct trial *trial)
{
	char *complaint = scenario_audit(trial->scenario);
	bool linked[PORTS_MAX] = { 0 };

	if (complaint)
		return complaint;
	world_mark_linked(trial, scenario_master(trial->scenario)->port, linked);
	if (!outcome_is_inherited(trial))
		complaint = outcome_check_keys(trial);
	for (uint32_t port = 0; port < sim_port_count(trial->sim) && !complaint; port++)
		if (is_in_use(trial, linked, port))
			complaint = check_settings(trial, port);
	return complaint ? complaint : hosts_check(trial, linked);
}
