#include "settings/hardening.h"

#include "config/security.h"

/* A host can try keys at the speed of its link, so a key with few bits is none. */
static bool is_guessable(uint64_t key)
{
	return key <= UINT32_MAX;
}

static bool any_manager_counts(const struct config *config)
{
	return !config->allowed_sm_guids.is_set;
}

static bool m_key_is_weak(const struct config *config)
{
	return is_guessable(config->m_key);
}

static bool m_key_is_shared(const struct config *config)
{
	return !config->m_key_per_port;
}

static bool m_key_lapses(const struct config *config)
{
	return config->m_key_lease_period;
}

static bool sm_key_is_weak(const struct config *config)
{
	return is_guessable(config->sm_key) || config->sm_key == config->m_key;
}

static bool sa_key_is_weak(const struct config *config)
{
	return is_guessable(config->sa_key) || config->sa_key == config->m_key;
}

static bool keys_are_unchecked(const struct config *config)
{
	return config->part_enforce != PART_ENFORCE_BOTH;
}

static bool sa_answers_all(const struct config *config)
{
	return !config->sa_enhanced_trust_model;
}

static bool gids_are_unchecked(const struct config *config)
{
	return !config->sa_check_sgid_spoofing;
}

static bool aliases_are_allowed(const struct config *config)
{
	return !config->sa_enhanced_trust_model || config->sa_etm_allow_untrusted_guidinfo_rec;
}

static bool registrations_are_unlimited(const struct config *config)
{
	return !config_port_max_groups(config) || !config_port_max_services(config) ||
	       !config_port_max_subscriptions(config);
}

static bool queries_are_unlimited(const struct config *config)
{
	return !config->sa_port_max_rate;
}

static bool revocations_never_end(const struct config *config)
{
	return !config->pkey_revoke_timeout_s;
}

/* Whether a port that the file does not name is a full member of the default, or of another. */
static bool is_full_member(const struct policy *policy, enum node_type type, bool of_default)
{
	g_autoptr(GArray) grants = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));

	partitions_of_port(policy->partitions, &(struct policy_port){ .type = type }, grants);
	for (unsigned i = 0; i < grants->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(grants, struct partition_grant, i);

		if (grant->membership != MEMBER_LIMITED &&
		    (grant->pkey == PKEY_DEFAULT) == of_default)
			return true;
	}
	return false;
}

static bool hosts_share_the_default(const struct policy *policy)
{
	return is_full_member(policy, NODE_ADAPTER, true) ||
	       is_full_member(policy, NODE_GUEST, true);
}

static bool hosts_share_another(const struct policy *policy)
{
	return is_full_member(policy, NODE_ADAPTER, false) ||
	       is_full_member(policy, NODE_GUEST, false);
}

static bool switches_answer_hosts(const struct policy *policy)
{
	return is_full_member(policy, NODE_SWITCH, true);
}

#define CLOSED_DEFAULT "Default=0x7fff : ALL=limited, SELF=full ;"

static const struct check {
	struct hardening_gap gap;
	bool (*in_config)(const struct config *config);
	bool (*in_policy)(const struct policy *policy);
} checks[] = {
	{ { "allowed_sm_guids", "take over",
	    "A manager on any host takes part in the election, and is shown sm_key when it is "
	    "polled.",
	    false, "allowed_sm_guids PORT_GUID_OF_EACH_MANAGER" },
	  any_manager_counts },
	{ { "m_key", "take over",
	    "m_key is 0 or short enough to guess, so any host can reprogram any port or switch.",
	    false, "m_key 0xRANDOM_16_DIGITS" },
	  m_key_is_weak },
	{ { "m_key_per_port", "take over",
	    "A host can read its own port's M_Key, which is that of every other port too.", false,
	    "m_key_per_port TRUE" },
	  m_key_is_shared },
	{ { "m_key_lease_period", "take over",
	    "A host can make a port drop its protection while no manager is running.", false,
	    "m_key_lease_period 0" },
	  m_key_lapses },
	{ { "sm_key", "take over",
	    "sm_key is short enough to guess or equals m_key, and it is all that authenticates an "
	    "order to hand over.",
	    false, "sm_key 0xRANDOM_16_DIGITS" },
	  sm_key_is_weak },
	{ { "sa_key", "read",
	    "sa_key is short enough to guess or equals m_key. With it a host reads and changes "
	    "every record of the SA.",
	    false, "sa_key 0xRANDOM_16_DIGITS" },
	  sa_key_is_weak },
	{ { "part_enforce", "read", "Switches let through a P_Key that a host has forged.", false,
	    "part_enforce both\nno_partition_enforcement FALSE" },
	  keys_are_unchecked },
	{ { "shared_partition", "read",
	    "All adapters or all guests are full members of the default partition, so each tenant "
	    "can reach every other.",
	    true, CLOSED_DEFAULT },
	  .in_policy = hosts_share_the_default },
	{ { "partition_of_all", "read",
	    "A partition other than the default has all adapters or all guests as full members, so "
	    "each tenant can reach every other.",
	    true, "NAME=PKEY : ALL=limited, PORT_GUID_OF_EACH_SERVER=full ;" },
	  .in_policy = hosts_share_another },
	{ { "pkey_revoke_timeout_s", "read",
	    "A port that does not give up a revoked P_Key keeps its link for ever.", false,
	    "pkey_revoke_timeout_s 5" },
	  revocations_never_end },
	{ { "switch_membership", "disturb",
	    "Switches are full members of the default partition, so any host can read and clear "
	    "their counters and change their congestion settings.",
	    true, CLOSED_DEFAULT },
	  .in_policy = switches_answer_hosts },
	{ { "sa_enhanced_trust_model", "read",
	    "Any host can ask the SA for the ports, links and tables that its partitions show.",
	    false, "sa_enhanced_trust_model TRUE" },
	  sa_answers_all },
	{ { "sa_check_sgid_spoofing", "disturb",
	    "A host can send SA requests under the GID of another port.", false,
	    "sa_check_sgid_spoofing TRUE" },
	  gids_are_unchecked },
	{ { "sa_allow_proxy", "disturb",
	    "A host can join, leave and register for any port with which it shares a partition.",
	    false, "sa_allow_proxy FALSE" },
	  config_allows_proxy },
	{ { "alias_guids", "disturb",
	    "A host can claim, as an alias, the GUID of a port that is switched off.", false,
	    "sa_enhanced_trust_model TRUE\nsa_etm_allow_untrusted_guidinfo_rec FALSE" },
	  aliases_are_allowed },
	{ { "registration_limits", "disturb",
	    "One host can use up the multicast LIDs, or the manager's memory.", false,
	    "sa_port_max_groups 1024\nsa_port_max_services 256\nsa_port_max_subscriptions 256" },
	  registrations_are_unlimited },
	{ { "sa_port_max_rate", "disturb",
	    "One host can keep the SA too busy to answer the others.", false,
	    "sa_port_max_rate 200000" },
	  queries_are_unlimited },
};

GPtrArray *hardening_gaps(const struct config *config, const struct policy *policy)
{
	GPtrArray *gaps = g_ptr_array_new();

	for (const struct check *check = checks; check < checks + G_N_ELEMENTS(checks); check++)
		if (check->in_config ? check->in_config(config) : check->in_policy(policy))
			g_ptr_array_add(gaps, (void *)&check->gap);
	return gaps;
}
