#include "sm/m_keys.h"

#include "sm/core.h"
#include "sm/store.h"

enum { CANDIDATES_MAX = 16, PROTECTION_HIDES_KEY = 1 };

static uint64_t stored_key(const struct sm *sm, uint64_t port_guid)
{
	uint64_t key = 0;

	if (sm->config->m_key_lookup)
		guid2mkey_find(sm->store->m_keys, port_guid, &key);
	return key ? key : sm->config->m_key;
}

uint64_t m_keys_of_port(const struct sm *sm, uint32_t end_port)
{
	const struct port_state *state = &sm->ports[end_port];

	return state->m_key_known ? state->m_key : stored_key(sm, endpoint_at(sm, end_port)->guid);
}

static uint64_t likeliest_key(const struct sm *sm, const struct step *step)
{
	struct link_end far;

	if (step->port == NO_INDEX)
		return stored_key(sm, sm->host.transport->port_guid);

	uint32_t port = step->kind->goes_beyond ? port_at(sm, step->port)->peer : step->port;

	if (port != NO_INDEX)
		return m_keys_of_port(sm, fabric_end_port(sm->fabric, port));
	if (neighbors_find(sm->store->neighbors, store_link_end(sm, step->port), &far))
		return stored_key(sm, far.guid);
	return sm->config->m_key;
}

/* A port whose key is 0 takes any, so 0 is no alternative worth a timeout. */
static unsigned add_candidate(uint64_t *keys, unsigned count, uint64_t key)
{
	for (unsigned i = 0; i < count; i++)
		if (keys[i] == key)
			return count;
	if (key && count < CANDIDATES_MAX)
		keys[count++] = key;
	return count;
}

void m_keys_choose(const struct sm *sm, struct step *step)
{
	step->first_key = step->request.m_key = likeliest_key(sm, step);
}

static bool is_own_port_info(const struct sm *sm, const struct step *step)
{
	return step->kind->attribute == ATTR_PORT_INFO &&
	       fabric_is_end_port(sm->fabric, step->port);
}

static bool hides_key(const struct sm *sm, const struct step *step, const struct smp_event *event)
{
	struct port_info info;

	if (event->outcome != SMP_OK || step->kind->method != MAD_GET ||
	    !is_own_port_info(sm, step))
		return false;
	port_info_decode(&info, event->data);
	return !info.m_key && info.m_key_protection == PROTECTION_HIDES_KEY;
}

bool m_keys_try_next(const struct sm *sm, struct step *step, const struct smp_event *event)
{
	if (event->outcome != SMP_TIMEOUT && !hides_key(sm, step, event))
		return false;

	const GArray *ring = sm->store->keyring->keys;
	uint64_t keys[CANDIDATES_MAX] = { step->first_key };
	unsigned count = add_candidate(keys, 1, sm->config->m_key);

	for (unsigned i = 0; i < ring->len; i++)
		count = add_candidate(keys, count, g_array_index(ring, uint64_t, i));
	if (step->key_attempt + 1U >= count)
		return false;
	step->request.m_key = keys[++step->key_attempt];
	return true;
}

uint64_t m_keys_in_reply(const struct step *step, const struct port_info *reply)
{
	struct port_info sent;

	if (reply->m_key || !reply->m_key_protection || step->kind->method != MAD_SET)
		return reply->m_key;
	port_info_decode(&sent, step->request.data);
	return sent.m_key;
}

void m_keys_learn(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct port_info info;

	if (step->port == NO_INDEX || step->kind->goes_beyond)
		return;

	uint32_t end = fabric_end_port(sm->fabric, step->port);
	uint64_t key = step->request.m_key;

	if (is_own_port_info(sm, step)) {
		port_info_decode(&info, data);
		if (!info.m_key && step->kind->method == MAD_SET)
			port_info_decode(&info, step->request.data);
		if (info.m_key || step->kind->method == MAD_SET) {
			key = info.m_key;
			guid2mkey_set(sm->store->m_keys, endpoint_at(sm, end)->guid, key);
		}
	} else if (!step->key_attempt) {
		return;
	}
	sm->ports[end].m_key = key;
	sm->ports[end].m_key_known = true;
}
