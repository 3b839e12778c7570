/* Making registrations, and writing them as opensm-sa.dump. */
#include "sa/registrations.h"

struct registrations *registrations_new(void)
{
	struct registrations *registrations = g_new(struct registrations, 1);

	registrations->groups = g_array_new(FALSE, FALSE, sizeof(struct registered_group));
	registrations->members = g_array_new(FALSE, FALSE, sizeof(struct registered_member));
	registrations->services = g_array_new(FALSE, FALSE, sizeof(struct service_record));
	registrations->subscriptions =
		g_array_new(FALSE, FALSE, sizeof(struct registered_subscription));
	registrations->aliases = g_array_new(FALSE, FALSE, sizeof(struct registered_aliases));
	return registrations;
}

void registrations_free(struct registrations *registrations)
{
	if (!registrations)
		return;
	g_array_unref(registrations->groups);
	g_array_unref(registrations->members);
	g_array_unref(registrations->services);
	g_array_unref(registrations->subscriptions);
	g_array_unref(registrations->aliases);
	g_free(registrations);
}

bool registered_aliases_any(const struct registered_aliases *block)
{
	for (unsigned i = block->block ? 0 : 1; i < GUID_BLOCK_GUIDS; i++)
		if (block->guids[i])
			return true;
	return false;
}

/* Any 16 bytes are written as a GID is. */
static void append_pair(GString *text, const char *key, const uint8_t *bytes)
{
	g_string_append_printf(text, " %s=" GUID_FORMAT ":" GUID_FORMAT, key, gid_prefix(bytes),
			       gid_guid(bytes));
}

static void append_aliases(GString *text, const struct registered_aliases *block)
{
	g_string_append_printf(
		text, "GUIDInfo Record: base_guid=" GUID_FORMAT " lid=0x%04x block_num=0x%x",
		block->port_guid, block->lid, block->block);
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++)
		g_string_append_printf(text, " guid%u=" GUID_FORMAT, i, block->guids[i]);
	g_string_append(text, "\n\n");
}

static void append_group(GString *text, const struct registered_group *group, const GArray *members)
{
	const struct member_record *record = &group->record;

	g_string_append_printf(text, "MC Group 0x%04x %s:", record->mlid,
			       group->predefined ? " (well known)" : "");
	append_pair(text, "mgid", record->mgid);
	append_pair(text, "port_gid", record->port_gid);
	g_string_append_printf(
		text,
		" qkey=0x%08x mlid=0x%04x mtu=0x%02x tclass=0x%02x pkey=0x%04x"
		" rate=0x%02x pkt_life=0x%02x sl_flow_hop=0x%08x scope_state=0x%02x"
		" proxy_join=0x0\n\n",
		record->q_key, record->mlid, SELECT_EXACTLY << 6 | record->mtu,
		record->traffic_class, record->pkey, SELECT_EXACTLY << 6 | record->rate,
		SELECT_EXACTLY << 6 | record->life,
		(uint32_t)record->sl << 28 | record->flow_label << 8 | record->hop_limit,
		record->scope << 4 | JOIN_FULL);
	for (uint32_t i = 0; i < group->member_count; i++) {
		const struct registered_member *member =
			&g_array_index(members, struct registered_member, group->first_member + i);

		g_string_append(text, "mcm_port:");
		append_pair(text, "port_gid", member->gid);
		g_string_append_printf(text, " scope_state=0x%02x proxy_join=0x%x\n\n",
				       record->scope << 4 | member->join_state, member->proxy);
	}
}

static void append_subscription(GString *text, const struct registered_subscription *subscription)
{
	const struct inform_info *info = &subscription->info;
	const struct mad_address *address = &subscription->address;

	g_string_append(text, "InformInfo Record:");
	append_pair(text, "subscriber_gid", subscription->id.subscriber);
	g_string_append_printf(text, " subscriber_enum=0x%x InformInfo:", subscription->id.number);
	append_pair(text, "gid", info->gid);
	g_string_append_printf(
		text,
		" lid_range_begin=0x%x lid_range_end=0x%x is_generic=0x%x subscribe=0x%x"
		" trap_type=0x%x trap_num=0x%x qpn_resp_time_val=0x%x node_type=0x%06x"
		" rep_addr: lid=0x%04x path_bits=0x%02x static_rate=0x00 remote_qp=0x%08x"
		" remote_qkey=0x%08x pkey_ix=0x%04x sl=0x%02x\n\n",
		info->first_lid, info->last_lid, info->is_generic, info->subscribe, info->type,
		info->trap_number, info->qp << 8 | info->response_time, info->producer,
		address->lid, address->path_bits, address->qp,
		address->q_key ? address->q_key : GSI_Q_KEY, address->pkey_index, address->sl);
}

/* A host chooses the name, so nothing in it may end the quotes or the line. */
static void append_name(GString *text, const uint8_t *name, size_t size)
{
	while (size && !name[size - 1])
		size--;
	g_string_append(text, " name='");
	for (size_t i = 0; i < size; i++)
		if (g_ascii_isprint(name[i]) && name[i] != '\'' && name[i] != '\\')
			g_string_append_c(text, name[i]);
		else
			g_string_append_printf(text, "\\x%02x", name[i]);
	g_string_append_c(text, '\'');
}

static void append_service(GString *text, const struct service_record *service)
{
	g_string_append_printf(text, "Service Record: id=" GUID_FORMAT, service->id);
	append_pair(text, "gid", service->gid);
	g_string_append_printf(text, " pkey=0x%x lease=0x%x", service->pkey, service->lease_s);
	append_pair(text, "key", service->key);
	append_name(text, service->name, sizeof(service->name));
	append_pair(text, "data8", service->data8);
	append_pair(text, "data16", service->data16);
	append_pair(text, "data32", service->data32);
	append_pair(text, "data64", service->data64);
	g_string_append_printf(text, " modified_time=0x0 lease_period=0x%x\n\n", service->lease_s);
}

char *registrations_format(const struct registrations *all)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < all->aliases->len; i++)
		append_aliases(text, &g_array_index(all->aliases, struct registered_aliases, i));
	for (guint i = 0; i < all->groups->len; i++)
		append_group(text, &g_array_index(all->groups, struct registered_group, i),
			     all->members);
	for (guint i = 0; i < all->subscriptions->len; i++)
		append_subscription(text, &g_array_index(all->subscriptions,
							 struct registered_subscription, i));
	for (guint i = 0; i < all->services->len; i++)
		append_service(text, &g_array_index(all->services, struct service_record, i));
	return g_string_free(text, FALSE);
}
