/* `weft path` shows the way that packets take between two ports, as the SA would answer. */
#include "report/path.h"
#include "base/text.h"
#include "commands/handlers.h"
#include "fabric/names.h"
#include "report/describe.h"
#include "sa/path.h"

/* Reads --pkey, --sl and --service-id into a query. */
static bool read_wishes(const json_t *arguments, struct path_record *wanted, uint64_t *mask,
			GError **error)
{
	uint64_t pkey = 0, sl = 0;

	if (!argument_number(arguments, "pkey", UINT16_MAX, &pkey, error) ||
	    !argument_number(arguments, "sl", SL_COUNT - 1, &sl, error) ||
	    !argument_number(arguments, "service-id", UINT64_MAX, &wanted->service_id, error))
		return false;
	wanted->pkey = pkey;
	wanted->sl = sl;
	*mask = (argument_text(arguments, "pkey") ? PATH_MASK_PKEY : 0) |
		(argument_text(arguments, "sl") ? PATH_MASK_SL : 0) |
		(argument_text(arguments, "service-id") ? PATH_MASK_SERVICE_ID : 0);
	return true;
}

/* The end port that an argument names. By LID, it may be any of the port's LIDs. */
static bool find_end(struct call *call, const char *argument, uint32_t *port, uint16_t *lid)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	g_autoptr(GError) error = NULL;
	struct target target;
	uint64_t number;

	if (!names_find_one(fabric, argument_text(call->arguments, argument), NAMING_LOOSE, &target,
			    &error)) {
		call_fail_with(call, error);
		return false;
	}
	*port = fabric_end_port(fabric, names_port(fabric, &target));
	*lid = fabric_endpoint_at(fabric, *port)->lid;
	if (text_to_number(argument_text(call->arguments, argument), LID_UNICAST_MAX, &number) &&
	    fabric_port_of_lid(fabric, number) == *port)
		*lid = number;
	return true;
}

static void refuse(struct call *call, json_t *result, json_t *reason)
{
	json_object_update_new(result, json_pack("{sb so}", "found", false, "reason", reason));
	call_reply_bad_news(call, result);
}

void handle_path(struct call *call)
{
	const struct sm *sm = call->host->sm;
	const struct fabric *fabric = sm_fabric(sm);
	g_autoptr(GError) error = NULL;
	struct path_record wanted = { 0 }, path = { 0 };
	uint32_t ends[2];
	uint16_t slid, dlid;
	uint64_t mask;

	if (!read_wishes(call->arguments, &wanted, &mask, &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	if (!find_end(call, "from", &ends[0], &slid) || !find_end(call, "to", &ends[1], &dlid))
		return;

	json_t *result =
		json_pack("{so so si si s[]}", "from", describe_port(fabric, ends[0]), "to",
			  describe_port(fabric, ends[1]), "slid", slid, "dlid", dlid, "hops");

	if (!sm_status(sm).subnet_up) {
		refuse(call, result,
		       json_string("this manager is not a master with the subnet up"));
		return;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++)
		if (!published_port_in_service(sm_published(sm), ends[i])) {
			refuse(call, result,
			       json_sprintf("%s is not in service; ask 'weft why'",
					    fabric_port_label(fabric, ends[i]).text));
			return;
		}

	enum path_verdict verdict = path_find(sm_published(sm), slid, dlid, &wanted, mask, &path);

	json_object_set_new(
		result, "hops",
		report_hops(sm, ends[0], dlid, verdict == PATH_FOUND ? path.sl : wanted.sl));
	if (verdict != PATH_FOUND) {
		refuse(call, result, json_string(path_verdict_text(verdict)));
		return;
	}

	const struct partition *partition = settings_find_partition(sm_settings(sm), path.pkey);

	json_object_update_new(result, json_pack("{sb si si si so so}", "found", true, "sl",
						 path.sl, "mtu", mtu_code_bytes(path.mtu),
						 "rate_mbps", sa_rate_mbps(path.rate), "pkey",
						 describe_pkey(path.pkey), "partition",
						 describe_text(partition ? partition->name : "")));
	call_reply(call, result);
}
