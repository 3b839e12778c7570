/* The part of the audit that holds once a fabric has settled. */
#include "support/audit.h"

#include "sim/vports.h"

char *audit_complain(const struct sim *sim, uint32_t index, const char *format, ...)
{
	const struct sim_port *port = sim_port(sim, index);
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return g_strdup_printf("%s:%u %s", sim_node(sim, port->node)->description, port->number,
			       text);
}

static const struct sim_node *node_of(const struct sim *sim, uint32_t port)
{
	return sim_node(sim, sim_port(sim, port)->node);
}

static bool on_switch(const struct sim *sim, uint32_t port)
{
	return node_of(sim, port)->info.type == NODE_SWITCH;
}

static bool link_counts(const struct audit *audit, uint32_t index)
{
	const struct sim_port *port = sim_port(audit->sim, index);

	return port->peer != NO_INDEX && port->info.state != LINK_DOWN &&
	       !(audit->excused && (audit->excused(audit->context, index) ||
				    audit->excused(audit->context, port->peer)));
}

/* The ports that an end port speaks for: all of a switch's, or the one of an adapter. */
static uint32_t last_port(const struct sim *sim, uint32_t end)
{
	return end + (on_switch(sim, end) ? node_of(sim, end)->info.port_count : 0);
}

/* The end ports that the origin can reach. */
static GArray *subnet_of(const struct audit *audit)
{
	const struct sim *sim = audit->sim;
	g_autofree bool *seen = g_new0(bool, sim_port_count(sim));
	GArray *ends = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_append_val(ends, audit->origin);
	seen[audit->origin] = true;
	for (guint i = 0; i < ends->len; i++) {
		uint32_t end = g_array_index(ends, uint32_t, i);

		for (uint32_t port = end; port <= last_port(sim, end); port++) {
			if (!link_counts(audit, port))
				continue;

			uint32_t far = sim_end_port(sim, sim_port(sim, port)->peer);

			if (!seen[far])
				g_array_append_val(ends, far);
			seen[far] = true;
		}
	}
	return ends;
}

static bool forgets(const struct sim *sim, uint32_t port)
{
	return node_of(sim, port)->quirks & SIM_FORGETS_FIELDS;
}

static char *check_link(const struct sim *sim, uint32_t port)
{
	uint32_t peer = sim_port(sim, port)->peer;
	const struct port_info *near = &sim_port(sim, port)->info,
			       *far = &sim_port(sim, peer)->info;

	if (near->state != LINK_ACTIVE)
		return audit_complain(sim, port, "is in state %u, not Active", near->state);
	if (near->operational_vls != far->operational_vls)
		return audit_complain(sim, port, "runs other VLs than its peer");
	if (!forgets(sim, port) && near->neighbor_mtu != MAX(1, MIN(near->mtu_cap, far->mtu_cap)))
		return audit_complain(sim, port, "has NeighborMTU %u", near->neighbor_mtu);
	return NULL;
}

static char *check_address(const struct audit *audit, uint32_t end, GHashTable *taken)
{
	const struct port_info *info = &sim_port(audit->sim, end)->info;

	if (!lid_is_unicast(info->lid))
		return audit_complain(audit->sim, end, "has no LID");
	if (info->sm_lid != sim_port(audit->sim, audit->origin)->info.lid)
		return audit_complain(audit->sim, end, "takes LID %u for the master", info->sm_lid);
	for (unsigned lid = info->lid; lid < info->lid + BIT(info->lmc); lid++)
		if (!g_hash_table_add(taken, GUINT_TO_POINTER(lid)))
			return audit_complain(audit->sim, end, "shares LID %u", lid);
	return NULL;
}

char *audit_ports(const struct audit *audit)
{
	g_autoptr(GArray) ends = subnet_of(audit);
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	char *complaint = NULL;

	for (guint i = 0; i < ends->len && !complaint; i++) {
		uint32_t end = g_array_index(ends, uint32_t, i);

		complaint = check_address(audit, end, taken);
		for (uint32_t port = end; port <= last_port(audit->sim, end) && !complaint; port++)
			if (link_counts(audit, port))
				complaint = check_link(audit->sim, port);
	}
	return complaint;
}

static char *check_route(const struct audit *audit, uint32_t source, uint32_t goal, uint16_t lid)
{
	const struct sim *sim = audit->sim;
	bool is_data = !on_switch(sim, source) && !on_switch(sim, goal);
	uint16_t sl_lid = sim_guest_with_lid(sim, goal, lid) ? sim_port(sim, goal)->info.lid : lid;
	unsigned sl =
		is_data && audit->path_sl ? audit->path_sl(audit->context, source, sl_lid) : 0;
	uint32_t at = source;

	for (unsigned hops = 0; hops <= sim_node_count(sim); hops++) {
		const struct sim_node *node = node_of(sim, at);
		unsigned input = sim_port(sim, at)->number;
		unsigned number = on_switch(sim, at) ? sim_lft(node, lid) : hops ? 0 : input;

		if (number == 0 && sim_end_port(sim, at) == goal)
			return NULL;
		if (number == 0 || number > node->info.port_count)
			break;

		uint32_t out = node->first_port + number;
		const struct sim_port *port = sim_port(sim, out);

		if (port->info.state != LINK_ACTIVE)
			break;
		if (is_data && sl2vl_vl(sim_sl2vl(sim, out, input), sl) >=
				       vl_code_count(port->info.operational_vls))
			return audit_complain(sim, out, "maps SL %u to a VL that it does not run",
					      sl);
		at = port->peer;
	}
	return audit_complain(sim, source, "cannot reach LID %u of %s; the route ends at %s", lid,
			      node_of(sim, goal)->description, node_of(sim, at)->description);
}

char *audit_reachability(const struct audit *audit)
{
	const struct sim *sim = audit->sim;
	g_autoptr(GArray) ends = subnet_of(audit);
	char *complaint = NULL;

	for (guint i = 0; i < ends->len * ends->len && !complaint; i++) {
		uint32_t source = g_array_index(ends, uint32_t, i % ends->len);
		uint32_t goal = g_array_index(ends, uint32_t, i / ends->len);
		const struct port_info *info = &sim_port(sim, goal)->info;
		bool is_managed = source == audit->origin || goal == audit->origin;

		if (source == goal ||
		    (on_switch(sim, source) && on_switch(sim, goal) && !is_managed))
			continue;
		for (unsigned lid = info->lid; lid < info->lid + BIT(info->lmc) && !complaint;
		     lid++)
			complaint = check_route(audit, source, goal, lid);
	}
	return complaint;
}

static char *check_guest(const struct audit *audit, const GArray *ends,
			 const struct sim_vport *guest, GHashTable *taken)
{
	const struct sim *sim = audit->sim;
	char *complaint = NULL;

	if (guest->info.state != LINK_ACTIVE)
		return audit_complain(sim, guest->port, "has virtual port %u in state %u",
				      guest->index, guest->info.state);
	if (!guest->index || !guest->info.lid_required)
		return NULL;
	if (!lid_is_unicast(guest->info.lid) ||
	    !g_hash_table_add(taken, GUINT_TO_POINTER(guest->info.lid)))
		return audit_complain(sim, guest->port,
				      "has a guest with no LID of its own, but %u",
				      guest->info.lid);
	for (guint i = 0; i < ends->len && !complaint; i++)
		if (g_array_index(ends, uint32_t, i) != guest->port)
			complaint = check_route(audit, g_array_index(ends, uint32_t, i),
						guest->port, guest->info.lid);
	return complaint;
}

char *audit_guests(const struct audit *audit)
{
	g_autoptr(GArray) ends = subnet_of(audit);
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	char *complaint = NULL;

	for (guint i = 0; i < ends->len; i++)
		g_free(check_address(audit, g_array_index(ends, uint32_t, i), taken));
	for (guint i = 0; audit->manages_guests && i < ends->len; i++) {
		uint32_t end = g_array_index(ends, uint32_t, i);
		const struct sim_vports *all = sim_port(audit->sim, end)->vports;

		if (!all || node_of(audit->sim, end)->vport_reading >= SIM_VPORT_INDEX_ELSEWHERE)
			continue;
		for (guint index = 0; index < all->by_index->len && !complaint; index++) {
			const struct sim_vport *guest = all->by_index->pdata[index];

			if (guest &&
			    (!index || (!guest->duplicate &&
					sim_find_vport(audit->sim, guest->info.guid) == guest)))
				complaint = check_guest(audit, ends, guest, taken);
		}
	}
	return complaint;
}

static bool some_guest_has(const struct sim *sim, uint32_t end, uint16_t key)
{
	const struct sim_vports *all = sim_port(sim, end)->vports;

	for (guint index = 1; all && index < all->by_index->len; index++)
		if (all->by_index->pdata[index] &&
		    sim_vport_has_pkey(all->by_index->pdata[index], key))
			return true;
	return false;
}

/* A switch port that enforces must hold no partition that its host lacks. */
static char *check_facing_port(const struct sim *sim, uint32_t end)
{
	uint32_t facing = sim_port(sim, end)->peer;

	if (facing == NO_INDEX || !sim_port(sim, facing)->info.enforce_inbound)
		return NULL;
	for (unsigned index = 0; index < sim_pkey_capacity(sim, facing); index++) {
		uint16_t key = sim_pkey(sim, facing, index);

		if (key & PKEY_DEFAULT && !sim_has_pkey(sim, end, key) &&
		    !some_guest_has(sim, end, key))
			return audit_complain(sim, facing, "admits P_Key 0x%04x, unlike its host",
					      key);
	}
	return NULL;
}

char *audit_pkeys(const struct audit *audit)
{
	g_autoptr(GArray) ends = subnet_of(audit);
	char *complaint = NULL;

	if (!sim_has_pkey(audit->sim, audit->origin, PKEY_FULL | PKEY_DEFAULT))
		return audit_complain(audit->sim, audit->origin,
				      "is the master's but lacks 0xffff");
	for (guint i = 0; i < ends->len && !complaint; i++) {
		uint32_t end = g_array_index(ends, uint32_t, i);

		if (!sim_has_pkey(audit->sim, end, PKEY_DEFAULT) &&
		    !sim_has_pkey(audit->sim, end, PKEY_FULL | PKEY_DEFAULT))
			return audit_complain(audit->sim, end, "lacks the default partition");
		complaint = check_facing_port(audit->sim, end);
	}
	return complaint;
}

char *audit_all(const struct audit *audit)
{
	char *(*const checks[])(const struct audit *) = {
		audit_ports,	    audit_forwarding_loops, audit_reachability,
		audit_credit_loops, audit_guests,	    audit_pkeys
	};
	char *complaint = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(checks) && !complaint; i++)
		complaint = checks[i](audit);
	return complaint;
}
