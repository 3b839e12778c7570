/* What the simulator's devices must hold once the fabric has come to rest. */
#include "campaign/trial.h"
#include "config/qos_tables.h"
#include "sa/sa.h"

static char *check_keys(const struct trial *trial, uint32_t port, uint32_t owner, uint32_t master)
{
	unsigned wanted = 0, held = 0;

	for (unsigned partition = 0; partition <= TENANTS; partition++) {
		enum standing membership = partition == 0 && owner == master
						   ? FULL_MEMBER
						   : trial->rules.membership[owner][partition];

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

	if (info->m_key == trial->rules.m_key &&
	    (!info->m_key || info->m_key_protection == trial->rules.m_key_protection))
		return NULL;
	return audit_complain(trial->sim, port, "has the wrong M_Key or protection");
}

/* An engine that uses lanes makes its own SL2VL tables, which the audit has judged. */
static char *check_qos(const struct trial *trial, uint32_t index, const struct manager *master)
{
	const struct config *config = master->settings->config;
	const struct sim_port *port = sim_port(trial->sim, index);
	const struct sim_node *node = node_of_port(trial, index);
	const struct port_info *info = &port->info;
	enum qos_port_type type = qos_port_type(node->info.type, port->number);
	const struct routes *routes = sm_routes(master->sm);

	if (info->vl_cap == 1)
		return NULL;
	for (unsigned input = 0; !routes->vls && input <= node->info.port_count; input++)
		if (sim_sl2vl(trial->sim, index, input) !=
		    qos_sl2vl(config, type, info->operational_vls))
			return audit_complain(trial->sim, index, "has the wrong SL2VL for input %u",
					      input);
	for (unsigned number = 1; number <= VLARB_BLOCKS; number++) {
		struct vlarb_block wanted, held = sim_vlarb(trial->sim, index, number);
		unsigned count = qos_vlarb(config, type, info->operational_vls, info->vlarb_low_cap,
					   info->vlarb_high_cap, number, &wanted);

		if (memcmp(&wanted, &held, count * sizeof(held.entries[0])) != 0)
			return audit_complain(trial->sim, index, "has the wrong VLArb block %u",
					      number);
	}
	return NULL;
}

static char *check_port(const struct trial *trial, uint32_t index, const struct manager *master)
{
	const struct sim_port *port = sim_port(trial->sim, index);
	char *complaint = NULL;

	if (is_end_port(trial, index)) {
		complaint = check_keys(trial, index, index, master->port);
		if (!complaint)
			complaint = check_m_key(trial, index);
	} else if (trial->rules.enforce && !is_on_switch(trial, port->peer)) {
		complaint = check_keys(trial, index, port->peer, master->port);
	}
	return complaint || !trial->rules.qos || !port->number ? complaint
							       : check_qos(trial, index, master);
}

static uint32_t member_port(const struct trial *trial, const struct registrations *all,
			    unsigned member)
{
	uint64_t guid = g_array_index(all->members, struct registered_member, member).port_guid;
	uint32_t port = 0;

	while (!is_end_port(trial, port) || trial->ports[port].own_guid != guid)
		port++;
	return port;
}

/* Each member reaches each other member once, and nobody else. */
static char *check_group(const struct trial *trial, const struct registrations *all,
			 const struct registered_group *group)
{
	bool is_member[PORTS_MAX] = { 0 };

	for (unsigned i = 0; i < group->member_count; i++)
		is_member[member_port(trial, all, group->first_member + i)] = true;
	for (uint32_t port = 0; port < sim_port_count(trial->sim); port++) {
		if (!is_member[port])
			continue;

		g_autoptr(GArray) receivers =
			audit_multicast_receivers(trial->sim, port, group->record.mlid);
		unsigned members = 0;

		for (guint i = 0; i < receivers->len; i++)
			members += is_member[g_array_index(receivers, uint32_t, i)];
		if (members != receivers->len || members != group->member_count - 1)
			return audit_complain(
				trial->sim, port,
				"reaches %u ports with MLID 0x%x, which has %u members",
				receivers->len, group->record.mlid, group->member_count);
	}
	return NULL;
}

static char *check_groups(const struct trial *trial, const struct manager *master)
{
	struct registrations *all = sa_registrations(sm_sa(master->sm));
	char *complaint = NULL;

	for (guint i = 0; i < all->groups->len && !complaint; i++)
		complaint = check_group(trial, all,
					&g_array_index(all->groups, struct registered_group, i));
	registrations_free(all);
	return complaint;
}

char *outcome_check(struct trial *trial)
{
	const struct manager *master = scenario_master(trial->scenario);
	char *complaint = scenario_audit(trial->scenario);
	bool linked[PORTS_MAX] = { 0 };

	if (complaint)
		return complaint;
	world_mark_linked(trial, master->port, linked);
	for (uint32_t port = 0; port < sim_port_count(trial->sim) && !complaint; port++)
		if (linked[sim_end_port(trial->sim, port)] &&
		    sim_port(trial->sim, port)->info.state == LINK_ACTIVE)
			complaint = check_port(trial, port, master);
	return complaint ? complaint : check_groups(trial, master);
}
