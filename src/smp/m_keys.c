#include "smp/m_keys.h"

enum { PROTECTION_HIDES_KEY = 1, ADOPTED_KEYS_MAX = 4 };

/* A port as the neighbors file names it. */
static struct link_end neighbor_name(const struct fabric *fabric, uint32_t port)
{
	return (struct link_end){ fabric_endpoint_at(fabric, fabric_end_port(fabric, port))->guid,
				  fabric->ports[port].number };
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct m_keys *keys = owner;
	const struct fabric *fabric = keys->fabric;

	/* The file tells the next start whose key a probe will need. */
	if (event->kind == EVENT_LINK_FOUND)
		neighbors_set(keys->store->neighbors, neighbor_name(fabric, event->port),
			      neighbor_name(fabric, event->peer));
	if (event->kind != EVENT_NODE_ARRIVED)
		return;
	FOR_PORTS(port, fabric, event->node)
		if (fabric_is_end_port(fabric, port))
			keys->endpoints[fabric->ports[port].endpoint].known = false;
}

/*
 * Another manager's files come with no keyring, yet a port whose cable has moved needs its key
 * before it tells who it is. Many different keys are one for each port, and not worth trying.
 */
static void adopt_stored_keys(struct store *store)
{
	g_autoptr(GArray) keys = guid2mkey_distinct(store->m_keys);

	for (unsigned i = 0; keys->len <= ADOPTED_KEYS_MAX && i < keys->len; i++)
		if (!keyring_has(store->keyring, g_array_index(keys, uint64_t, i)))
			keyring_add(store->keyring, g_array_index(keys, uint64_t, i));
}

void m_keys_init(struct m_keys *keys, struct context *context, struct store *store)
{
	*keys = (struct m_keys){ context, context->fabric, store };
	CONTEXT_COLUMN(context, BY_ENDPOINT, keys->endpoints);
	context_listen(context, on_event, keys);
	if (context->config->m_key_lookup)
		adopt_stored_keys(store);
}

static uint64_t stored_key(const struct m_keys *keys, uint64_t port_guid)
{
	const struct config *config = keys->context->config;
	uint64_t key = 0;

	if (config->m_key_lookup)
		guid2mkey_find(keys->store->m_keys, port_guid, &key);
	if (!key)
		return config->m_key;
	/* Another master has changed the key, most likely on every port. */
	return key == keys->outdated_key ? keys->its_successor : key;
}

uint64_t m_keys_of_port(const struct m_keys *keys, uint32_t end_port)
{
	uint32_t endpoint = keys->fabric->ports[end_port].endpoint;

	if (keys->endpoints[endpoint].known)
		return keys->endpoints[endpoint].key;
	return stored_key(keys, keys->fabric->endpoints[endpoint].guid);
}

static uint64_t likeliest_key(const struct m_keys *keys, const struct step *step)
{
	const struct fabric *fabric = keys->fabric;
	struct link_end far;

	if (step->port == NO_INDEX)
		return stored_key(keys, keys->context->own_guid);

	uint32_t port = step->kind->goes_beyond ? fabric->ports[step->port].peer : step->port;

	if (port != NO_INDEX)
		return m_keys_of_port(keys, fabric_end_port(fabric, port));
	if (neighbors_find(keys->store->neighbors, neighbor_name(fabric, step->port), &far))
		return stored_key(keys, far.guid);
	return keys->context->config->m_key;
}

void m_keys_choose(const struct m_keys *keys, struct step *step)
{
	step->first_key = step->m_key = likeliest_key(keys, step);
	step->keys_passed = 0;
}

/* The configured key comes first, then the ring. A port whose key is 0 takes any. */
bool m_keys_try_next(const struct m_keys *keys, struct step *step)
{
	const GArray *ring = keys->store->keyring->keys;
	uint64_t configured = keys->context->config->m_key;

	while (step->keys_passed <= ring->len) {
		unsigned position = step->keys_passed++;
		uint64_t key = position ? g_array_index(ring, uint64_t, position - 1) : configured;

		if (key && key != step->first_key && (!position || key != configured)) {
			step->m_key = key;
			return true;
		}
	}
	return false;
}

static bool shows_key(const struct m_keys *keys, const struct step *step)
{
	return step->kind->attribute == ATTR_PORT_INFO && !step->kind->goes_beyond &&
	       fabric_is_end_port(keys->fabric, step->port);
}

bool m_keys_were_wrong(const struct m_keys *keys, const struct step *step, const uint8_t *data)
{
	struct port_info info;

	if (step->kind->method != MAD_GET || !shows_key(keys, step))
		return false;
	port_info_decode(&info, data);
	return !info.m_key && info.m_key_protection == PROTECTION_HIDES_KEY;
}

void m_keys_learn(struct m_keys *keys, const struct step *step, const uint8_t *data)
{
	const struct fabric *fabric = keys->fabric;
	uint64_t key = step->m_key;
	struct port_info info;

	if (key != step->first_key) {
		keys->outdated_key = step->first_key;
		keys->its_successor = key;
	}
	if (step->port == NO_INDEX || step->kind->goes_beyond)
		return;

	uint32_t endpoint = fabric->ports[fabric_end_port(fabric, step->port)].endpoint;

	if (shows_key(keys, step)) {
		port_info_decode(&info, data);
		if (!info.m_key && info.m_key_protection && step->kind->method == MAD_SET)
			port_info_decode(&info, step->data);
		if (info.m_key || step->kind->method == MAD_SET) {
			key = info.m_key;
			guid2mkey_set(keys->store->m_keys, fabric->endpoints[endpoint].guid, key);
		}
	} else if (key == step->first_key) {
		return;
	}
	keys->endpoints[endpoint] = (struct learnt_key){ key, true };
}

void m_keys_store(struct m_keys *keys)
{
	struct keyring *keyring = keys->store->keyring;
	uint64_t key = keys->context->config->m_key;

	if (key && !keyring_has(keyring, key))
		keyring_add(keyring, key);
	if (keyring->dirty)
		store_save(keys->store);
}

bool m_keys_are_stored(const struct m_keys *keys)
{
	uint64_t key = keys->context->config->m_key;

	return !key ||
	       (keyring_has(keys->store->keyring, key) && store_keyring_is_saved(keys->store));
}

void m_keys_retire(struct m_keys *keys, const struct published *published)
{
	struct store *store = keys->store;
	uint64_t configured = keys->context->config->m_key, key;

	if (store->keyring->keys->len < 2 || store->m_keys->dirty || !store_is_saved(store))
		return;
	for (unsigned i = 0; i < store->lids->records->len; i++) {
		uint64_t guid = g_array_index(store->lids->records, struct lid_record, i).guid;

		/* A port that is away may have left in the middle of a change. */
		if (!published_in_service(published, fabric_find_endpoint(keys->fabric, guid)) ||
		    !guid2mkey_find(store->m_keys, guid, &key) || key != configured)
			return;
	}
	keyring_keep_only(store->keyring, configured);
}
