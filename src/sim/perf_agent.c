/*
 * Performance counters. Both attributes show the same 64-bit counts, the narrow one saturated, so
 * clearing the narrow data counters clears the wide ones, as it does on some hardware.
 */
#include "sim/internal.h"
#include "wire/fec.h"

struct sim_counters {
	uint64_t values[COUNTER_COUNT];
	uint64_t per_second[COUNTER_COUNT];
	uint64_t updated_us;
};

static uint64_t counted_by(uint64_t per_second, uint64_t time_us)
{
	return (uint64_t)((unsigned __int128)per_second * time_us / SECONDS(1));
}

/* A link that has trained to a lower rate cannot carry all that was asked of it. */
static uint64_t rise_per_second(const struct sim *sim, uint32_t index, enum counter counter)
{
	const struct sim_port *port = &sim->ports[index];
	uint64_t asked = port->counters->per_second[counter];

	if (counter != COUNTER_XMIT_DATA && counter != COUNTER_RCV_DATA)
		return asked;

	enum link_speed speed =
		link_speed_active(&port->info, &sim->ports[sim_end_port(sim, index)].info);
	uint64_t mbps = link_rate_mbps(port->fdr10_active ? SPEED_FDR10 : speed,
				       link_width_lanes(port->info.width_active));

	return MIN(asked, mbps * 1000000 / 32);
}

void sim_counters_advance(struct sim *sim, uint32_t port)
{
	struct sim_counters *counters = sim->ports[port].counters;

	if (!counters)
		return;
	for (unsigned i = 0; sim->ports[port].info.state == LINK_ACTIVE && i < COUNTER_COUNT; i++)
		if (counters->per_second[i])
			counters->values[i] +=
				counted_by(rise_per_second(sim, port, i), sim->now_us) -
				counted_by(rise_per_second(sim, port, i), counters->updated_us);
	counters->values[COUNTER_SYMBOL_ERRORS] += sim_noise_advance(sim, port);
	counters->updated_us = sim->now_us;
}

static struct sim_counters *current(struct sim *sim, uint32_t index)
{
	struct sim_port *port = sim_port(sim, index);

	if (!port->counters)
		port->counters = g_new0(struct sim_counters, 1);
	sim_counters_advance(sim, index);
	return port->counters;
}

uint64_t sim_counter(struct sim *sim, uint32_t port, enum counter counter)
{
	return current(sim, port)->values[counter];
}

void sim_set_counter(struct sim *sim, uint32_t port, enum counter counter, uint64_t value)
{
	current(sim, port)->values[counter] = value;
}

void sim_set_bit_error_rate(struct sim *sim, uint32_t port, double rate)
{
	/* This also makes the counters that the lost blocks are added to. */
	current(sim, port);
	sim_noise_set(sim, port, rate);
}

void sim_counter_add(struct sim *sim, uint32_t port, enum counter counter)
{
	current(sim, port)->values[counter]++;
}

void sim_set_counter_rate(struct sim *sim, uint32_t port, enum counter counter, uint64_t per_second)
{
	current(sim, port)->per_second[counter] = per_second;
}

static void show_class_info(struct sim *sim, const struct flight *flight, uint8_t *data)
{
	const struct sim_node *node = node_of(sim, flight->to);
	struct class_info info = { .base_version = MAD_BASE_VERSION,
				   .class_version = PERF_CLASS_VERSION,
				   .capabilities = node->perf_capabilities,
				   .capabilities2 = node->perf_capabilities2,
				   .response_time = 18 };

	if (sim->ports[sim_end_port(sim, flight->to)].info.capabilities2 &
		    CAP2_PORT_INFO_EXTENDED &&
	    !(node->quirks & SIM_NO_FEC_COUNTERS))
		info.capabilities |= PERF_CAP_RS_FEC;
	if (node->perf_redirect_qp) {
		info.redirect_lid = sim->ports[sim_end_port(sim, flight->to)].info.lid;
		info.redirect_pkey = PKEY_FULL | PKEY_DEFAULT;
		info.redirect_qp = node->perf_redirect_qp;
		info.redirect_q_key = GSI_Q_KEY;
	}
	memset(data, 0, MAD_SIZE - PERF_DATA_OFFSET);
	class_info_encode(&info, data);
}

/* The counters that a device fills in. */
static uint32_t counters_shown(const struct sim_node *node, bool extended)
{
	if (!extended)
		return COUNTERS_ERRORS | COUNTERS_TRAFFIC |
		       (node->perf_capabilities & PERF_CAP_XMIT_WAIT ? COUNTERS_WAIT : 0);
	return COUNTERS_TRAFFIC |
	       (node->perf_capabilities & PERF_CAP_EXTENDED ? COUNTERS_BY_CAST : 0) |
	       (node->perf_capabilities2 & PERF_CAP2_EXTENDED_ERRORS
			? COUNTERS_ERRORS | COUNTERS_WAIT
			: 0);
}

/* The port that a request's PortSelect names, or NO_INDEX. */
static uint32_t selected_port(const struct sim *sim, const struct flight *flight,
			      const uint8_t *data)
{
	const struct sim_node *node = node_of(sim, flight->to);
	struct port_counters asked;

	port_counters_decode(&asked, data);
	if (!is_switch(node))
		return asked.port && asked.port != sim->ports[flight->to].number ? NO_INDEX
										 : flight->to;
	if (asked.port > node->info.port_count || (!asked.port && !node->sw.enhanced_port0))
		return NO_INDEX;
	return node->first_port + asked.port;
}

static int answer_counters(struct sim *sim, const struct flight *flight, uint8_t *data,
			   bool extended)
{
	const struct sim_node *node = node_of(sim, flight->to);
	uint32_t shown = counters_shown(node, extended);
	struct port_counters asked;

	(extended ? port_counters_extended_decode : port_counters_decode)(&asked, data);

	uint32_t port = selected_port(sim, flight, data);
	struct sim_counters *held = sim->ports[port].counters ? current(sim, port) : NULL;

	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		if (held && flight->header.method == MAD_SET && asked.select & shown & BIT(i))
			held->values[i] = 0;
		asked.values[i] = held && shown & BIT(i) ? held->values[i] : 0;
	}
	(extended ? port_counters_extended_encode : port_counters_encode)(&asked, data);
	return 0;
}

int sim_perf_agent(struct sim *sim, struct flight *flight)
{
	const struct sim_node *node = node_of(sim, flight->to);
	uint8_t *data = flight->mad + PERF_DATA_OFFSET;
	uint16_t attribute = flight->header.attribute;

	if (flight->qp != (node->perf_redirect_qp ? node->perf_redirect_qp : 1)) {
		show_class_info(sim, flight, data);
		return flight->qp == 1 ? MAD_STATUS_REDIRECT : SIM_NO_REPLY;
	}
	if (flight->header.class_version != PERF_CLASS_VERSION)
		return MAD_STATUS_BAD_VERSION;
	if (attribute == PERF_ATTR_CLASS_PORT_INFO) {
		show_class_info(sim, flight, data);
		return 0;
	}
	if (selected_port(sim, flight, data) == NO_INDEX)
		return sim_refuse(sim, flight->to, "PortSelect names a port without counters here");
	if (attribute == PERF_ATTR_EXTENDED_SPEEDS) {
		sim_counters_advance(sim, selected_port(sim, flight, data));
		return sim_answer_fec_counters(sim, selected_port(sim, flight, data),
					       flight->header.method == MAD_SET, data);
	}
	if (attribute == PERF_ATTR_COUNTERS)
		return answer_counters(sim, flight, data, false);
	if (attribute == PERF_ATTR_COUNTERS_EXTENDED &&
	    node->perf_capabilities & (PERF_CAP_EXTENDED | PERF_CAP_EXTENDED_TOTALS))
		return answer_counters(sim, flight, data, true);
	sim_refuse(sim, flight->to, "a performance attribute that the device does not have");
	return MAD_STATUS_BAD_ATTRIBUTE;
}
