/* `weft tenants` lists what the policy grants. Only --ports needs a copy of the fabric. */
#include "report/tenants.h"
#include "commands/handlers.h"
#include "commands/partition_arguments.h"
#include "commands/reporting.h"
#include "sm/sm.h"

struct listing {
	struct settings *settings;
	uint16_t pkey;
	bool members, authoritative;
	json_t *result;
};

static void free_listing(void *data)
{
	struct listing *listing = data;

	settings_unref(listing->settings);
	json_decref(listing->result);
	g_free(listing);
}

static void work(void *state)
{
	struct listing *listing = state;

	listing->result = report_tenants(listing->settings, listing->pkey, listing->members,
					 listing->authoritative);
}

static void answer(struct call *call)
{
	call_reply(call, g_steal_pointer(&((struct listing *)call->state)->result));
}

static json_t *report_with_ports(struct snapshot *snapshot)
{
	uint16_t pkey = 0;

	if (argument_text(snapshot->arguments, "key"))
		partition_read_key(snapshot->arguments, &pkey, NULL);

	json_t *result = report_tenants(snapshot->settings, pkey,
					argument_flag(snapshot->arguments, "members"),
					snapshot->has_all_tenants);

	json_object_set_new(result, "ports", report_adapter_ports(snapshot));
	return result;
}

void handle_tenants(struct call *call)
{
	struct listing listing = { .members = argument_flag(call->arguments, "members"),
				   .authoritative = sm_has_all_tenants(call->host->sm) };
	g_autoptr(GError) error = NULL;

	if (argument_text(call->arguments, "key") &&
	    !partition_read_key(call->arguments, &listing.pkey, &error)) {
		call_fail_with(call, error);
	} else if (argument_flag(call->arguments, "ports")) {
		snapshot_reply(call, 0, report_with_ports);
	} else {
		listing.settings = settings_ref(sm_settings(call->host->sm));
		call_set_state(call, g_memdup2(&listing, sizeof(listing)), free_listing);
		call_await_job(call, JOB_REPORT, work, answer);
	}
}
