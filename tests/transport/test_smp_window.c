#include "support/check.h"
#include "transport/smp_window.h"

enum { TIMEOUT_MS = 200, RETRIES = 3 };

struct wire {
	struct transport transport;
	struct smp_window window;
	uint8_t sent[SMP_SLOTS][MAD_SIZE];
	unsigned count;
};

static int keep(struct transport *transport, const struct packet *packet,
		G_GNUC_UNUSED unsigned timeout_ms, G_GNUC_UNUSED unsigned retries)
{
	struct wire *wire = (struct wire *)transport;

	memcpy(wire->sent[wire->count++], packet->mad, MAD_SIZE);
	return 0;
}

/* A window of 16 that may move between 4 and 64, filled at time 0. */
static struct wire *full_window(void)
{
	struct wire *wire = g_new0(struct wire, 1);
	uint32_t slot;

	wire->transport.send = keep;
	smp_window_init(&wire->window, &wire->transport);
	smp_window_set_size(&wire->window, 4, 64);
	while (smp_window_has_room(&wire->window))
		smp_window_send(&wire->window, &(struct smp_request){ MAD_GET, 0x11 }, TIMEOUT_MS,
				RETRIES, 0, &slot);
	assert_int_equal(wire->count, 16);
	return wire;
}

static bool answer(struct wire *wire, unsigned index, uint64_t now_us)
{
	struct smp_event event;
	struct smp smp;

	smp_decode(&smp, wire->sent[index]);
	smp.method = MAD_GET_RESPONSE;
	smp.status = MAD_STATUS_RETURNING;
	smp.tid |= UINT64_C(77) << 32;
	smp_encode(&smp, wire->sent[index]);
	return smp_window_match(&wire->window,
				&(struct packet){ .length = MAD_SIZE, .mad = wire->sent[index] },
				now_us, &event) &&
	       event.outcome == SMP_OK;
}

TEST(prompt_answers_widen_the_window_and_count_once)
{
	g_autofree struct wire *wire = full_window();

	for (unsigned i = 0; i < 16; i++)
		assert_true(answer(wire, i, MS(1)));
	assert_false(answer(wire, 3, MS(1)));
	assert_int_equal(wire->window.size, 17);
	assert_true(smp_window_is_empty(&wire->window));
}

TEST(a_burst_of_answers_to_second_tries_halves_it_once)
{
	g_autofree struct wire *wire = full_window();

	for (unsigned i = 0; i < 8; i++)
		assert_true(answer(wire, i, MS(TIMEOUT_MS + 1)));
	assert_int_equal(wire->window.size, 8);
}

TEST(a_request_that_linux_forgets_still_ends)
{
	g_autofree struct wire *wire = full_window();
	unsigned outcomes[SMP_OVERDUE + 1] = { 0 };
	struct smp_event event;

	while (smp_window_expire(&wire->window, MS(TIMEOUT_MS * (RETRIES + 1)), &event))
		outcomes[event.outcome]++;
	assert_true(outcomes[SMP_OVERDUE] == 16 && !outcomes[SMP_TIMEOUT]);
	assert_true(smp_window_has_room(&wire->window));
	while (smp_window_expire(&wire->window, SECONDS(2), &event))
		outcomes[event.outcome]++;
	assert_int_equal(outcomes[SMP_TIMEOUT], 16);
	assert_false(answer(wire, 0, SECONDS(3)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prompt_answers_widen_the_window_and_count_once),
		cmocka_unit_test(a_burst_of_answers_to_second_tries_halves_it_once),
		cmocka_unit_test(a_request_that_linux_forgets_still_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
