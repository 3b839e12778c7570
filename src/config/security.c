#include "config/security.h"

static bool lists(const struct guid_list *list, uint64_t guid)
{
	for (unsigned i = 0; i < list->count; i++)
		if (list->guids[i] == guid)
			return true;
	return false;
}

bool config_allows_sm(const struct config *config, uint64_t port_guid)
{
	return !config->allowed_sm_guids.is_set || lists(&config->allowed_sm_guids, port_guid);
}

bool config_trusts_sm(const struct config *config, uint64_t port_guid, uint64_t shown_sm_key)
{
	if (config->allowed_sm_guids.is_set)
		return lists(&config->allowed_sm_guids, port_guid);
	return key_is_secret(config->sm_key) && shown_sm_key == config->sm_key;
}

bool config_allows_proxy(const struct config *config)
{
	return config->sa_allow_proxy &&
	       (!config->sa_enhanced_trust_model || config->sa_etm_allow_untrusted_proxy_requests);
}

static uint32_t lower_limit(const struct config *config, uint32_t always, uint32_t in_trust_model)
{
	if (!config->sa_enhanced_trust_model || !in_trust_model)
		return always;
	return always ? MIN(always, in_trust_model) : in_trust_model;
}

uint32_t config_port_max_groups(const struct config *config)
{
	return lower_limit(config, config->sa_port_max_groups, config->sa_etm_max_num_mcgs);
}

uint32_t config_port_max_services(const struct config *config)
{
	return lower_limit(config, config->sa_port_max_services, config->sa_etm_max_num_srvcs);
}

uint32_t config_port_max_subscriptions(const struct config *config)
{
	return lower_limit(config, config->sa_port_max_subscriptions,
			   config->sa_etm_max_num_event_subs);
}

uint64_t config_m_key_of(const struct config *config, uint64_t port_guid)
{
	return config->m_key_per_port ? m_key_derive(config->m_key, port_guid) : config->m_key;
}

/* The first eight bytes of HMAC-SHA-256 over the GUID, with both numbers in big-endian order. */
uint64_t m_key_derive(uint64_t secret, uint64_t port_guid)
{
	uint8_t key[8] = { 0 }, message[8] = { 0 }, digest[32];
	gsize length = sizeof(digest);

	wire_put(key, 0, 64, secret);
	wire_put(message, 0, 64, port_guid);

	g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, sizeof(key));

	g_hmac_update(hmac, message, sizeof(message));
	g_hmac_get_digest(hmac, digest, &length);
	return MAX(wire_get(digest, 0, 64), 1);
}
