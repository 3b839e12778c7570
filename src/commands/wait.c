/* `weft wait` answers once the fabric is as a script needs it. */
#include "commands/handlers.h"
#include "fabric/names.h"
#include "fabric/nodes.h"
#include "fabric/vports.h"
#include "monitor/monitor.h"
#include "report/findings.h"

enum { WAIT_DEFAULT_S = 60, WAIT_MAX_S = 7 * 24 * 3600, WAIT_PERIOD_MS = 20 };

struct wait {
	uint64_t began_us, deadline_us, next_look_us;
	uint64_t hosts, switches;
};

static char *missing_counts(const struct published *published, const struct wait *wait)
{
	const struct fabric *fabric = published->fabric;
	uint64_t hosts = 0, switches = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		enum endpoint_kind kind = node_kind(&fabric->nodes[node]);
		uint32_t home = names_port(fabric, &(struct target){ node, NO_INDEX });

		hosts += kind == ENDPOINT_HOST && published_port_in_service(published, home);
		switches += kind == ENDPOINT_SWITCH && published_port_in_service(published, home);
	}
	if (hosts < wait->hosts)
		return g_strdup_printf("only %" PRIu64 " hosts are in service", hosts);
	if (switches < wait->switches)
		return g_strdup_printf("only %" PRIu64 " switches are in service", switches);
	return NULL;
}

static char *missing_guest(const struct published *published, const char *const *words)
{
	g_autoptr(GArray) guests = names_find_guests(published->fabric, words, NAMING_WHOLE);

	for (unsigned i = 0; i < guests->len; i++) {
		uint32_t guest =
			fabric_find_endpoint(published->fabric, g_array_index(guests, uint64_t, i));

		if (!published_in_service(published, guest))
			return g_strdup_printf(
				"%s is not active",
				fabric_endpoint_label(published->fabric, guest).text);
	}
	return NULL;
}

static char *missing_node(const struct published *published, const char *const *words)
{
	const struct fabric *fabric = published->fabric;
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) targets = names_find(fabric, words, NAMING_WHOLE, &error);

	if (!targets)
		return g_strdup(error->message);
	for (unsigned i = 0; i < targets->len; i++) {
		uint32_t port = names_port(fabric, &g_array_index(targets, struct target, i));

		if (fabric_is_end_port(fabric, port) ? !published_port_in_service(published, port)
						     : port_state(fabric, port) != LINK_ACTIVE)
			return g_strdup_printf("%s is not active",
					       fabric_port_label(fabric, port).text);
	}
	return missing_guest(published, words);
}

static char *lingering_node(const struct fabric *fabric, const char *const *words)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) targets = names_find(fabric, words, NAMING_WHOLE, &error);

	if (!targets)
		return g_strdup(error->message);
	for (unsigned i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);

		if (target->port == NO_INDEX ? fabric->nodes[target->node].present
					     : fabric->ports[target->port].peer != NO_INDEX)
			return g_strdup_printf(
				"%s is still there",
				fabric_port_label(fabric, names_port(fabric, target)).text);
	}
	return NULL;
}

static char *missing_health(const struct sm *sm)
{
	g_autoptr(GArray) findings = findings_report(sm);
	const struct finding *worst =
		findings->len ? &g_array_index(findings, struct finding, 0) : NULL;

	if (worst && worst->kind->severity > SEVERITY_NOTICE)
		return g_strdup(worst->text);
	return sm_status(sm).complete ? NULL : g_strdup("failed steps wait for another try");
}

/* What is not yet as asked, or NULL. */
static char *missing(const struct call *call)
{
	const struct sm *sm = call->host->sm;
	const struct wait *wait = call->state;
	g_autofree const char **node = argument_words(call->arguments, "node");
	struct sm_status status = sm_status(sm);
	char *lack = NULL;

	if (argument_flag(call->arguments, "standby"))
		return status.state == SM_STANDBY ? NULL
						  : g_strdup("this manager is not a standby");
	if (!status.subnet_up)
		return g_strdup(status.role_note ? status.role_note : "the subnet is not up");
	if (!status.settled)
		return g_strdup_printf("the manager is still at work (%s)", status.phase);
	if (wait->hosts || wait->switches)
		lack = missing_counts(sm_published(sm), wait);
	if (!lack && node)
		lack = argument_flag(call->arguments, "gone")
			       ? lingering_node(sm_fabric(sm), node)
			       : missing_node(sm_published(sm), node);
	if (!lack && argument_flag(call->arguments, "healthy"))
		lack = missing_health(sm);
	if (!lack && !monitor_is_current(call->host->monitor) &&
	    call->host->now_us < wait->deadline_us)
		lack = g_strdup("the last change is still being inspected");
	return lack;
}

static void look(struct call *call)
{
	struct wait *wait = call->state;
	uint64_t now_us = call->host->now_us;

	/* The core may turn for every packet, and a look costs time that grows with the fabric. */
	if (now_us < wait->next_look_us) {
		call_await_turns(call, wait->next_look_us, look);
		return;
	}

	g_autofree char *lack = missing(call);

	wait->next_look_us = MIN(now_us + MS(WAIT_PERIOD_MS), wait->deadline_us);
	if (!lack)
		call_reply(call, json_pack("{so}", "waited_s",
					   describe_number((double)(now_us - wait->began_us) /
							   SECONDS(1))));
	else if (now_us >= wait->deadline_us)
		call_refuse(call, ERROR_TIMEOUT, "timed out: %s", lack);
	else
		call_await_turns(call, wait->deadline_us, look);
}

static bool names_a_guest(const struct call *call)
{
	g_autofree const char **words = argument_words(call->arguments, "node");
	g_autoptr(GArray) guests =
		names_find_guests(sm_fabric(call->host->sm), words, NAMING_WHOLE);

	return guests->len;
}

void handle_wait(struct call *call)
{
	struct wait *wait = call_set_state(call, g_new0(struct wait, 1), g_free);
	g_autoptr(GError) error = NULL;
	uint64_t timeout_s = WAIT_DEFAULT_S;

	if (!argument_number(call->arguments, "timeout", WAIT_MAX_S, &timeout_s, &error) ||
	    !argument_number(call->arguments, "hosts", LID_UNICAST_MAX, &wait->hosts, &error) ||
	    !argument_number(call->arguments, "switches", LID_UNICAST_MAX, &wait->switches,
			     &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	if (argument_flag(call->arguments, "gone") && !json_object_get(call->arguments, "node")) {
		call_fail_usage(call, "--gone needs a node");
		return;
	}
	if (argument_flag(call->arguments, "gone") && names_a_guest(call)) {
		call_fail_usage(call,
				"--gone cannot wait for a guest, which is forgotten when it goes");
		return;
	}
	wait->began_us = call->host->now_us;
	wait->deadline_us = wait->began_us + SECONDS(timeout_s);
	look(call);
}
