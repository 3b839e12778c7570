#include "settings/warnings.h"

#include "config/options.h"
#include "config/qos_tables.h"
#include "config/words.h"

/* The first key of a family that is not at its default, or NULL. */
static const char *first_changed(const struct config *config, const char *prefix)
{
	struct config *defaults = config_new();
	const char *key = NULL;

	for (const struct option_row *row = option_rows; row < option_rows + option_count; row++)
		if (!key && g_str_has_prefix(row->key, prefix) && row->kind != OPTION_TEXT &&
		    !row->meaningless && !option_equal(row, config, defaults))
			key = row->key;
	config_free(defaults);
	return key;
}

static void check_qos(const struct config *config, const struct policy *policy, GPtrArray *warnings)
{
	unsigned partition_sls = policy->partitions->written_sls;

	if (config->qos) {
		qos_check(config, 1U << config->sm_sl | partition_sls | qos_policy_sls(policy->qos),
			  warnings);
		return;
	}

	const char *key = first_changed(config, "qos_");

	if (policy_text_has_rules(policy->source.texts[POLICY_QOS]))
		notices_add(warnings, "%s has no effect while qos is FALSE; set qos TRUE or use -Q",
			    policy->source.paths[POLICY_QOS]);
	if (key)
		notices_add(warnings,
			    "%s and the other qos_* keys have no effect while qos is FALSE", key);
	if (partition_sls > 1)
		notices_add(warnings, "%s: sl= has no effect while qos is FALSE; SL 0 is used",
			    policy->source.paths[POLICY_PARTITIONS]);
}

static void check_partitions(const struct config *config, const struct policy *policy,
			     GPtrArray *warnings)
{
	const char *path = policy->source.paths[POLICY_PARTITIONS];

	for (unsigned i = 0; i < policy->partitions->warnings->len; i++)
		notices_add(warnings, "%s", (char *)policy->partitions->warnings->pdata[i]);
	if (policy->partitions->has_both && !config->allow_both_pkeys)
		notices_add(warnings,
			    "%s: 'both' gives only the full key while allow_both_pkeys is FALSE",
			    path);
	if (policy->partitions->list->len > 1 && config->part_enforce == PART_ENFORCE_OFF)
		notices_add(warnings,
			    "%s defines partitions, but part_enforce is off: switches will not "
			    "stop a host that forges its P_Key",
			    path);
}

static void check_keys(const struct config *config, GPtrArray *warnings)
{
	if (!config->m_key && config->m_key_protection_level)
		notices_add(warnings, "m_key_protection_level has no effect while m_key is 0");
	if (config->m_key && config->m_key_lease_period &&
	    (!config->sweep_interval || config->sweep_interval >= config->m_key_lease_period))
		notices_add(warnings,
			    "m_key_lease_period (%u s) can run out between checks of the fabric "
			    "(sweep_interval %u); make the lease several intervals long",
			    config->m_key_lease_period, config->sweep_interval);
}

static void check_trust(const struct config *config, GPtrArray *warnings)
{
	const char *key = config->sa_enhanced_trust_model ? NULL : first_changed(config, "sa_etm_");

	if (key)
		notices_add(warnings,
			    "%s and the other sa_etm_* keys have no effect while "
			    "sa_enhanced_trust_model is FALSE",
			    key);
}

void settings_find_conflicts(const struct config *config, const struct policy *policy,
			     GPtrArray *warnings)
{
	const char *key = config->congestion_control ? NULL : first_changed(config, "cc_");

	if (config->folder_warning)
		notices_add(warnings, "%s", config->folder_warning);
	check_qos(config, policy, warnings);
	check_partitions(config, policy, warnings);
	check_keys(config, warnings);
	check_trust(config, warnings);
	if (key)
		notices_add(warnings,
			    "%s and the other cc_* keys have no effect while congestion_control is "
			    "FALSE",
			    key);
}
