#include "transport/umad_choice.h"

#include <infiniband/umad.h>

#include "wire/attributes.h"

static void add_port(GArray *ports, const umad_port_t *port)
{
	struct local_port local = {
		.number = (uint8_t)port->portnum,
		.guid = wire_get((const uint8_t *)&port->port_guid, 0, 64),
		/* libibumad says "IB" where the kernel is too old to name a link layer. */
		.infiniband = strcmp(port->link_layer, "InfiniBand") == 0 ||
			      strcmp(port->link_layer, "IB") == 0,
		.sm_disabled = wire_get((const uint8_t *)&port->capmask, 0, 32) & CAP_SM_DISABLED,
		.link_up = port->state > LINK_DOWN,
	};

	g_strlcpy(local.device, port->ca_name, sizeof(local.device));
	g_array_append_val(ports, local);
}

static int compare_ports(const void *left, const void *right)
{
	const struct local_port *a = left, *b = right;
	int order = strverscmp(a->device, b->device);

	return order ? order : a->number - b->number;
}

GArray *umad_list_ports(void)
{
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(struct local_port));
	struct umad_device_node *devices = umad_get_ca_device_list();

	for (const struct umad_device_node *device = devices; device; device = device->next) {
		umad_ca_t adapter;

		if (umad_get_ca(device->ca_name, &adapter) != 0)
			continue;
		for (int i = 0; i <= adapter.numports && i < UMAD_CA_MAX_PORTS; i++)
			if (adapter.ports[i])
				add_port(ports, adapter.ports[i]);
		umad_release_ca(&adapter);
	}
	umad_free_ca_device_list(devices);
	g_array_sort(ports, compare_ports);
	return ports;
}

static const char *objection(const struct local_port *port)
{
	if (!port->infiniband)
		return "Ethernet, not InfiniBand";
	return port->sm_disabled ? "cannot host a subnet manager" : NULL;
}

static bool refuse(const struct local_port *ports, size_t count, uint64_t guid, GError **error)
{
	g_autoptr(GString) text = g_string_new("found no usable InfiniBand port");

	if (guid)
		g_string_append_printf(text, " with GUID " GUID_FORMAT, guid);
	if (count == 0)
		g_string_append(text,
				": this machine shows no RDMA device. Load the adapter's driver "
				"and ib_umad, or try 'weftd --sim fattree2:8'");
	for (size_t i = 0; i < count; i++) {
		const char *reason = objection(&ports[i]);

		g_string_append_printf(text, "%s %s port %u, " GUID_FORMAT " (%s)",
				       i ? ";" : ". There is", ports[i].device, ports[i].number,
				       ports[i].guid, reason ? reason : "usable");
	}
	return error_set(error, "%s", text->str);
}

bool umad_choose_port(const struct local_port *ports, size_t count, uint64_t guid,
		      struct port_choice *choice, GError **error)
{
	const struct local_port *best = NULL;

	for (const struct local_port *port = ports; port < ports + count; port++)
		if (!objection(port) && (!guid || port->guid == guid) &&
		    (!best || port->link_up > best->link_up))
			best = port;
	if (!best)
		return refuse(ports, count, guid, error);

	*choice = (struct port_choice){ *best, *best };
	for (const struct local_port *port = ports; port < ports + count; port++)
		if (port->guid == best->guid && port->infiniband && port->sm_disabled)
			choice->gsi = *port;
	return true;
}
