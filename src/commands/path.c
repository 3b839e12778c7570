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

/* The end port or guest that an argument names. By LID, it may be any of the port's LIDs. */
static bool find_end(struct call *call, const char *argument, struct path_end *end)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	const char *word = argument_text(call->arguments, argument);
	g_autoptr(GError) error = NULL;
	struct target target;
	uint64_t number;

	if (!names_find_one(fabric, word, NAMING_LOOSE, &target, &error)) {
		call_fail_with(call, error);
		return false;
	}
	end->endpoint = names_guest(fabric, word);
	if (end->endpoint == NO_INDEX)
		end->endpoint = fabric->ports[fabric_end_port(fabric, names_port(fabric, &target))]
					.endpoint;
	end->lid = fabric_endpoint_lid(fabric, end->endpoint);
	if (text_to_number(word, LID_UNICAST_MAX, &number) &&
	    fabric_endpoint_of_lid(fabric, number) == end->endpoint)
		end->lid = number;
	return true;
}

static json_t *describe_guest(const struct fabric *fabric, uint32_t endpoint)
{
	return fabric_is_guest(fabric, endpoint) ? describe_guid(fabric->endpoints[endpoint].guid)
						 : json_null();
}

static json_t *describe_ends(const struct fabric *fabric, struct path_end from, struct path_end to)
{
	return json_pack("{so so so so si si s[]}", "from",
			 describe_port(fabric, fabric_port_of(fabric, from.endpoint)), "to",
			 describe_port(fabric, fabric_port_of(fabric, to.endpoint)), "from_guest",
			 describe_guest(fabric, from.endpoint), "to_guest",
			 describe_guest(fabric, to.endpoint), "slid", from.lid, "dlid", to.lid,
			 "hops");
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
	struct path_end ends[2];
	uint64_t mask;

	if (!read_wishes(call->arguments, &wanted, &mask, &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	if (!find_end(call, "from", &ends[0]) || !find_end(call, "to", &ends[1]))
		return;

	json_t *result = describe_ends(fabric, ends[0], ends[1]);

	if (!sm_status(sm).subnet_up) {
		refuse(call, result,
		       json_string("this manager is not a master with the subnet up"));
		return;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++)
		if (!published_in_service(sm_published(sm), ends[i].endpoint)) {
			refuse(call, result,
			       json_sprintf("%s is not in service; ask 'weft why'",
					    fabric_endpoint_label(fabric, ends[i].endpoint).text));
			return;
		}

	enum path_verdict verdict =
		path_find_between(NULL, sm_published(sm), ends[0], ends[1], &wanted, mask, &path);

	json_object_set_new(result, "hops",
			    report_hops(sm, fabric_port_of(fabric, ends[0].endpoint), ends[1].lid,
					verdict == PATH_FOUND ? path.sl : wanted.sl));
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
