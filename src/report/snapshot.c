#include "report/snapshot.h"

#include "election/mirror.h"
#include "fabric/vports.h"
#include "report/findings.h"
#include "sa/registrations.h"
#include "sa/sa.h"

static struct pkey_list copy_pkeys(struct pkey_list pkeys, bool wanted)
{
	if (!wanted)
		return (struct pkey_list){ 0 };
	return (struct pkey_list){ pkeys.count,
				   g_memdup2(pkeys.keys, pkeys.count * sizeof(uint16_t)) };
}

static struct fabric_vports *copy_vports(const struct fabric_vports *all)
{
	return all ? g_memdup2(all, sizeof(*all) + all->count * sizeof(uint32_t)) : NULL;
}

static void copy_fabric(struct fabric *copy, const struct fabric *fabric, bool with_pkeys)
{
	*copy = (struct fabric){
		.nodes = g_memdup2(fabric->nodes, fabric->node_count * sizeof(*fabric->nodes)),
		.ports = g_memdup2(fabric->ports, fabric->port_count * sizeof(*fabric->ports)),
		.switches = g_memdup2(fabric->switches,
				      fabric->switch_count * sizeof(*fabric->switches)),
		.endpoints = g_memdup2(fabric->endpoints,
				       fabric->endpoint_count * sizeof(*fabric->endpoints)),
		.endpoint_count = fabric->endpoint_count,
		.node_count = fabric->node_count,
		.port_count = fabric->port_count,
		.switch_count = fabric->switch_count,
		.own_port = fabric->own_port,
	};
	for (uint32_t node = 0; node < copy->node_count; node++)
		g_ref_string_acquire(copy->nodes[node].name);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++)
		copy->switches[sw].mft = NULL;
	for (struct fabric_port *port = copy->ports; port < copy->ports + copy->port_count;
	     port++) {
		bool faces_guests =
			port->peer != NO_INDEX && fabric_vport_count(fabric, port->peer);

		port->enforced = copy_pkeys(port->enforced, with_pkeys && faces_guests);
		port->vports = copy_vports(port->vports);
		port->qos = NULL;
	}
	for (uint32_t endpoint = 0; endpoint < copy->endpoint_count; endpoint++) {
		struct fabric_endpoint *end = &copy->endpoints[endpoint];

		end->pkeys = copy_pkeys(end->pkeys, with_pkeys);
		end->vport = g_memdup2(end->vport, sizeof(*end->vport));
	}
}

static void copy_findings(struct snapshot *snapshot, const struct sm *sm)
{
	snapshot->findings = findings_report(sm);
	snapshot->worst = g_new0(const struct finding *, snapshot->fabric.port_count);
	for (unsigned i = snapshot->findings->len; i-- > 0;) {
		const struct finding *finding =
			&g_array_index(snapshot->findings, struct finding, i);

		if (finding->port < snapshot->fabric.port_count)
			snapshot->worst[finding->port] = finding;
	}
}

static void copy_readings(struct snapshot *snapshot, const struct perf *perf)
{
	const struct fabric *fabric = &snapshot->fabric;

	snapshot->readings = g_new0(struct perf_reading, fabric->port_count);
	if (!snapshot->targets) {
		for (uint32_t port = 0; port < fabric->port_count; port++)
			perf_reading(perf, port, &snapshot->readings[port]);
		return;
	}

	g_autoptr(GArray) ports = snapshot_ports(snapshot);

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), peer = fabric->ports[port].peer;

		perf_reading(perf, port, &snapshot->readings[port]);
		if (peer != NO_INDEX)
			perf_reading(perf, peer, &snapshot->readings[peer]);
	}
}

/*
 * A standby gives out no LID and serves no port, so what the ports themselves said must do. It
 * reads no virtual ports, and those that it knew as master are out of date.
 */
static void take_masters_word(struct snapshot *snapshot)
{
	struct fabric *fabric = &snapshot->fabric;

	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		uint32_t port = fabric->endpoints[i].port;

		if (fabric->ports[port].endpoint != i) {
			g_clear_pointer(&fabric->ports[port].vports, g_free);
			g_clear_pointer(&fabric->endpoints[i].vport, g_free);
			fabric->endpoints[i].guid = 0;
			continue;
		}
		fabric->endpoints[i].lid =
			fabric->ports[port].known ? fabric->ports[port].info.lid : 0;
		snapshot->in_service[port] =
			fabric->endpoints[i].lid && (fabric_on_switch(fabric, port) ||
						     fabric->ports[port].info.state == LINK_ACTIVE);
	}
}

/* A standby reads no P_Key table itself, but its copy of the master's records has them. */
static void take_masters_pkeys(struct snapshot *snapshot, const struct sm *sm)
{
	size_t count;
	const struct mirror_port *ports = mirror_ports(sm_mirror(sm), &count);

	for (size_t i = 0; i < count; i++) {
		uint32_t endpoint = fabric_find_endpoint(sm_fabric(sm), ports[i].guid);

		if (endpoint == NO_INDEX)
			continue;
		g_free(snapshot->fabric.endpoints[endpoint].pkeys.keys);
		snapshot->fabric.endpoints[endpoint].pkeys =
			copy_pkeys((struct pkey_list){ ports[i].pkey_count, ports[i].pkeys },
				   ports[i].present);
	}
}

void snapshot_free(struct snapshot *snapshot)
{
	for (uint32_t node = 0; node < snapshot->fabric.node_count; node++)
		g_ref_string_release(snapshot->fabric.nodes[node].name);
	for (uint32_t endpoint = 0; endpoint < snapshot->fabric.endpoint_count; endpoint++) {
		g_free(snapshot->fabric.endpoints[endpoint].pkeys.keys);
		g_free(snapshot->fabric.endpoints[endpoint].vport);
	}
	for (uint32_t port = 0; port < snapshot->fabric.port_count; port++) {
		g_free(snapshot->fabric.ports[port].enforced.keys);
		g_free(snapshot->fabric.ports[port].vports);
	}
	g_free(snapshot->fabric.endpoints);
	g_free(snapshot->fabric.nodes);
	g_free(snapshot->fabric.ports);
	g_free(snapshot->fabric.switches);
	g_clear_pointer(&snapshot->routes, routes_unref);
	g_clear_pointer(&snapshot->earlier_routes, routes_unref);
	g_clear_pointer(&snapshot->targets, g_array_unref);
	g_clear_pointer(&snapshot->named_guests, g_array_unref);
	g_clear_pointer(&snapshot->registrations, registrations_free);
	g_clear_pointer(&snapshot->firmware, g_array_unref);
	g_clear_pointer(&snapshot->unseen, g_ptr_array_unref);
	settings_unref(snapshot->settings);
	job_set_unref(snapshot->jobs);
	g_array_unref(snapshot->findings);
	g_free(snapshot->drained);
	g_free(snapshot->held);
	g_free(snapshot->in_service);
	g_free(snapshot->guest_in_service);
	g_free(snapshot->worst);
	g_free(snapshot->readings);
	json_decref(snapshot->result);
	g_clear_error(&snapshot->error);
	g_free(snapshot);
}

struct snapshot *snapshot_new(const struct sm *sm, GArray *targets, unsigned parts)
{
	const struct fabric *fabric = sm_fabric(sm);
	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){
		.routes = sm_routes(sm) ? routes_ref(sm_routes(sm)) : NULL,
		.settings = settings_ref(sm_settings(sm)),
		.jobs = job_set_ref(sm_jobs(sm)),
		.counting_since_us = perf_status(sm_perf(sm)).reset_us,
		.subnet_up = sm_status(sm).subnet_up,
		.standby = sm_status(sm).state == SM_STANDBY,
		.has_all_tenants = sm_has_all_tenants(sm),
		.keys_inherited = sm_published(sm)->keys_inherited,
		.tables_installed = sm_tables_installed(sm),
		.generation = sm_status(sm).generation,
		.targets = targets,
		.firmware = parts & SNAPSHOT_FIRMWARE ? perf_firmware(sm_perf(sm)) : NULL,
		.held = g_new(bool, fabric->port_count),
		.in_service = g_new(bool, fabric->port_count),
		.guest_in_service = g_new(bool, fabric->endpoint_count),
		.drained = g_new(bool, fabric->port_count),
		.registrations = parts & SNAPSHOT_GROUPS ? sa_registrations(sm_sa(sm)) : NULL,
	};
	copy_fabric(&snapshot->fabric, fabric, parts & SNAPSHOT_PKEYS);
	copy_findings(snapshot, sm);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		snapshot->drained[port] = sm_is_drained(sm, port);
		snapshot->in_service[port] = published_port_in_service(sm_published(sm), port);
		snapshot->held[port] = sm_is_held(sm, port);
	}
	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		snapshot->guest_in_service[endpoint] =
			fabric_is_guest(fabric, endpoint) &&
			published_in_service(sm_published(sm), endpoint);
	if (snapshot->standby)
		take_masters_word(snapshot);
	if (snapshot->standby && parts & SNAPSHOT_PKEYS)
		take_masters_pkeys(snapshot, sm);
	if (parts & SNAPSHOT_READINGS)
		copy_readings(snapshot, sm_perf(sm));
	return snapshot;
}

bool snapshot_is_current(const struct snapshot *snapshot, const struct sm *sm)
{
	const struct fabric *fabric = sm_fabric(sm);

	if (fabric->port_count != snapshot->fabric.port_count)
		return false;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer != snapshot->fabric.ports[port].peer ||
		    sm_is_drained(sm, port) != snapshot->drained[port])
			return false;
	return true;
}
