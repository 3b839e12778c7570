#include "perf/health.h"

#include "plan/links.h"

enum {
	PHYSICAL_ERRORS = BIT(COUNTER_SYMBOL_ERRORS) | BIT(COUNTER_LINK_RECOVERIES) |
			  BIT(COUNTER_RCV_ERRORS) | BIT(COUNTER_LINK_INTEGRITY_ERRORS) |
			  BIT(COUNTER_BUFFER_OVERRUNS),
	SYMBOL_ERRORS_AN_HOUR = 120, /* about a bit error rate of 1e-12 on 4x QDR */
	QUIET_SWEEPS = 5,	     /* a bad cable's errors come in bursts */
	SILENT_SWEEPS = 2,
};

static const struct finding_kind link_errors = {
	"link_errors", SEVERITY_WARNING,
	"Drain the link, then reseat or replace its cable or transceivers"
};
static const struct finding_kind link_ber_high = {
	"link_ber_high", SEVERITY_WARNING,
	"Drain the link, then clean, reseat or replace its cable or transceivers"
};
static const struct finding_kind link_ber_rising = {
	"link_ber_rising", SEVERITY_NOTICE,
	"Watch it with weft counters --since, and plan to clean or replace its cable"
};
static const struct finding_kind link_discards = {
	"link_discards", SEVERITY_WARNING,
	"Look for a stalled or slow receiver behind this port, or a mismatch of MTU or VLs"
};
static const struct finding_kind link_congested = {
	"link_congested", SEVERITY_NOTICE,
	"Look for a slow link or a busy receiver behind this port, or try weft reroute --dry-run"
};
static const struct finding_kind link_slow = {
	"link_slow", SEVERITY_WARNING,
	"Reset the port or reseat the cable, and replace the cable if the link stays slow"
};
static const struct finding_kind counters_unread = {
	"counters_unread", SEVERITY_NOTICE, "Try perfquery on its LID, and check its firmware"
};

void health_forget(struct perf *perf, uint32_t port)
{
	if (port < perf->record_count)
		perf->records[port].ber = (struct ber){ 0 };
	findings_close(perf->findings, &link_errors, port);
	findings_close(perf->findings, &link_ber_high, port);
	findings_close(perf->findings, &link_ber_rising, port);
	findings_close(perf->findings, &link_discards, port);
	findings_close(perf->findings, &link_congested, port);
}

/* Lists counters by name, with their rises if `deltas` is given. */
static char *list_counters(uint32_t counters, const uint64_t *deltas)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		if (!(counters & BIT(i)))
			continue;
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", counter_fields[i].name);
		if (deltas)
			g_string_append_printf(text, " +%" PRIu64, deltas[i]);
	}
	return g_string_free(text, FALSE);
}

/* Returns whether the interval had errors enough for a finding. */
static bool judge_errors(struct perf *perf, uint32_t port, const struct perf_interval *interval,
			 uint64_t now_us)
{
	struct record *record = record_of(perf, port);
	uint32_t rising = record->rising & PHYSICAL_ERRORS;
	double tolerated = MAX(1, interval->seconds * SYMBOL_ERRORS_AN_HOUR / 3600);

	if ((double)interval->deltas[COUNTER_SYMBOL_ERRORS] <= tolerated)
		rising &= ~BIT(COUNTER_SYMBOL_ERRORS);
	if (!rising) {
		record->quiet_sweeps = MIN(record->quiet_sweeps + 1, QUIET_SWEEPS);
		if (record->quiet_sweeps == QUIET_SWEEPS)
			findings_close(perf->findings, &link_errors, port);
		return false;
	}
	record->quiet_sweeps = 0;
	if (findings_find(perf->findings, &link_errors, port))
		return true;

	g_autofree char *names = list_counters(rising, NULL);

	findings_raise(perf->findings, &link_errors, port, now_us, "%s receives with errors (%s)",
		       fabric_link_label(perf->view->fabric, port).text, names);
	return true;
}

static void raise_high_rate(struct perf *perf, uint32_t port, const struct ber *ber,
			    uint64_t now_us)
{
	struct label link = fabric_link_label(perf->view->fabric, port);
	struct ber_rates rates = ber_rates(ber);

	if (ber->has_fec)
		findings_raise(perf->findings, &link_ber_high, port, now_us,
			       "%s receives with a bit error rate of %.1e before correction, and "
			       "%.1e after it",
			       link.text, rates.raw, MAX(rates.effective, rates.symbol));
	else
		findings_raise(perf->findings, &link_ber_high, port, now_us,
			       "%s receives with a bit error rate of %.1e", link.text,
			       rates.symbol);
}

/* The same for the bit error rate. A finding keeps its first figures, so that it is logged once. */
static bool judge_rate(struct perf *perf, uint32_t port, const struct perf_interval *interval,
		       uint64_t now_us)
{
	struct ber *ber = &record_of(perf, port)->ber;
	bool bad = ber_add(ber, &interval->ber);

	if (ber->verdict != BER_BAD)
		findings_close(perf->findings, &link_ber_high, port);
	else if (!findings_find(perf->findings, &link_ber_high, port) &&
		 !findings_find(perf->findings, &link_errors, port))
		raise_high_rate(perf, port, ber, now_us);
	if (ber->verdict != BER_WORSENING)
		findings_close(perf->findings, &link_ber_rising, port);
	else if (!findings_find(perf->findings, &link_ber_rising, port))
		findings_raise(
			perf->findings, &link_ber_rising, port, now_us,
			"%s is getting worse: its bit error rate before correction has risen "
			"from %.1e to %.1e",
			fabric_link_label(perf->view->fabric, port).text, ber->usual_raw,
			ber_rates(ber).raw);
	return bad;
}

/*
 * A tick of XmitWait lasts at least as long as a word takes, so this is at least 1% of the time. On
 * a fast link a 32-bit counter is full before it can show that much.
 */
static bool is_congested(const struct perf *perf, uint32_t port,
			 const struct perf_interval *interval)
{
	uint64_t ticks = interval->deltas[COUNTER_XMIT_WAIT];
	double words =
		fabric_port_rate_mbps(perf->view->fabric, port) * 1e6 / 32 * interval->seconds;

	return ticks > perf->view->settings->config->perfmgr_xmit_wait_threshold &&
	       ((double)ticks >= words / 100 || interval->stuck & COUNTERS_WAIT);
}

static void log_rises(struct perf *perf, uint32_t port, const struct perf_interval *interval,
		      uint64_t now_us)
{
	const struct config *config = perf->view->settings->config;
	uint32_t counters = config->perfmgr_log_errors ? record_of(perf, port)->rising : 0;

	if (config->perfmgr_xmit_wait_log &&
	    interval->deltas[COUNTER_XMIT_WAIT] > config->perfmgr_xmit_wait_threshold)
		counters |= COUNTERS_WAIT;
	if (!counters)
		return;

	g_autofree char *rises = list_counters(counters, interval->deltas);

	log_limited(perf->log, &perf->error_limit, now_us, LOG_LEVEL_ERROR, "%s: %s in %.0f s",
		    fabric_link_label(perf->view->fabric, port).text, rises, interval->seconds);
}

void health_judge(struct perf *perf, uint32_t port, struct perf_interval *interval, uint64_t now_us)
{
	const struct fabric *fabric = perf->view->fabric;

	log_rises(perf, port, interval, now_us);
	interval->erring = judge_errors(perf, port, interval, now_us);
	interval->erring |= judge_rate(perf, port, interval, now_us);
	interval->congested = is_congested(perf, port, interval);
	if (interval->deltas[COUNTER_XMIT_DISCARDS])
		findings_raise(perf->findings, &link_discards, port, now_us,
			       "%s discards packets that it should send",
			       fabric_link_label(fabric, port).text);
	else
		findings_close(perf->findings, &link_discards, port);
	if (interval->congested)
		findings_raise(perf->findings, &link_congested, port, now_us,
			       "%s is congested: it waits for credits to send",
			       fabric_link_label(fabric, port).text);
	else
		findings_close(perf->findings, &link_congested, port);
}

void health_agent_failed(struct perf *perf, uint32_t agent, const char *how, uint64_t now_us)
{
	struct record *record = record_of(perf, agent);

	record->silent_sweeps = MIN(record->silent_sweeps + 1, SILENT_SWEEPS);
	if (record->silent_sweeps == SILENT_SWEEPS)
		findings_raise(perf->findings, &counters_unread, agent, now_us,
			       "the counters of %s cannot be read: %s",
			       fabric_port_label(perf->view->fabric, agent).text, how);
}

void health_agent_answered(struct perf *perf, uint32_t agent)
{
	record_of(perf, agent)->silent_sweeps = 0;
	findings_close(perf->findings, &counters_unread, agent);
}

void health_check_link(struct perf *perf, uint32_t port, uint64_t now_us)
{
	const struct fabric *fabric = perf->view->fabric;
	const struct fabric_port *near = &fabric->ports[port];
	struct link_ability best;

	/* A link that went down since it was read may have another cable now. */
	if (!near->known ||
	    (port < perf->record_count && near->state_since_us > perf->records[port].read_us))
		health_forget(perf, port);
	if (near->peer < port || !link_is_slow(fabric, port, &best)) {
		findings_close(perf->findings, &link_slow, port);
		return;
	}
	findings_raise(perf->findings, &link_slow, port, now_us,
		       "%s runs at %ux %s, though both ends can do %ux %s",
		       fabric_link_label(fabric, port).text,
		       link_width_lanes(near->info.width_active),
		       link_speed_name(fabric_port_speed(fabric, port)), best.lanes,
		       link_speed_name(best.speed));
}
