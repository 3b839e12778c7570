#include "smp/m_keys.h"

#include "config/security.h"
#include "smp/m_key_guesses.h"

enum { PROTECTION_HIDES_KEY = 1, ADOPTED_KEYS_MAX = 4, GUESS_AFTER_MS = 500, DISK_PATIENCE_S = 2 };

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
	keys->arrival_us = keys->context->now_us;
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
	if (context->config->m_key_lookup && !context->config->m_key_per_port &&
	    !store->keyring->secrets->len)
		adopt_stored_keys(store);
}

/* Whether any port may hold a key of its own. */
static bool uses_secrets(const struct m_keys *keys)
{
	return keys->context->config->m_key_per_port || keys->store->keyring->secrets->len;
}

static uint64_t stored_key(const struct m_keys *keys, uint64_t port_guid)
{
	const struct config *config = keys->context->config;
	uint64_t key = 0;

	if (config->m_key_lookup)
		guid2mkey_find(keys->store->m_keys, port_guid, &key);
	if (!key)
		return config_m_key_of(config, port_guid);
	/* Another master has changed the key, most likely on every port. */
	return key == keys->outdated_key && !uses_secrets(keys) ? keys->its_successor : key;
}

uint64_t m_keys_of_port(const struct m_keys *keys, uint32_t end_port)
{
	uint32_t endpoint = keys->fabric->ports[end_port].endpoint;

	if (keys->endpoints[endpoint].known)
		return keys->endpoints[endpoint].key;
	return stored_key(keys, keys->fabric->endpoints[endpoint].guid);
}

/* The end port that a step is for, as far as is known; else NO_INDEX. */
static uint32_t addressee(const struct m_keys *keys, const struct step *step)
{
	const struct fabric *fabric = keys->fabric;
	uint32_t port = step->port != NO_INDEX && step->kind->goes_beyond
				? fabric->ports[step->port].peer
				: step->port;

	return port == NO_INDEX ? NO_INDEX : fabric_end_port(fabric, port);
}

/* The GUID that the step most likely reaches, or 0. */
static uint64_t likeliest_guid(const struct m_keys *keys, const struct step *step)
{
	uint32_t port = addressee(keys, step);
	struct link_end far;

	if (step->port == NO_INDEX)
		return keys->context->own_guid;
	if (port != NO_INDEX)
		return fabric_endpoint_at(keys->fabric, port)->guid;
	return neighbors_find(keys->store->neighbors, neighbor_name(keys->fabric, step->port), &far)
		       ? far.guid
		       : 0;
}

static uint64_t likeliest_key(const struct m_keys *keys, const struct step *step)
{
	uint32_t port = addressee(keys, step);

	return port == NO_INDEX ? stored_key(keys, likeliest_guid(keys, step))
				: m_keys_of_port(keys, port);
}

void m_keys_choose(const struct m_keys *keys, struct step *step)
{
	step->first_key = step->m_key = likeliest_key(keys, step);
	step->keys_passed = 0;
}

static void add_candidate(GArray *candidates, const struct step *step, uint64_t key)
{
	for (unsigned i = 0; i < candidates->len; i++)
		if (g_array_index(candidates, uint64_t, i) == key)
			return;
	if (key && key != step->first_key)
		g_array_append_val(candidates, key);
}

static void add_own_keys(const struct m_keys *keys, GArray *candidates, const struct step *step,
			 uint64_t guid)
{
	const GArray *secrets = keys->store->keyring->secrets;

	add_candidate(candidates, step, stored_key(keys, guid));
	for (unsigned i = 0; i < secrets->len; i++)
		add_candidate(candidates, step,
			      m_key_derive(g_array_index(secrets, uint64_t, i), guid));
}

/* While nodes are still being found, a port that is not found yet is not missing. */
static bool may_guess(const struct m_keys *keys, const struct step *step)
{
	return uses_secrets(keys) && step->port != NO_INDEX && step->kind->goes_beyond &&
	       keys->context->now_us >= keys->arrival_us + MS(GUESS_AFTER_MS);
}

/*
 * The configured key comes first, then the ring, then the keys of ports that may have been moved
 * here. A port whose key is 0 takes any.
 */
bool m_keys_try_next(const struct m_keys *keys, struct step *step)
{
	const GArray *ring = keys->store->keyring->keys;
	uint64_t guid = likeliest_guid(keys, step);
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	if (guid || !keys->context->config->m_key_per_port)
		add_candidate(candidates, step, config_m_key_of(keys->context->config, guid));
	for (unsigned i = 0; i < ring->len; i++)
		add_candidate(candidates, step, g_array_index(ring, uint64_t, i));
	if (guid && uses_secrets(keys))
		add_own_keys(keys, candidates, step, guid);
	if (step->keys_passed >= candidates->len && may_guess(keys, step)) {
		g_autoptr(GArray) guesses = m_key_guesses(keys->documents, keys->fabric, step->port,
							  guid, step->started_us);

		for (unsigned i = 0; i < guesses->len; i++)
			add_own_keys(keys, candidates, step, g_array_index(guesses, uint64_t, i));
	}
	if (step->keys_passed >= candidates->len)
		return false;
	step->m_key = g_array_index(candidates, uint64_t, step->keys_passed++);
	return true;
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

/* A switch that took its own key is believed, so that the probe from its side can bring ours. */
static void note_far_switch(struct m_keys *keys, const struct step *step, const uint8_t *data)
{
	struct node_info far;

	node_info_decode(&far, data);
	if (far.type == NODE_SWITCH && step->m_key == stored_key(keys, far.port_guid))
		neighbors_set(keys->store->neighbors, neighbor_name(keys->fabric, step->port),
			      (struct link_end){ far.port_guid, far.local_port });
}

void m_keys_learn(struct m_keys *keys, const struct step *step, const uint8_t *data)
{
	const struct fabric *fabric = keys->fabric;
	uint64_t key = step->m_key;
	struct port_info info;

	/* A manager's process answers this, and it may not know its port's present key. */
	if (step->kind->attribute == ATTR_SM_INFO)
		return;
	if (key != step->first_key) {
		keys->outdated_key = step->first_key;
		keys->its_successor = key;
	}
	if (step->kind->goes_beyond && step->kind->attribute == ATTR_NODE_INFO &&
	    uses_secrets(keys))
		note_far_switch(keys, step, data);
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

static bool ring_has_configured(const struct m_keys *keys)
{
	const struct config *config = keys->context->config;

	return (config->m_key_per_port ? keyring_has_secret : keyring_has)(keys->store->keyring,
									   config->m_key);
}

static void add_configured(struct m_keys *keys)
{
	const struct config *config = keys->context->config;

	(config->m_key_per_port ? keyring_add_secret : keyring_add)(keys->store->keyring,
								    config->m_key);
}

void m_keys_store(struct m_keys *keys)
{
	struct store *store = keys->store;
	const struct config *config = keys->context->config;

	if (config->m_key)
		add_configured(keys);
	if (store->keyring->dirty || (config->m_key_per_port && store->neighbors->dirty))
		store_save(store);
}

void m_keys_list_port(struct m_keys *keys, uint32_t end_port)
{
	if (!m_key_guesses_note(keys->documents, keys->fabric, end_port))
		return;
	keys->listed_serial = documents_serial(keys->documents);
	keys->listed_us = keys->context->now_us;
}

static bool list_is_saved(const struct m_keys *keys)
{
	return document_file_serial(keys->document_file) >= keys->listed_serial;
}

bool m_keys_hold_planning(const struct m_keys *keys)
{
	return !list_is_saved(keys) && !document_file_failure(keys->document_file) &&
	       keys->context->now_us < keys->listed_us + SECONDS(DISK_PATIENCE_S);
}

bool m_keys_are_stored(const struct m_keys *keys)
{
	return !keys->context->config->m_key ||
	       (ring_has_configured(keys) && store_keyring_is_saved(keys->store) &&
		list_is_saved(keys));
}

void m_keys_retire(struct m_keys *keys, const struct published *published)
{
	struct store *store = keys->store;
	const struct config *config = keys->context->config;
	uint64_t key;

	if (!keyring_has_surplus(store->keyring) || store->m_keys->dirty || !store_is_saved(store))
		return;
	for (unsigned i = 0; i < store->lids->records->len; i++) {
		uint64_t guid = g_array_index(store->lids->records, struct lid_record, i).guid;

		/* A port that is away may have left in the middle of a change. */
		if (!published_in_service(published, fabric_find_endpoint(keys->fabric, guid)) ||
		    !guid2mkey_find(store->m_keys, guid, &key) ||
		    key != config_m_key_of(config, guid))
			return;
	}
	add_configured(keys);
	keyring_trim(store->keyring);
}
