/* `weft diagnose` says whether the fabric is slowing some hosts, or a job. */
#include "report/diagnose.h"
#include "base/text.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "fabric/vports.h"
#include "plan/jobs/spec.h"
#include "sm/sm.h"

static GArray *find_members(const struct fabric *fabric, const struct job_traffic *traffic)
{
	GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct target));

	for (unsigned i = 0; i < traffic->ports->len; i++) {
		uint32_t port = fabric_find_port(fabric, job_traffic_port(traffic, i)->guid);

		if (port != NO_INDEX && job_traffic_port(traffic, i)->member)
			g_array_append_vals(targets,
					    &(struct target){ fabric->ports[port].node, port }, 1);
	}
	return targets;
}

/*
 * That some of the machines are not in the fabric at all is an answer, and no mistake. A verdict
 * on other hosts than were meant would mislead, so neither part of a name nor a lone LID will do.
 */
static GArray *find_hosts(struct call *call, struct snapshot *snapshot)
{
	g_autofree const char **words = argument_words(call->arguments, "hosts");
	g_autoptr(GArray) targets = NULL;
	uint64_t number;

	if (!words[1] && strspn(words[0], "0123456789") == strlen(words[0]) &&
	    text_to_number(words[0], UINT32_MAX, &number)) {
		call_refuse(
			call, ERROR_NOT_FOUND,
			"no job is called '%s'; 'weft jobs' lists them, and 'weft why' takes a LID",
			words[0]);
		return NULL;
	}
	snapshot->unseen = g_ptr_array_new_with_free_func(g_free);
	targets = names_find_seen(sm_fabric(call->host->sm), words, NAMING_WHOLE, snapshot->unseen,
				  NULL);
	return targets && targets->len ? g_steal_pointer(&targets)
				       : call_find_nodes(call, "hosts", NAMING_WHOLE);
}

static bool holds_key(const struct fabric_endpoint *endpoint, uint16_t pkey)
{
	for (unsigned i = 0; pkey && i < endpoint->pkeys.count; i++)
		if ((endpoint->pkeys.keys[i] & PKEY_DEFAULT) == pkey)
			return true;
	return false;
}

static bool serves_tenant(const struct fabric *fabric, uint32_t port, uint16_t pkey)
{
	FOR_VPORTS(endpoint, fabric, port)
		if (fabric_is_guest(fabric, endpoint) &&
		    holds_key(&fabric->endpoints[endpoint], pkey))
			return true;
	return holds_key(fabric_endpoint_at(fabric, port), pkey);
}

/* The adapters' ports that hold the key, or last did, or whose guests do. Fails the call if there
 * are none. */
static GArray *find_tenant(struct call *call)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct target));
	g_autoptr(GError) error = NULL;
	uint64_t pkey = 0;

	if (!argument_number(call->arguments, "tenant", UINT16_MAX, &pkey, &error)) {
		call_fail_with(call, error);
		return NULL;
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (!fabric_on_switch(fabric, port) && fabric_is_end_port(fabric, port) &&
		    serves_tenant(fabric, port, pkey & PKEY_DEFAULT))
			g_array_append_vals(targets,
					    &(struct target){ fabric->ports[port].node, port }, 1);
	if (targets->len)
		return g_steal_pointer(&targets);
	call_refuse(call, ERROR_NOT_FOUND, "no host holds the P_Key 0x%04" PRIx64, pkey);
	return NULL;
}

/* The snapshot is of the whole fabric, since the routes may cross any of it. */
static void diagnose(struct call *call)
{
	struct snapshot *snapshot = call->state;
	const struct job_spec *job = diagnose_job(snapshot);

	if (argument_text(call->arguments, "tenant"))
		snapshot->targets = find_tenant(call);
	else if (job)
		snapshot->targets = find_members(sm_fabric(call->host->sm), job->traffic);
	else
		snapshot->targets = find_hosts(call, snapshot);
	if (snapshot->targets)
		snapshot_run(call, report_diagnose, snapshot_answer);
}

void handle_diagnose(struct call *call)
{
	if (!json_object_get(call->arguments, "hosts") == !argument_text(call->arguments, "tenant"))
		call_fail_usage(call, "name either some hosts or a --tenant");
	else if (snapshot_needs_master(call))
		snapshot_await(call, NAMING_LOOSE, SNAPSHOT_READINGS | SNAPSHOT_HISTORY, diagnose);
}
