/* Reads the short form of QoS rules, "PROTOCOL[, CRITERION LIST] : SL". */
#include "config/qos_rules.h"
#include "config/words.h"

enum criterion {
	BY_PORT_NUMBER,
	BY_SERVICE_ID,
	BY_PKEY,
	BY_TARGET,
	BY_SOURCE,
	BY_EITHER_END,
	CRITERIA,
};

static const char *const criterion_names[CRITERIA] = {
	"port-num",	    "service-id",	"pkey",
	"target-port-guid", "source-port-guid", "source-target-port-guid",
};

static const struct protocol {
	const char *name;
	unsigned criteria;     /* a bit for each that it takes */
	uint64_t service_base; /* its service IDs are this plus a TCP port */
	const char *implied;   /* the criterion when none is written */
} protocols[] = {
	{ "sdp", 1 << BY_PORT_NUMBER, 0x10000, "port-num 0-0xffff" },
	{ "rds", 1 << BY_PORT_NUMBER, 0x1060000, "port-num 0x48ca" },
	{ "iser", 1 << BY_PORT_NUMBER, 0x1060000, "port-num 0x0cbc" },
	{ "ipoib", 1 << BY_PKEY, 0, "pkey 0x7fff" },
	{ "srp", 1 << BY_TARGET, 0, "" },
	{ "any", (1 << CRITERIA) - 1 - (1 << BY_PORT_NUMBER), 0, "" },
};

static bool read_list(struct qos_policy *policy, struct qos_rule *rule, enum criterion criterion,
		      uint64_t service_base, const char *list)
{
	if (criterion == BY_PORT_NUMBER)
		return ranges_parse(rule->service_ids, list, UINT16_MAX, service_base);
	if (criterion == BY_SERVICE_ID)
		return ranges_parse(rule->service_ids, list, UINT64_MAX, 0);
	if (criterion == BY_PKEY)
		return ranges_parse_pkeys(rule->pkeys, list);

	struct qos_group *group = qos_policy_add_group(policy);

	g_ptr_array_add(criterion == BY_TARGET ? rule->destinations : rule->sources, group);
	rule->either_end = criterion == BY_EITHER_END;
	return ranges_parse(group->guids, list, UINT64_MAX, 0);
}

static bool read_criterion(struct qos_policy *policy, struct qos_rule *rule,
			   const struct protocol *protocol, const char *text, GError **error)
{
	g_autofree char *copy = g_strstrip(g_strdup(text ? text : protocol->implied));
	g_autoptr(GString) allowed = g_string_new(NULL);
	char *list = copy;
	const char *name = words_take(&list);

	for (unsigned i = 0; i < CRITERIA; i++) {
		if (!(protocol->criteria & 1U << i))
			continue;
		if (words_equal(name, criterion_names[i]))
			return read_list(policy, rule, i, protocol->service_base, list) ||
			       error_set(error,
					 "'%s' is not valid for %s; allowed: numbers and ranges "
					 "such as 1, 5-9",
					 SHOWN(list), criterion_names[i]);
		g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "",
				       criterion_names[i]);
	}
	return error_set(error, "'%s' is not valid after '%s,'; allowed: %s", SHOWN(name),
			 protocol->name, allowed->str);
}

bool qos_policy_read_ulp(struct qos_policy *policy, char *line, unsigned number, GError **error)
{
	char *criterion = strsep(&line, ":");
	const char *name = g_strstrip(strsep(&criterion, ","));
	uint64_t sl;

	if (!line)
		return error_set(error, "expected 'PROTOCOL : SL' or end-qos-ulps");
	if (!words_to_number(g_strstrip(line), 0, SL_COUNT - 1, &sl))
		return error_set(error, "'%s' is not valid for an SL; allowed: 0 to 15",
				 SHOWN(line));

	struct qos_level *level = qos_policy_add_level(policy);

	level->name = g_strdup_printf("qos-ulps line %u", number);
	level->sl = sl;
	if (!criterion && words_equal(name, "default")) {
		if (policy->default_level && policy->default_level->sl != sl)
			return error_set(error, "a second default, with another SL");
		policy->default_level = level;
		return true;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(protocols); i++) {
		if (words_equal(name, protocols[i].name)) {
			struct qos_rule *rule = qos_policy_add_rule(policy, number);

			rule->level = level;
			return read_criterion(policy, rule, &protocols[i], criterion, error);
		}
	}
	return error_set(error,
			 "unknown protocol '%s'; allowed: default, sdp, rds, iser, ipoib, srp, any",
			 SHOWN(name));
}
