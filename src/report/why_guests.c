#include "report/why_guests.h"

#include "base/guid_map.h"
#include "report/describe.h"
#include "report/guests.h"

json_t *diagnosis_add(json_t *object, struct diagnosis diagnosis)
{
	json_object_update_new(object,
			       json_pack("{ss? ss? ss?}", "problem", diagnosis.name, "reason",
					 diagnosis.text, "remedy", diagnosis.remedy));
	return object;
}

static bool has_finding(const struct snapshot *snapshot, const char *name)
{
	for (unsigned i = 0; i < snapshot->findings->len; i++)
		if (g_str_equal(g_array_index(snapshot->findings, struct finding, i).kind->name,
				name))
			return true;
	return false;
}

struct guest_inquiry guest_inquiry_new(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct guest_inquiry inquiry = {
		.snapshot = snapshot,
		.named = guid_map_new(),
		.holders = guid_map_new(),
		.duplicates = guid_map_new(),
		.has_misfits = has_finding(snapshot, "vports_misfit"),
		.lacks_lids = has_finding(snapshot, "no_lid_for_guests"),
	};

	for (unsigned i = 0; snapshot->named_guests && i < snapshot->named_guests->len; i++)
		guid_map_set(inquiry.named, g_array_index(snapshot->named_guests, uint64_t, i), i);
	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		const struct fabric_endpoint *end = &fabric->endpoints[i];

		if (end->guid)
			guid_map_set(inquiry.holders, end->guid, i);
		else if (end->vport && end->vport->index)
			guid_map_set(inquiry.duplicates, end->vport->info.guid, i);
	}
	return inquiry;
}

void guest_inquiry_clear(struct guest_inquiry *inquiry)
{
	g_hash_table_unref(inquiry->named);
	g_hash_table_unref(inquiry->holders);
	g_hash_table_unref(inquiry->duplicates);
}

static struct diagnosis diagnose_wait(void)
{
	return (struct diagnosis){ "waiting",
				   "a guest goes Active only once it has its P_Keys and its LID",
				   "A finding names any step that failed; else wait a moment" };
}

/* Why the manager writes nothing to a port's virtual ports. */
static struct diagnosis diagnose_unmanaged(const struct guest_inquiry *inquiry)
{
	enum virt_mode mode = inquiry->snapshot->settings->config->virt_enabled;

	if (mode != VIRT_ENABLE)
		return (struct diagnosis){
			"not_enabled",
			mode == VIRT_DISABLE ? "virt_enabled is 1, which turns virtual ports off"
					     : "virt_enabled is 0, so virtual ports are only read",
			"Set `virt_enabled 2` and reload"
		};
	if (inquiry->has_misfits)
		return (struct diagnosis){
			"left_alone",
			"the adapter did not answer as expected, so its virtual ports are left "
			"alone",
			"'weft status' shows such a reply; report it with the model and firmware"
		};
	return diagnose_wait();
}

static struct diagnosis diagnose_down(const struct guest_inquiry *inquiry, uint32_t endpoint)
{
	const struct fabric *fabric = &inquiry->snapshot->fabric;
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	if (!end->vport->info.guid)
		return (struct diagnosis){ "no_guid", "the virtual function has no port GUID",
					   "Give it one on its host, and bind its driver again" };
	if (!end->guid)
		return (struct diagnosis){ "duplicate_guid", "its GUID was in use before it came",
					   "Give each virtual function its own port GUID" };
	if (!inquiry->snapshot->in_service[end->port])
		return (struct diagnosis){ "host_down", "its host's port is not in service",
					   "Mend that port first" };
	if (!fabric->ports[end->port].vports->managed)
		return diagnose_unmanaged(inquiry);
	if (!fabric_endpoint_lid(fabric, endpoint) && inquiry->lacks_lids)
		return (struct diagnosis){
			"no_lid", "it needs a LID apart from its host's, and none can be spared",
			"Let guests share their host's LID, lower `lmc`, or split the subnet"
		};
	return diagnose_wait();
}

static bool lets_pass(const struct pkey_list *enforced, uint16_t key)
{
	for (unsigned i = 0; i < enforced->count; i++)
		if (enforced->keys[i] == key || enforced->keys[i] == (key | PKEY_FULL))
			return true;
	return !enforced->count;
}

/* Lists the keys that a guest holds, and those of them that its switch port stops. */
static void list_keys(const struct fabric *fabric, uint32_t endpoint, json_t *held, json_t *stopped)
{
	const struct pkey_list *pkeys = &fabric->endpoints[endpoint].pkeys;
	uint32_t peer = fabric_port_under(fabric, endpoint)->peer;

	for (unsigned i = 0; i < pkeys->count; i++) {
		if (!(pkeys->keys[i] & PKEY_DEFAULT))
			continue;
		json_array_append_new(held, describe_pkey(pkeys->keys[i]));
		if (peer != NO_INDEX && !lets_pass(&fabric->ports[peer].enforced, pkeys->keys[i]))
			json_array_append_new(stopped, describe_pkey(pkeys->keys[i]));
	}
}

static json_t *explain_guest(const struct guest_inquiry *inquiry, uint32_t endpoint)
{
	const struct fabric *fabric = &inquiry->snapshot->fabric;
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];
	uint32_t other = guid_map_get(end->guid ? inquiry->duplicates : inquiry->holders,
				      end->vport->info.guid);
	json_t *guest = guests_describe(inquiry->snapshot, endpoint);
	json_t *held = json_array(), *stopped = json_array();
	struct diagnosis diagnosis = { 0 };

	list_keys(fabric, endpoint, held, stopped);
	if (!inquiry->snapshot->guest_in_service[endpoint]) {
		diagnosis = diagnose_down(inquiry, endpoint);
		json_array_clear(stopped);
	} else if (json_array_size(stopped)) {
		diagnosis = (struct diagnosis){
			"pkey_left_out", "the switch port lacks some of its P_Keys",
			"That port holds the keys of the host and all its guests; move guests to "
			"other hosts, or use fewer partitions"
		};
	} else if (other != NO_INDEX) {
		diagnosis = (struct diagnosis){ "guid_shared",
						"another guest has its GUID, and is kept down",
						"Give each virtual function its own port GUID" };
	}
	json_object_update_new(guest,
			       json_pack("{so so so}", "pkeys", held, "pkeys_left_out", stopped,
					 "same_guid_on",
					 describe_port(fabric, fabric_port_of(fabric, other))));
	return diagnosis_add(guest, diagnosis);
}

/* An adapter may show no more of its guests than the highest index in use. */
static bool hides_guests(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_vports *all = fabric->ports[port].vports;

	return all && all->info.index_top && !all->managed &&
	       fabric_vport_at(fabric, port, 0) == NO_INDEX;
}

bool guest_inquiry_explain(const struct guest_inquiry *inquiry, const GArray *ports, json_t *node)
{
	const struct fabric *fabric = &inquiry->snapshot->fabric;
	json_auto_t *all = json_array(), *named = json_array();
	json_t *unread = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		g_autoptr(GArray) guests = guests_on(fabric, port);

		for (unsigned j = 0; j < guests->len; j++) {
			uint32_t endpoint = g_array_index(guests, uint32_t, j);
			bool is_named =
				guid_map_get(inquiry->named,
					     fabric->endpoints[endpoint].vport->info.guid) !=
				NO_INDEX;

			json_array_append_new(is_named ? named : all,
					      explain_guest(inquiry, endpoint));
		}
		if (!guests->len && hides_guests(fabric, port))
			json_array_append_new(
				unread,
				diagnosis_add(json_pack("{si}", "port", fabric->ports[port].number),
					      diagnose_unmanaged(inquiry)));
	}

	json_t *shown = json_array_size(named) ? named : all;
	bool well = !json_array_size(unread);

	FOR_ITEMS(guest, shown)
		well &= !*member_text(guest, "problem");
	json_object_update_new(node,
			       json_pack("{sO so}", "guests", shown, "unread_guests", unread));
	return well;
}
