#include "perf/records.h"

#include <math.h>

void record_reset(struct record *record)
{
	g_free(record->carried);
	*record = (struct record){ 0 };
}

struct record *record_of(struct perf *perf, uint32_t port)
{
	const struct fabric *fabric = perf->view->fabric;
	uint64_t guid = fabric_node_of(fabric, port)->info.node_guid;

	if (port >= perf->record_count) {
		uint32_t count =
			MAX(fabric->port_count, perf->record_count + perf->record_count / 8);

		perf->records = g_renew(struct record, perf->records, count);
		memset(perf->records + perf->record_count, 0,
		       (count - perf->record_count) * sizeof(struct record));
		perf->record_count = count;
	}

	struct record *record = &perf->records[port];

	if (record->node_guid != guid) {
		record_reset(record);
		g_hash_table_remove(perf->redirections, GUINT_TO_POINTER(port));
		record->node_guid = guid;
	}
	return record;
}

static uint64_t last_value(const struct record *record, unsigned counter)
{
	return counter < ERROR_COUNTERS ? record->last_errors[counter]
					: record->last_wide[counter - ERROR_COUNTERS];
}

static void set_last_value(struct record *record, unsigned counter, uint64_t value)
{
	if (counter < ERROR_COUNTERS)
		record->last_errors[counter] = (uint32_t)value;
	else
		record->last_wide[counter - ERROR_COUNTERS] = value;
}

static uint64_t *carried(struct record *record)
{
	if (!record->carried)
		record->carried = g_new0(uint64_t, COUNTER_COUNT);
	return record->carried;
}

void record_cleared(struct record *record, uint32_t counters)
{
	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		if (counters & BIT(i) && last_value(record, i)) {
			carried(record)[i] += last_value(record, i);
			set_last_value(record, i, 0);
		}
	}
}

uint32_t sample_filled(const struct sample *sample, unsigned quarters)
{
	uint32_t counters = 0;

	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		if (sample->narrow & BIT(i) && 4 * sample->values[i] >= quarters * counter_limit(i))
			counters |= BIT(i);
	return counters;
}

/* Returns the counters that fell, which means that someone else cleared them. */
static uint32_t advance(struct record *record, const struct sample *sample, uint64_t *deltas)
{
	uint32_t fell = 0;

	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		uint64_t value =
			i < ERROR_COUNTERS ? (uint32_t)sample->values[i] : sample->values[i];

		if (!(sample->counters & BIT(i)))
			continue;
		if (value < last_value(record, i)) {
			fell |= BIT(i);
			record_cleared(record, BIT(i));
		}
		deltas[i] = record->counters & BIT(i) ? value - last_value(record, i) : 0;
		set_last_value(record, i, value);
	}
	return fell;
}

static void set_rates(struct record *record, const struct perf_interval *interval, uint32_t unknown)
{
	double rates[COUNTER_COUNT];

	record->errors = 0;
	for (unsigned i = 0; i < COUNTER_COUNT; i++) {
		rates[i] = (double)interval->deltas[i] / interval->seconds;
		if (i < ERROR_COUNTERS && interval->deltas[i]) {
			record->rising |= BIT(i);
			record->errors += (float)rates[i];
		}
		if (unknown & BIT(i))
			rates[i] = NAN;
	}
	record->transmit_bytes = (float)(4 * rates[COUNTER_XMIT_DATA]);
	record->receive_bytes = (float)(4 * rates[COUNTER_RCV_DATA]);
	record->wait_ticks = (float)rates[COUNTER_XMIT_WAIT];
}

static uint64_t rise(uint64_t before, uint64_t after)
{
	return after < before ? after : after - before;
}

static struct ber_interval advance_fec(struct record *record, const struct sample *sample)
{
	struct ber_interval interval = { 0 };

	/* A counter that is still stuck, since it cannot be cleared, says nothing. */
	if (record->has_fec && sample->has_fec && !(record->fec.stuck && sample->fec.stuck)) {
		interval.has_fec = true;
		interval.corrected = rise(record->fec.corrected, sample->fec.corrected);
		interval.uncorrectable = rise(record->fec.uncorrectable, sample->fec.uncorrectable);
	}
	record->has_fec = sample->has_fec;
	record->fec = sample->fec;
	return interval;
}

bool record_sample(struct perf *perf, uint32_t port, const struct sample *sample,
		   struct perf_interval *interval, uint64_t now_us)
{
	struct record *record = record_of(perf, port);
	/* A link that trains makes errors, and a device that boots starts from zero. */
	bool steady = record->counters && now_us > record->read_us &&
		      perf->view->fabric->ports[port].state_since_us <= record->read_us;
	uint32_t comparable = record->counters & sample->counters;
	double seconds = record->counters ? (double)(now_us - record->read_us) / SECONDS(1) : 0;

	*interval = (struct perf_interval){ .seconds = seconds,
					    .stuck = sample_filled(sample, 4),
					    .ber = advance_fec(record, sample) };
	interval->cleared = advance(record, sample, interval->deltas);
	interval->ber.speed = fabric_port_speed(perf->view->fabric, port);
	interval->ber.seconds = seconds;
	interval->ber.bits = fabric_port_rate_mbps(perf->view->fabric, port) * 1e6 * seconds;
	interval->ber.symbol_errors = interval->deltas[COUNTER_SYMBOL_ERRORS];
	interval->ber.has_fec &= steady;
	record->counters = sample->counters;
	record->read_us = now_us;
	record->rising = 0;
	record->transmit_bytes = record->receive_bytes = record->wait_ticks = record->errors = NAN;
	if (steady)
		set_rates(record, interval, interval->cleared | interval->stuck | ~comparable);
	return steady;
}

struct perf_reading record_reading(const struct record *record, bool current)
{
	struct perf_reading reading = {
		.counters = record->counters,
		.rising = current ? record->rising : 0,
		.read_us = record->read_us,
		.transmit_bytes = current ? record->transmit_bytes : NAN,
		.receive_bytes = current ? record->receive_bytes : NAN,
		.wait_ticks = current ? record->wait_ticks : NAN,
		.errors = current ? record->errors : NAN,
		.ber = current ? record->ber : (struct ber){ 0 },
	};

	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		reading.totals[i] =
			last_value(record, i) + (record->carried ? record->carried[i] : 0);
	return reading;
}

void record_zero_totals(struct record *record)
{
	for (unsigned i = 0; i < COUNTER_COUNT; i++)
		carried(record)[i] = -last_value(record, i);
	record->rising = 0;
}
