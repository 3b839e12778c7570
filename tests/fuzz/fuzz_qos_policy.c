/* qos-policy.conf: whatever is accepted must give every query a level that it admits to using. */
#include "config/qos_policy.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct qos_query query = {
		.source = { 1, NODE_ADAPTER, true, "node", 1 },
		.destination = { 2, NODE_SWITCH, false, NULL, 0 },
		.has_pkey = true,
		.has_service_id = true,
		.has_qos_class = true,
		.pkey = 0x8001,
		.service_id = 0x10001,
	};
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct partitions *partitions = partitions_parse("", "blue=1 : 0x1 ;", true, NULL, NULL);
	struct qos_policy *policy = qos_policy_parse("fuzz", text, partitions, notices, &error);

	if (!policy)
		INVARIANT(g_str_has_prefix(error->message, "fuzz:"));
	else if (!qos_policy_is_empty(policy))
		INVARIANT(qos_policy_sls(policy) & BIT(qos_policy_match(policy, &query)->sl));
	qos_policy_free(policy);
	partitions_free(partitions);
	return 0;
}
