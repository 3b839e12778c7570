/*
 * Noisy cables. Bits arrive wrong at a given rate, independently of each other, and the link's code
 * corrects what it can: none below FDR, Fire code at FDR, and Reed-Solomon above. A block with too
 * many errors is lost, which is a symbol error; from HDR on the link sends it again instead.
 */
#include <math.h>

#include "sim/internal.h"
#include "wire/fec.h"

struct sim_noise {
	double bit_error_rate;
	double corrected, corrected_blocks, uncorrectable; /* since the last clear */
	double symbol_errors;				   /* the fraction not yet counted */
	uint64_t updated_us;
};

static const struct code {
	unsigned symbols, symbol_bits, correctable;
} codes[] = {
	[FEC_NONE] = { 66, 1, 0 },
	[FEC_FIRE_CODE] = { 2112, 1, 1 },
	[FEC_RS_528] = { 528, 10, 7 },
	[FEC_RS_544] = { 544, 10, 15 },
};

static enum link_speed speed_of(const struct sim *sim, uint32_t port)
{
	return link_speed_active(&sim->ports[port].info, &sim->ports[sim_end_port(sim, port)].info);
}

static enum fec_mode mode_of(const struct sim *sim, uint32_t port)
{
	enum link_speed speed = speed_of(sim, port);

	if (speed < SPEED_FDR || node_of(sim, port)->quirks & SIM_NO_FEC)
		return FEC_NONE;
	return speed == SPEED_FDR ? FEC_FIRE_CODE : speed == SPEED_EDR ? FEC_RS_528 : FEC_RS_544;
}

/* Adds what so many blocks bring, by the binomial distribution of wrong symbols in a block. */
static double add_blocks(struct sim_noise *noise, const struct code *code, double blocks)
{
	double wrong = -expm1(code->symbol_bits * log1p(-noise->bit_error_rate));
	double share = exp(code->symbols * log1p(-wrong));
	double lost = 0;

	for (unsigned errors = 1; errors <= code->symbols; errors++) {
		share *= wrong / (1 - wrong) * (code->symbols - errors + 1) / errors;
		if (errors > code->correctable) {
			lost += blocks * share;
		} else {
			noise->corrected += blocks * share * errors;
			noise->corrected_blocks += blocks * share;
		}
	}
	noise->uncorrectable += lost;
	return lost;
}

uint64_t sim_noise_advance(struct sim *sim, uint32_t index)
{
	const struct sim_port *port = &sim->ports[index];
	struct sim_noise *noise = port->noise;

	if (!noise || noise->updated_us == sim->now_us)
		return 0;

	enum fec_mode mode = mode_of(sim, index);
	const struct code *code = &codes[mode];
	double bits =
		(double)(sim->now_us - noise->updated_us) *
		link_rate_mbps(speed_of(sim, index), link_width_lanes(port->info.width_active));
	double lost = add_blocks(noise, code, bits / (code->symbols * code->symbol_bits));
	double whole;

	noise->updated_us = sim->now_us;
	noise->symbol_errors = modf(noise->symbol_errors + (mode == FEC_RS_544 ? 0 : lost), &whole);
	return (uint64_t)whole;
}

void sim_noise_set(struct sim *sim, uint32_t port, double rate)
{
	INVARIANT(rate >= 0 && rate <= SIM_BIT_ERROR_RATE_MAX);
	if (!sim->ports[port].noise)
		sim->ports[port].noise = g_new0(struct sim_noise, 1);
	sim->ports[port].noise->bit_error_rate = rate;
	sim->ports[port].noise->updated_us = sim->now_us;
}

void sim_noise_clear(struct sim_port *port)
{
	if (port->noise)
		port->noise->corrected = port->noise->corrected_blocks =
			port->noise->uncorrectable = 0;
}

static uint32_t stuck_at(double count, uint32_t limit)
{
	return (uint32_t)fmin(count, limit);
}

static void show(const struct sim_port *port, enum fec_mode mode, struct fec_counters *counters)
{
	const struct sim_noise *noise = port->noise;
	unsigned lanes = link_width_lanes(port->info.width_active);

	for (unsigned lane = 0; lane < lanes; lane++) {
		counters->lane_corrected[lane] = stuck_at(noise->corrected / lanes, UINT32_MAX);
		if (mode == FEC_NONE)
			counters->lane_detected[lane] =
				stuck_at(noise->uncorrectable / lanes, UINT16_MAX);
		if (mode == FEC_FIRE_CODE)
			counters->lane_uncorrectable[lane] =
				stuck_at(noise->uncorrectable / lanes, UINT32_MAX);
	}
	if (mode >= FEC_RS_528) {
		counters->corrected_blocks = stuck_at(noise->corrected_blocks, UINT32_MAX);
		counters->uncorrectable_blocks = stuck_at(noise->uncorrectable, UINT32_MAX);
		counters->corrected_symbols = stuck_at(noise->corrected, UINT32_MAX);
	}
}

int sim_answer_fec_counters(struct sim *sim, uint32_t index, bool is_set, uint8_t *data)
{
	struct sim_port *port = &sim->ports[index];
	struct fec_counters asked;

	if (node_of(sim, index)->quirks & SIM_NO_FEC_COUNTERS ||
	    !(sim->ports[sim_end_port(sim, index)].info.capabilities & CAP_EXTENDED_SPEEDS))
		return MAD_STATUS_BAD_ATTRIBUTE;
	fec_counters_decode(&asked, data);
	if (is_set && asked.select)
		sim_noise_clear(port);

	struct fec_counters counters = { .port = asked.port, .select = asked.select };

	if (port->noise)
		show(port, mode_of(sim, index), &counters);
	fec_counters_encode(&counters, data);
	return 0;
}

int sim_answer_port_info_extended(struct sim_request *request)
{
	if (!sim_request_aim(request, request->smp->modifier & 0xff))
		return sim_request_refuse(request, "no such port");

	struct port_info_extended info = { EXTENDED_CAP_FEC_MODE,
					   mode_of(request->sim, request->target) };

	port_info_extended_encode(&info, request->reply);
	return 0;
}
