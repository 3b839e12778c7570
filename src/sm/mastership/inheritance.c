#include "sm/mastership/inheritance.h"

#include "sm/addresses.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/partitions.h"
#include "sm/store.h"

enum { DOUBT_S = 3 };

static const struct finding_kind policy_differs = {
	"policy_differs", SEVERITY_ERROR,
	"Give this manager the master's partitions.conf; as master it keeps the installed P_Keys "
	"until `weft reload`"
};

void inheritance_restore(struct sm *sm)
{
	sm->inheritance->expected = sm->inheritance->restored = sm->store->holdings->kept;
}

void inheritance_expect(struct sm *sm, uint64_t master_guid)
{
	GArray *records = sm->store->holdings->records;

	/* What a living master intends is for it to show, not for our file. */
	for (unsigned i = 0; sm->inheritance->restored && i < records->len; i++)
		g_array_index(records, struct inherited_port, i).present = false;
	sm->inheritance->restored = false;
	sm->inheritance->expected = true;
	inherited_pkeys_note_master(sm->store->holdings, master_guid);
}

static bool contains(const GArray *keys, uint16_t key)
{
	for (unsigned i = 0; i < keys->len; i++)
		if (g_array_index(keys, uint16_t, i) == key)
			return true;
	return false;
}

static bool is_subset(const GArray *part, const GArray *whole)
{
	for (unsigned i = 0; i < part->len; i++)
		if (!contains(whole, g_array_index(part, uint16_t, i)))
			return false;
	return true;
}

/* A master that has stopped leaves its own LID behind as the SM's. */
static bool shows_manager(const struct port_info *info)
{
	return info->capabilities & CAP_IS_SM || (info->lid && info->sm_lid == info->lid);
}

/* A manager's port gets more than others, and which port that is changes with the master. */
static bool fits_policy(const struct sm *sm, const struct inherited_port *holding,
			struct pkey_set *set)
{
	uint32_t port = fabric_find_port(sm->fabric, holding->guid);
	const struct node_info *node =
		port == NO_INDEX ? NULL : &fabric_node_of(sm->fabric, port)->info;
	bool is_full = node && holding->keys->len >= node->partition_cap;
	bool may_manage = inherited_pkeys_has_master(sm->store->holdings, holding->guid) ||
			  (node && shows_manager(&port_at(sm, port)->info));

	for (int is_sm = 0; is_sm <= may_manage; is_sm++) {
		pkeys_granted(sm->settings, holding->guid, node ? node->type : NODE_ADAPTER, is_sm,
			      set);
		if (is_subset(holding->keys, set->keys) &&
		    (is_full || is_subset(set->keys, holding->keys)))
			return true;
	}
	return false;
}

bool inheritance_compare(struct sm *sm)
{
	const GArray *holdings = sm->store->holdings->records;
	struct pkey_set set = { 0 };
	uint64_t example = 0;
	unsigned differing = 0;

	for (unsigned i = 0; i < holdings->len; i++) {
		const struct inherited_port *holding =
			&g_array_index(holdings, struct inherited_port, i);

		if (holding->present && !fits_policy(sm, holding, &set) && !differing++)
			example = holding->guid;
	}
	pkey_set_clear(&set);

	uint32_t port = fabric_find_port(sm->fabric, example);

	if (differing)
		findings_raise(
			sm->findings, &policy_differs, NO_INDEX, sm->now_us,
			"this manager's partitions differ from the P_Keys installed on %u ports, "
			"such as %s (GUID " GUID_FORMAT ")",
			differing,
			port == NO_INDEX ? "one" : fabric_port_label(sm->fabric, port).text,
			example);
	else
		findings_close(sm->findings, &policy_differs, NO_INDEX);
	inherited_pkeys_keep(sm->store->holdings, differing);
	store_save(sm);
	return differing;
}

void inheritance_release(struct sm *sm)
{
	sm->inheritance->expected = sm->inheritance->restored = sm->published.keys_inherited =
		false;
	inherited_pkeys_clear(sm->store->holdings);
	if (sm->store->holdings->dirty)
		store_save(sm);
	findings_close(sm->findings, &policy_differs, NO_INDEX);
}

bool inheritance_is_open(const struct sm *sm)
{
	return sm->inheritance->expected;
}

/* Whether the port's table was read, and its switch has seen no link change since. */
static bool is_certain(const struct sm *sm, uint32_t port)
{
	uint32_t place = port_at(sm, port)->number ? port_at(sm, port)->peer : port;

	if (!partitions_are_read(sm, port) || !port_is_ready(sm, port))
		return false;
	return place == NO_INDEX || !fabric_on_switch(sm->fabric, place) ||
	       switch_is_calm(sm, port_at(sm, place)->node);
}

static bool is_live_end(const struct sm *sm, uint32_t port)
{
	return port_at(sm, port)->known && fabric_is_end_port(sm->fabric, port) &&
	       addresses_in_use(sm, port);
}

static bool has_default_key(const struct pkey_list *pkeys)
{
	return pkeys->count && pkeys->keys[0] == (PKEY_FULL | PKEY_DEFAULT);
}

/*
 * The key that a port wakes up with may be all that shows of a reset, since a rival can clear the
 * change bit. The port's state tells, if it is read after the table.
 */
static void confirm_default_keys(struct sm *sm)
{
	struct pkey_set set = { 0 };

	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		const struct fabric_port *end = port_at(sm, port);

		if (sm->ports[port].pkeys_confirmed || !end->number || !is_live_end(sm, port) ||
		    !is_certain(sm, port) || !has_default_key(&endpoint_at(sm, port)->pkeys) ||
		    (endpoint_at(sm, port)->pkeys.count > 1 &&
		     endpoint_at(sm, port)->pkeys.keys[1]))
			continue;
		sm->ports[port].pkeys_confirmed = true;
		pkeys_granted(sm->settings, endpoint_at(sm, port)->guid,
			      fabric_node_of(sm->fabric, port)->info.type, false, &set);
		if (set.keys->len != 1 || !contains(set.keys, PKEY_FULL | PKEY_DEFAULT))
			discovery_reread_port(sm, port);
	}
	pkey_set_clear(&set);
}

static bool should_wait(struct sm *sm)
{
	struct inheritance *inheritance = sm->inheritance;

	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		if (!is_live_end(sm, port) || is_certain(sm, port))
			continue;
		if (!inheritance->give_up_us)
			inheritance->give_up_us = sm->now_us + SECONDS(DOUBT_S);
		return sm->now_us < inheritance->give_up_us;
	}
	return false;
}

/* A switch's links can be Active while its port 0 still has the key that it woke up with. */
static bool shows_policy(const struct sm *sm, uint32_t port)
{
	return port_at(sm, port)->number || !has_default_key(&endpoint_at(sm, port)->pkeys);
}

/* A cache folder may have served another rail. */
static bool is_about_this_fabric(const struct sm *sm)
{
	for (uint32_t port = 0; port < sm->fabric->port_count; port++)
		if (inherited_pkeys_find(sm->store->holdings, endpoint_at(sm, port)->guid))
			return true;
	return false;
}

bool inheritance_settle(struct sm *sm)
{
	if (sm->inheritance->restored && !is_about_this_fabric(sm))
		inheritance_release(sm);
	if (!sm->inheritance->expected)
		return true;
	confirm_default_keys(sm);
	if (should_wait(sm))
		return false;
	for (uint32_t port = 0; port < sm->fabric->port_count; port++) {
		if (is_live_end(sm, port) && is_certain(sm, port))
			inherited_pkeys_note(sm->store->holdings, endpoint_at(sm, port)->guid,
					     endpoint_at(sm, port)->pkeys.keys,
					     endpoint_at(sm, port)->pkeys.count,
					     shows_policy(sm, port));
	}
	sm->inheritance->give_up_us = 0;
	sm->inheritance->expected = sm->inheritance->restored = false;
	sm->published.keys_inherited = inheritance_compare(sm);
	if (!sm->published.keys_inherited)
		inheritance_release(sm);
	return true;
}

void inheritance_grant(const struct sm *sm, uint32_t port, struct pkey_set *set)
{
	const struct inherited_port *holding =
		inherited_pkeys_find(sm->store->holdings, endpoint_at(sm, port)->guid);
	bool is_sm = port == sm->fabric->own_port;
	uint16_t management = is_sm ? PKEY_FULL | PKEY_DEFAULT : PKEY_DEFAULT;

	pkeys_granted(sm->settings, endpoint_at(sm, port)->guid,
		      fabric_node_of(sm->fabric, port)->info.type, is_sm, set);
	if (!sm->published.keys_inherited)
		return;
	/* A port that the former master never saw may talk to the manager and to nobody else. */
	set->index0 = 0;
	g_array_set_size(set->keys, 0);
	if (is_sm || !holding)
		g_array_append_val(set->keys, management);
	for (unsigned i = 0; holding && i < holding->keys->len; i++) {
		uint16_t key = g_array_index(holding->keys, uint16_t, i);

		if (!is_sm || (key & ~PKEY_FULL) != PKEY_DEFAULT)
			g_array_append_val(set->keys, key);
	}
}
