#include "sm/trouble.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/probes.h"

enum { FIRST_RETRY_MS = 10, LAST_RETRY_MS = 30000, GRID_PER_WAIT = 10, REPORT_AFTER_TRIES = 3 };

static const struct finding_kind failing_device = {
	"failing_device", SEVERITY_ERROR,
	"Weft keeps trying; if this lasts, check the device's firmware and M_Key, or restart it"
};

struct troubles {
	GArray *nodes;
	uint64_t deadline_us;
};

struct troubles *troubles_new(void)
{
	struct troubles *troubles = g_new(struct troubles, 1);

	*troubles = (struct troubles){ index_list_new(), NEVER };
	return troubles;
}

void troubles_free(struct troubles *troubles)
{
	g_array_unref(troubles->nodes);
	g_free(troubles);
}

uint64_t trouble_retry_time(struct sm *sm, unsigned tries, uint64_t since_us)
{
	uint64_t wait_ms = (uint64_t)FIRST_RETRY_MS << MIN(tries <= 3 ? 2 * tries : tries + 3, 16);
	uint64_t wait_us = MS(MIN(wait_ms, LAST_RETRY_MS));
	/* Retries fall on a grid, so that thousands of them cost a few looks at the list. */
	uint64_t grid_us = wait_us / GRID_PER_WAIT,
		 retry_us = (sm->now_us + wait_us) / grid_us * grid_us;

	if (retry_us - since_us < MS(PATIENCE_MS))
		sm->patience_us = MAX(sm->patience_us, retry_us);
	return retry_us;
}

static void close_findings(struct sm *sm, uint32_t node, uint32_t kept_port)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++)
		if (port_of(sm, node, number) != kept_port)
			findings_close(sm->findings, &failing_device, port_of(sm, node, number));
}

void trouble_note(struct sm *sm, const struct step *step, bool timed_out, const char *text)
{
	uint32_t node = port_at(sm, step->port)->node;
	struct node_state *state = &sm->nodes[node];
	struct trouble *trouble = &state->trouble;

	if (!trouble->open) {
		*trouble = (struct trouble){ .open = true, .since_us = step->started_us };
		g_array_append_val(sm->troubles->nodes, node);
	}
	if (timed_out && !state->vouched && !state->silent) {
		state->silent = true;
		sm->paths_stale |= is_switch(sm, node);
		paths_suspect(sm, step->port);
	}
	trouble->timed_out |= timed_out;
	if (trouble->failed_again)
		return;
	trouble->failed_again = true;
	trouble->retry_us = trouble_retry_time(sm, trouble->tries, trouble->since_us);
	sm->troubles->deadline_us = earliest(sm->troubles->deadline_us, trouble->retry_us);
	if (trouble->tries >= REPORT_AFTER_TRIES ||
	    (trouble->tries && trouble->retry_us - trouble->since_us >= MS(PATIENCE_MS))) {
		close_findings(sm, node, step->port);
		findings_raise(sm->findings, &failing_device, step->port, sm->now_us, "%s", text);
	}
}

/* A node that timed out is probed first, in the background, so that no walker waits for it. */
static void retry(struct sm *sm, uint32_t node)
{
	struct node_state *state = &sm->nodes[node];
	uint32_t port = paths_port_of_node(sm, node);
	uint32_t exit = port == NO_INDEX ? NO_INDEX : paths_last_exit(sm, port);
	bool timed_out = state->trouble.timed_out;

	state->trouble.tries += state->trouble.tries < UINT8_MAX;
	state->trouble.failed_again = state->trouble.timed_out = false;
	state->vouched = false;
	state->silent = timed_out && exit != NO_INDEX;
	sm->graph_stale = true;
	if (state->silent) {
		probes_request(sm, exit);
	} else {
		discovery_visit(sm, node);
		pass_want_node(sm, node);
	}
}

void troubles_run(struct sm *sm)
{
	struct troubles *troubles = sm->troubles;

	if (sm->now_us < troubles->deadline_us)
		return;
	troubles->deadline_us = NEVER;
	for (unsigned i = 0; i < troubles->nodes->len; i++) {
		uint32_t node = index_at(troubles->nodes, i);
		const struct trouble *trouble = &sm->nodes[node].trouble;

		if (trouble->failed_again && trouble->retry_us <= sm->now_us)
			retry(sm, node);
		else if (trouble->failed_again)
			troubles->deadline_us = earliest(troubles->deadline_us, trouble->retry_us);
	}
}

uint64_t troubles_deadline(const struct sm *sm)
{
	return sm->troubles->deadline_us;
}

void troubles_review(struct sm *sm)
{
	GArray *nodes = sm->troubles->nodes;

	for (unsigned i = nodes->len; i-- > 0;) {
		uint32_t node = index_at(nodes, i);
		struct node_state *state = &sm->nodes[node];
		bool busy = state->visits[WALKER_DISCOVERY].open ||
			    state->visits[WALKER_MULTICAST].open || (state->dirty && sm->may_write);

		if (node_at(sm, node)->present &&
		    (state->trouble.failed_again || state->silent || busy))
			continue;
		close_findings(sm, node, NO_INDEX);
		state->trouble = (struct trouble){ 0 };
		state->vouched = false;
		g_array_remove_index_fast(nodes, i);
		/* Routes may have kept off its links. */
		sm->graph_stale = true;
		pass_want(sm);
	}
}

bool troubles_are_open(const struct sm *sm)
{
	return sm->troubles->nodes->len;
}

uint64_t trouble_age_us(const struct sm *sm, uint32_t node)
{
	const struct trouble *trouble = &sm->nodes[node].trouble;

	return trouble->open ? sm->now_us - trouble->since_us + 1 : 0;
}
