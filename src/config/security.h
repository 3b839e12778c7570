/* What the keys that guard against a hostile host mean. Pure, so safe on any thread. */
#pragma once

#include "config/config.h"

/* OpenSM's default for sm_key and sa_key, which everybody knows. */
enum { WELL_KNOWN_KEY = 1 };

static inline bool key_is_secret(uint64_t key)
{
	return key > WELL_KNOWN_KEY;
}

/* Whether a manager on this port takes part in the election. One that does not is never asked. */
bool config_allows_sm(const struct config *config, uint64_t port_guid);

/*
 * Whether policy may be copied from a manager: it is in allowed_sm_guids, or it is allowed and has
 * shown an sm_key that is ours and not the default.
 */
bool config_trusts_sm(const struct config *config, uint64_t port_guid, uint64_t shown_sm_key);

/* Whether a port without sa_key may act for others in its partitions. */
bool config_allows_proxy(const struct config *config);

/* What one port may register with the SA, by the lower of the two keys for each. 0 for no limit. */
uint32_t config_port_max_groups(const struct config *config);
uint32_t config_port_max_services(const struct config *config);
uint32_t config_port_max_subscriptions(const struct config *config);

/* The M_Key that an end port should hold. */
uint64_t config_m_key_of(const struct config *config, uint64_t port_guid);

/*
 * A port's own M_Key under m_key_per_port, which is never 0. It tells nothing of the secret or of
 * another port's key. Managers of different versions must agree on it, so it can never change.
 */
uint64_t m_key_derive(uint64_t secret, uint64_t port_guid);
