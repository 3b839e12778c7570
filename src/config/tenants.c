#include "config/tenants.h"

#include "base/shared_map.h"
#include "wire/attributes.h"

struct tenants {
	struct shared_map by_pkey;		    /* struct tenant */
	struct shared_map members, members_by_port; /* the same struct tenant_member in both */
	struct shared_map retired;
};

static void clear_tenant(void *data)
{
	struct tenant *tenant = data;

	for (unsigned qos = 0; qos < G_N_ELEMENTS(tenant->partitions); qos++)
		g_array_unref(tenant->partitions[qos].groups);
}

struct tenants *tenants_new(void)
{
	struct tenants *tenants = g_new0(struct tenants, 1);

	tenants->by_pkey.clear_value = clear_tenant;
	return tenants;
}

struct tenants *tenants_copy(const struct tenants *tenants)
{
	struct tenants *copy = g_new(struct tenants, 1);

	*copy = (struct tenants){ shared_map_copy(&tenants->by_pkey),
				  shared_map_copy(&tenants->members),
				  shared_map_copy(&tenants->members_by_port),
				  shared_map_copy(&tenants->retired) };
	return copy;
}

void tenants_free(struct tenants *tenants)
{
	if (!tenants)
		return;
	shared_map_clear(&tenants->by_pkey);
	shared_map_clear(&tenants->members);
	shared_map_clear(&tenants->members_by_port);
	shared_map_clear(&tenants->retired);
	g_free(tenants);
}

struct tenant_options tenant_default_options(uint16_t pkey)
{
	struct tenant_options options = { .ipoib = true,
					  .mtu = PARTITION_DEFAULT_MTU,
					  .rate = PARTITION_DEFAULT_RATE };

	g_snprintf(options.name, sizeof(options.name), "tenant_0x%04x", pkey);
	return options;
}

static struct partition partition_of(struct tenant *tenant, uint8_t sl)
{
	struct partition partition = { tenant->options.name, tenant->pkey, sl,
				       g_array_new(FALSE, FALSE, sizeof(struct partition_group)) };
	struct partition_group broadcast = { .mgid = PARTITION_BROADCAST_MGID,
					     .qkey = PARTITION_IPOIB_QKEY,
					     .mtu = tenant->options.mtu,
					     .rate = tenant->options.rate,
					     .sl = sl,
					     .scope = PARTITION_DEFAULT_SCOPE,
					     .broadcast = true };

	broadcast.mgid[4] = (tenant->pkey | PKEY_FULL) >> 8;
	broadcast.mgid[5] = tenant->pkey & 0xff;
	if (tenant->options.ipoib)
		g_array_append_val(partition.groups, broadcast);
	return partition;
}

void tenants_define(struct tenants *tenants, uint16_t pkey, const struct tenant_options *options)
{
	INVARIANT(pkey && pkey < PKEY_DEFAULT);
	if (!options) {
		INVARIANT(!tenants_next_member(tenants, pkey, 0));
		shared_map_set(&tenants->by_pkey, (struct shared_key){ pkey }, NULL);
		return;
	}

	struct tenant *tenant = g_atomic_rc_box_new(struct tenant);

	*tenant = (struct tenant){ pkey, *options };
	tenant->partitions[false] = partition_of(tenant, 0);
	tenant->partitions[true] = partition_of(tenant, options->sl);
	shared_map_set(&tenants->by_pkey, (struct shared_key){ pkey }, tenant);
	g_atomic_rc_box_release_full(tenant, clear_tenant);
}

static void set_member(struct tenants *tenants, uint16_t pkey, uint64_t guid, void *member)
{
	shared_map_set(&tenants->members, (struct shared_key){ pkey, guid }, member);
	shared_map_set(&tenants->members_by_port, (struct shared_key){ guid, pkey }, member);
}

void tenants_put_member(struct tenants *tenants, const struct tenant_member *member)
{
	void *box = g_atomic_rc_box_dup(sizeof(*member), (void *)member);

	INVARIANT(member->guid && tenants_find(tenants, member->pkey));
	set_member(tenants, member->pkey, member->guid, box);
	g_atomic_rc_box_release(box);
}

void tenants_drop_member(struct tenants *tenants, uint16_t pkey, uint64_t guid)
{
	set_member(tenants, pkey, guid, NULL);
}

void tenants_retire(struct tenants *tenants, uint16_t pkey)
{
	void *mark = g_atomic_rc_box_new0(bool);

	shared_map_set(&tenants->retired, (struct shared_key){ pkey }, mark);
	g_atomic_rc_box_release(mark);
}

bool tenants_ever_had(const struct tenants *tenants, uint16_t pkey)
{
	return tenants_find(tenants, pkey) ||
	       shared_map_get(&tenants->retired, (struct shared_key){ pkey });
}

unsigned tenants_count(const struct tenants *tenants)
{
	return tenants->by_pkey.count;
}

unsigned tenants_member_count(const struct tenants *tenants)
{
	return tenants->members.count;
}

const struct tenant *tenants_find(const struct tenants *tenants, uint16_t pkey)
{
	return shared_map_get(&tenants->by_pkey, (struct shared_key){ pkey });
}

const struct tenant_member *tenants_find_member(const struct tenants *tenants, uint16_t pkey,
						uint64_t guid)
{
	return shared_map_get(&tenants->members, (struct shared_key){ pkey, guid });
}

const struct tenant *tenants_next(const struct tenants *tenants, uint16_t after)
{
	return shared_map_from(&tenants->by_pkey, (struct shared_key){ after + 1 });
}

const struct tenant_member *tenants_next_member(const struct tenants *tenants, uint16_t pkey,
						uint64_t after)
{
	const struct tenant_member *member =
		shared_map_from(&tenants->members, (struct shared_key){ pkey, after + 1 });

	return member && member->pkey == pkey && member->guid > after ? member : NULL;
}

const struct tenant_member *tenants_next_of_port(const struct tenants *tenants, uint64_t guid,
						 uint16_t after)
{
	const struct tenant_member *member =
		shared_map_from(&tenants->members_by_port, (struct shared_key){ guid, after + 1 });

	return member && member->guid == guid ? member : NULL;
}
