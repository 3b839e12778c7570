/* What must hold after every single write, whatever else is going on. */
#include "campaign/trial.h"

/* A duplicate is, to any manager, the port whose GUID it has. */
static const struct port_history *history_of(const struct trial *trial, uint32_t port)
{
	for (uint32_t other = 0; trial->ports[port].own_guid != sim_port(trial->sim, port)->guid;
	     other++)
		if (is_end_port(trial, other) &&
		    trial->ports[other].own_guid == sim_port(trial->sim, port)->guid)
			return &trial->ports[other];
	return &trial->ports[port];
}

bool safety_was_granted(const struct port_history *history, uint16_t key)
{
	if (tenants_granted(history, key) ||
	    (key >= FIRST_FILLER_KEY && key < FIRST_FILLER_KEY + FILLER_PARTITIONS))
		return true;
	for (unsigned partition = 0; partition <= TENANTS; partition++)
		for (enum standing kind = LIMITED_MEMBER; kind <= FULL_MEMBER; kind++)
			if (key == partition_key(partition, kind))
				return history->granted[partition] & BIT(kind);
	return false;
}

static bool is_excused(const struct trial *trial, uint32_t port)
{
	return sim_now(trial->sim) < trial->keys_excused_us[sim_port(trial->sim, port)->node];
}

/* A port that is not Active holds what it woke up with, and passes no traffic. */
static char *check_keys(const struct trial *trial, uint32_t index)
{
	const struct sim_port *port = sim_port(trial->sim, index);

	if (port->info.state != LINK_ACTIVE || is_excused(trial, index))
		return NULL;

	bool faces_host = !is_end_port(trial, index);
	uint32_t owner = faces_host ? port->peer : index;

	if (faces_host && (is_on_switch(trial, owner) || !trial->rules.enforce))
		return NULL;
	if (faces_host && !(port->info.enforce_inbound && port->info.enforce_outbound))
		return audit_complain(trial->sim, index, "is Active and enforces no partition");
	for (unsigned place = 0; place < MAX(port->pkeys_room, 1U); place++) {
		uint16_t key = sim_pkey(trial->sim, index, place);

		/* A switch's port 0 is Active from power-on, with the default key. */
		if (port->number == 0 && key == partition_key(0, FULL_MEMBER))
			continue;
		if (key & PKEY_DEFAULT && !safety_was_granted(history_of(trial, owner), key) &&
		    !(faces_host && guests_were_granted(trial, owner, key)))
			return audit_complain(trial->sim, index,
					      "holds P_Key 0x%04x, never granted", key);
	}
	return NULL;
}

/* LIDs that devices brought along, or that two managers gave while apart, may clash for a time. */
static char *check_lid(struct trial *trial, const struct sim_write *write)
{
	const struct sim_port *port = sim_port(trial->sim, write->port);
	struct port_history *history = &trial->ports[write->port];
	bool linked[PORTS_MAX] = { 0 };

	world_mark_linked(trial, write->port, linked);
	history->given_lid = is_excused(trial, write->port) ? 0 : port->info.lid;
	history->given_by = trial->lives[write->from];
	for (uint32_t index = 0; history->given_lid && index < sim_port_count(trial->sim);
	     index++) {
		const struct sim_port *other = sim_port(trial->sim, index);
		unsigned shift = MAX(port->info.lmc, other->info.lmc);

		if (linked[index] && other->guid != port->guid &&
		    other->info.state == LINK_ACTIVE && port->info.state == LINK_ACTIVE &&
		    other->info.lid && other->info.lid >> shift == port->info.lid >> shift &&
		    trial->ports[index].given_lid == other->info.lid &&
		    trial->ports[index].given_by == history->given_by)
			return audit_complain(trial->sim, write->port,
					      "was given LID %u, as %s was", port->info.lid,
					      node_of_port(trial, index)->description);
	}
	return NULL;
}

static char *audit_loops(struct trial *trial, const bool *ignored_nodes)
{
	struct audit audit = path_sls_audit(trial->sls);

	audit.ignored_nodes = ignored_nodes;

	char *complaint = audit_forwarding_loops(&audit);

	return complaint ? complaint : audit_credit_loops(&audit);
}

/* A switch that a stray Set hit is left out until the whole fabric has been seen to be safe again.
 */
static char *find_loop(struct trial *trial)
{
	char *complaint = audit_loops(trial, NULL);
	bool spoilt[NODES_MAX] = { 0 };

	for (uint32_t node = 0; node < sim_node_count(trial->sim); node++) {
		if (!complaint && sim_now(trial->sim) >= trial->routes_excused_us[node])
			trial->routes_excused_us[node] = 0;
		spoilt[node] = trial->routes_excused_us[node];
	}
	if (!complaint)
		return NULL;
	g_free(complaint);
	return audit_loops(trial, spoilt);
}

static char *check_loops(struct trial *trial, uint32_t writer)
{
	path_sls_refresh(trial->sls, writer);
	return find_loop(trial);
}

char *safety_find_breach(struct trial *trial)
{
	char *complaint = find_loop(trial);

	for (uint32_t port = 0; port < sim_port_count(trial->sim) && !complaint; port++)
		if (is_on_switch(trial, port) || is_end_port(trial, port))
			complaint = check_keys(trial, port);
	return complaint;
}

static char *check_port_info(struct trial *trial, const struct sim_write *write)
{
	const struct sim_port *port = sim_port(trial->sim, write->port);
	char *complaint = check_keys(trial, write->port);
	struct port_info set;

	port_info_decode(&set, write->request->data);
	if (!complaint && is_end_port(trial, write->port))
		complaint = check_lid(trial, write);
	if (complaint || set.state != LINK_ACTIVE)
		return complaint;
	complaint = check_keys(trial, port->peer);
	return complaint ? complaint : check_loops(trial, write->from);
}

static char *check_guests(struct trial *trial, const struct sim_write *write)
{
	char *complaint =
		is_excused(trial, write->port) ? NULL : guests_find_breach(trial, write->port);

	return complaint ? complaint : check_loops(trial, write->from);
}

static char *check(struct trial *trial, const struct sim_write *write)
{
	switch (write->request->attribute) {
	case ATTR_PORT_INFO:
		return check_port_info(trial, write);
	case ATTR_PKEY_TABLE:
		return check_keys(trial, write->port);
	case ATTR_VPORT_INFO:
	case ATTR_VPORT_PKEY_TABLE:
		return check_guests(trial, write);
	case ATTR_SL2VL:
		return sim_port(trial->sim, write->port)->info.state == LINK_ACTIVE
			       ? check_loops(trial, write->from)
			       : NULL;
	case ATTR_SWITCH_INFO:
	case ATTR_LFT:
	case ATTR_MFT:
		return check_loops(trial, write->from);
	default:
		return NULL;
	}
}

static void tell_write(const struct trial *trial, const struct sim_write *write)
{
	const struct sim_port *port = sim_port(trial->sim, write->port);
	g_autoptr(GString) text = g_string_new(NULL);

	if (write->request->attribute == ATTR_PORT_INFO)
		g_string_printf(text, " state %u, LID %u", port->info.state, port->info.lid);
	else
		for (unsigned byte = 0; byte < 32; byte++)
			g_string_append_printf(text, " %02x", write->request->data[byte]);
	trial_tell(trial, "%s sets %s 0x%x on %s:%u%s:%s",
		   node_of_port(trial, write->from)->description,
		   smp_attribute_name(write->request->attribute), write->request->modifier,
		   node_of_port(trial, write->port)->description, port->number,
		   write->status ? " (refused)" : "", text->str);
}

void safety_watch(void *context, const struct sim_write *write)
{
	struct trial *trial = context;
	uint64_t digest = trial->result.digest ^ sim_now(trial->sim) ^ (uint64_t)write->port << 40;

	for (unsigned bit = 0; bit < 8 * SMP_DATA_SIZE; bit += 64)
		digest = rng_mix(digest) ^ wire_get(write->request->data, bit, 64);
	trial->result.digest = digest;
	trial->result.writes++;
	if (trial->options->verbose)
		tell_write(trial, write);
	strays_watch(trial, write);
	rivalry_watch(trial, write);
	hosts_watch(trial, write);
	if (trial->rivalry.open)
		path_sls_refresh(trial->sls, write->from);
	else if (!write->status && !trial->result.failure)
		trial_fail(trial, smp_attribute_name(write->request->attribute),
			   check(trial, write));
}
