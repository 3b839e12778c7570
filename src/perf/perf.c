/* This file decides when to sweep, and keeps the window of agents being polled full. */
#include "perf/perf.h"

#include "perf/firmware.h"
#include "perf/health.h"
#include "perf/poll.h"

enum { SLICE_PORTS = 4096, RATES_LAST_SWEEPS = 2 };

static struct perf_options options_of(const struct config *config)
{
	return (struct perf_options){
		.enabled = config->perfmgr,
		.query_capabilities = config->perfmgr_query_cpi,
		.forget_absent = config->perfmgr_rm_nodes,
		.sweep_time_s = MAX(config->perfmgr_sweep_time_s, 1),
	};
}

struct perf *perf_new(const struct published *view, struct requester *requester, struct log *log,
		      struct findings *findings)
{
	static const struct channel_kind kind = { sizeof(struct poll *), WINDOW_MAX,
						  .done = poll_done };
	struct perf *perf = g_new(struct perf, 1);

	*perf = (struct perf){
		.view = view,
		.channel = channel_open(requester, &kind, perf),
		.polls = g_new0(struct poll, WINDOW_MAX),
		.log = log,
		.findings = findings,
		.redirections = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.sweep_began_us = NEVER,
		.check_cursor = NO_INDEX,
	};
	perf_refresh(perf);
	return perf;
}

void perf_free(struct perf *perf)
{
	for (uint32_t port = 0; port < perf->record_count; port++)
		record_reset(&perf->records[port]);
	g_free(perf->records);
	g_free(perf->polls);
	g_clear_pointer(&perf->firmware, g_array_unref);
	g_hash_table_unref(perf->redirections);
	g_free(perf);
}

void perf_refresh(struct perf *perf)
{
	const struct config *config = perf->view->settings->config;
	struct perf_options fresh = options_of(config), options = perf->status.options;

	if (fresh.enabled != perf->configured.enabled)
		options.enabled = fresh.enabled;
	if (fresh.query_capabilities != perf->configured.query_capabilities)
		options.query_capabilities = fresh.query_capabilities;
	if (fresh.forget_absent != perf->configured.forget_absent)
		options.forget_absent = fresh.forget_absent;
	if (fresh.sweep_time_s != perf->configured.sweep_time_s)
		options.sweep_time_s = fresh.sweep_time_s;
	perf->configured = fresh;
	perf_set_options(perf, &options);
	perf->status.window = CLAMP(config->perfmgr_max_outstanding_queries, 1, WINDOW_MAX);
	perf->check_wanted = true;
}

void perf_set_options(struct perf *perf, const struct perf_options *options)
{
	/* Nothing would close what the counters once showed. */
	if (perf->status.options.enabled && !options->enabled) {
		for (uint32_t port = 0;
		     port < MIN(perf->record_count, perf->view->fabric->port_count); port++) {
			health_forget(perf, port);
			health_agent_answered(perf, port);
		}
	}
	perf->status.options = *options;
}

struct perf_status perf_status(const struct perf *perf)
{
	struct perf_status status = perf->status;

	status.outstanding = channel_outstanding(perf->channel);
	return status;
}

uint64_t perf_sweep(struct perf *perf)
{
	perf->sweep_wanted = true;
	return perf->status.sweeps + 1 + perf->status.sweeping;
}

void perf_forget_redirections(struct perf *perf)
{
	g_hash_table_remove_all(perf->redirections);
}

const struct mad_address *perf_redirection(const struct perf *perf, uint32_t port)
{
	return g_hash_table_lookup(perf->redirections, GUINT_TO_POINTER(port));
}

/* Returns whether there is more to check. */
static bool check_links(struct perf *perf, uint64_t now_us)
{
	uint32_t port_count = perf->view->fabric->port_count;

	if (perf->check_cursor == NO_INDEX && perf->check_wanted) {
		perf->check_wanted = false;
		perf->check_cursor = 0;
	}
	for (unsigned i = 0; i < SLICE_PORTS && perf->check_cursor < port_count; i++)
		health_check_link(perf, perf->check_cursor++, now_us);
	if (perf->check_cursor >= port_count)
		perf->check_cursor = NO_INDEX;
	return perf->check_cursor != NO_INDEX || perf->check_wanted;
}

static uint64_t next_sweep_us(const struct perf *perf)
{
	if (perf->sweep_wanted)
		return 0;
	if (!perf->status.options.enabled)
		return NEVER;
	return perf->sweep_began_us == NEVER
		       ? 0
		       : perf->sweep_began_us + SECONDS(perf->status.options.sweep_time_s);
}

static bool is_polled_agent(const struct perf *perf, uint32_t port)
{
	const struct fabric *fabric = perf->view->fabric;

	return published_port_in_service(perf->view, port) &&
	       !(perf->view->settings->config->perfmgr_ignore_cas &&
		 fabric_node_of(fabric, port)->info.type == NODE_ADAPTER);
}

/* Gives a free place in the window its next query, if the sweep has one left. */
static void feed(struct perf *perf, struct poll *poll, uint64_t now_us)
{
	while (!poll->active && perf->sweep_cursor < perf->view->fabric->port_count) {
		uint32_t port = perf->sweep_cursor++;

		if (is_polled_agent(perf, port))
			poll_start(perf, poll, port);
	}
	if (poll->active)
		poll_send(perf, poll, now_us);
}

static void end_sweep(struct perf *perf, uint64_t now_us)
{
	perf->status.sweeping = false;
	perf->status.sweeps++;
	perf->status.last_sweep_us = now_us - perf->sweep_began_us;
	perf->status.swept_us = now_us;
	perf->current_since_us = perf->sweep_began_us;
	if (perf->status.options.forget_absent)
		perf_forget_absent(perf);
	firmware_judge(perf, now_us);
	if (perf->observer.swept)
		perf->observer.swept(perf->observer.context);
}

static uint64_t run_sweep(struct perf *perf, uint64_t now_us)
{
	unsigned limit = perf->view->busy ? 1 : perf->status.window;
	unsigned waiting = channel_outstanding(perf->channel);
	bool active = false;

	for (unsigned i = 0; i < WINDOW_MAX; i++) {
		struct poll *poll = &perf->polls[i];

		if (!poll->waiting && waiting < limit &&
		    (poll->active || i < perf->status.window)) {
			feed(perf, poll, now_us);
			waiting += poll->waiting;
		}
		active |= poll->active;
	}
	if (!active && perf->sweep_cursor >= perf->view->fabric->port_count) {
		end_sweep(perf, now_us);
		return MAX(next_sweep_us(perf), now_us);
	}
	return waiting ? NEVER : now_us;
}

/* With polling off, no next sweep puts the last one's rates out of date. Returns when this will. */
static uint64_t expire_rates(struct perf *perf, uint64_t now_us)
{
	uint64_t end_us = perf->status.swept_us +
			  RATES_LAST_SWEEPS * SECONDS(perf->status.options.sweep_time_s);

	if (perf->status.sweeps && now_us < end_us)
		return end_us;
	perf->current_since_us = now_us;
	return NEVER;
}

uint64_t perf_run(struct perf *perf, uint64_t now_us)
{
	if (!perf->view->serving) {
		channel_cancel(perf->channel, NULL, NULL);
		memset(perf->polls, 0, WINDOW_MAX * sizeof(*perf->polls));
		perf->status.sweeping = false;
		return expire_rates(perf, now_us);
	}

	/* In the middle of a pass the two ends of a link may be of different ages. */
	bool more = !perf->view->busy && check_links(perf, now_us);

	if (!perf->status.sweeping && next_sweep_us(perf) <= now_us) {
		perf->status.sweeping = true;
		perf->sweep_wanted = false;
		perf->sweep_began_us = now_us;
		perf->sweep_cursor = 0;
	}

	uint64_t wake_us = perf->status.sweeping ? run_sweep(perf, now_us) : next_sweep_us(perf);

	if (!perf->status.sweeping && !perf->status.options.enabled)
		wake_us = MIN(wake_us, expire_rates(perf, now_us));
	return more ? now_us : wake_us;
}

void perf_set_observer(struct perf *perf, struct perf_observer observer)
{
	perf->observer = observer;
}

GArray *perf_firmware(const struct perf *perf)
{
	return firmware_list(perf);
}

bool perf_reading(const struct perf *perf, uint32_t port, struct perf_reading *reading)
{
	const struct fabric *fabric = perf->view->fabric;

	if (port >= perf->record_count)
		return false;

	const struct record *record = &perf->records[port];

	if (!record->counters || record->node_guid != fabric_node_of(fabric, port)->info.node_guid)
		return false;

	/* Rates say nothing once the link has fallen, or a sweep has passed it by or not come. */
	bool current =
		fabric->ports[port].known && fabric->ports[port].info.state == LINK_ACTIVE &&
		record->read_us >= MAX(perf->current_since_us, fabric->ports[port].state_since_us);

	*reading = record_reading(record, current);
	return true;
}

void perf_reset_counters(struct perf *perf, uint64_t now_us)
{
	perf->status.reset_us = now_us;
	for (uint32_t port = 0; port < perf->record_count; port++) {
		struct record *record = &perf->records[port];

		if (!record->counters)
			continue;
		record_zero_totals(record);
		health_forget(perf, port);
	}
}

void perf_forget_absent(struct perf *perf)
{
	const struct fabric *fabric = perf->view->fabric;

	for (uint32_t port = 0; port < MIN(perf->record_count, fabric->port_count); port++)
		if (!fabric_node_of(fabric, port)->present)
			record_reset(&perf->records[port]);
}
