/* The virtual clock: a binary heap of timers. Those due at the same time fire in starting order. */
#include "sim/internal.h"

static bool earlier(const struct sim_alarm *a, const struct sim_alarm *b)
{
	return a->at_us != b->at_us ? a->at_us < b->at_us : a->order < b->order;
}

static void put(struct sim *sim, uint32_t slot, struct sim_alarm alarm)
{
	sim->heap[slot] = alarm;
	alarm.timer->slot = slot;
}

/* Finds the alarm's place, starting from a free slot. */
static void settle(struct sim *sim, uint32_t slot, struct sim_alarm alarm)
{
	for (; slot > 1 && earlier(&alarm, &sim->heap[slot / 2]); slot /= 2)
		put(sim, slot, sim->heap[slot / 2]);
	for (uint32_t child; (child = 2 * slot) <= sim->heap_count; slot = child) {
		if (child < sim->heap_count && earlier(&sim->heap[child + 1], &sim->heap[child]))
			child++;
		if (!earlier(&sim->heap[child], &alarm))
			break;
		put(sim, slot, sim->heap[child]);
	}
	put(sim, slot, alarm);
}

void sim_timer_stop(struct sim *sim, struct sim_timer *timer)
{
	if (!timer->slot)
		return;

	struct sim_alarm last = sim->heap[sim->heap_count--];

	if (last.timer != timer)
		settle(sim, timer->slot, last);
	timer->slot = 0;
}

void sim_timer_start(struct sim *sim, struct sim_timer *timer, uint64_t at_us)
{
	sim_timer_stop(sim, timer);
	if (++sim->heap_count >= sim->heap_room) {
		sim->heap_room = 2 * sim->heap_room + 64;
		sim->heap = g_renew(struct sim_alarm, sim->heap, sim->heap_room);
	}
	settle(sim, sim->heap_count,
	       (struct sim_alarm){ MAX(at_us, sim->now_us), sim->alarms_set++, timer });
}

uint64_t sim_now(const struct sim *sim)
{
	return sim->now_us;
}

uint64_t sim_next_event(const struct sim *sim)
{
	return sim->heap_count ? sim->heap[1].at_us : NEVER;
}

bool sim_step(struct sim *sim, uint64_t limit_us)
{
	if (!sim->heap_count || sim->heap[1].at_us > limit_us)
		return false;

	struct sim_timer *timer = sim->heap[1].timer;

	sim->now_us = sim->heap[1].at_us;
	sim_timer_stop(sim, timer);
	timer->fire(sim, timer);
	return true;
}

void sim_run_until(struct sim *sim, uint64_t until_us)
{
	while (sim_step(sim, until_us))
		continue;
	sim->now_us = MAX(sim->now_us, until_us);
}

struct appointment {
	struct sim_timer timer;
	void (*callback)(void *context);
	void *context;
};

static void keep_appointment(G_GNUC_UNUSED struct sim *sim, struct sim_timer *timer)
{
	g_autofree struct appointment *appointment = (struct appointment *)timer;

	appointment->callback(appointment->context);
}

void sim_schedule(struct sim *sim, uint64_t at_us, void (*callback)(void *context), void *context)
{
	struct appointment *appointment = g_new(struct appointment, 1);

	*appointment = (struct appointment){ { keep_appointment }, callback, context };
	sim_timer_start(sim, &appointment->timer, at_us);
}
