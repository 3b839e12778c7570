#include "mad/requester.h"
#include "support/check.h"

enum { TIMEOUT_MS = 200, RETRIES = 3, SENT_MAX = 64, DEVICE_LID = 7 };

struct wire {
	struct transport transport;
	struct requester *requester;
	struct channel *channel;
	uint8_t sent[SENT_MAX][MAD_SIZE];
	unsigned count, kernel_retries, overdue, outcomes[REPLY_TIMEOUT + 1], last_note;
};

static int keep(struct transport *transport, const struct packet *packet,
		G_GNUC_UNUSED unsigned timeout_ms, unsigned retries)
{
	struct wire *wire = (struct wire *)transport;

	memcpy(wire->sent[wire->count++], packet->mad, MAD_SIZE);
	wire->kernel_retries = retries;
	return 0;
}

static void done(void *owner, void *note, const struct reply *reply)
{
	struct wire *wire = owner;

	wire->outcomes[reply->outcome]++;
	wire->last_note = *(unsigned *)note;
}

static void overdue(void *owner, G_GNUC_UNUSED void *note)
{
	((struct wire *)owner)->overdue++;
}

static const struct channel_kind kind = { sizeof(unsigned), 20, true, done, overdue };

static void ask(struct wire *wire, uint8_t method, uint64_t now_us)
{
	struct request request = { { DEVICE_LID }, TIMEOUT_MS, RETRIES };
	unsigned note = wire->count;

	mad_header_encode(&(struct mad_header){ .mgmt_class = MAD_CLASS_PERF,
						.method = method,
						.attribute = 0x12 },
			  request.mad);
	assert_int_equal(channel_send(wire->channel, &request, &note, now_us), 0);
}

/* A window of 16 that may move between 4 and 64, filled at time 0. */
static struct wire *full_window(uint8_t method)
{
	struct wire *wire = g_new0(struct wire, 1);

	wire->transport.send = keep;
	wire->requester = requester_new(&wire->transport);
	wire->channel = channel_open(wire->requester, &kind, wire);
	channel_set_window(wire->channel, 4, 64);
	while (channel_has_room(wire->channel))
		ask(wire, method, 0);
	assert_int_equal(wire->count, 16);
	return wire;
}

static void wire_free(struct wire *wire)
{
	requester_free(wire->requester);
	g_free(wire);
}

static bool answer_from(struct wire *wire, unsigned index, uint16_t lid, uint64_t now_us)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct mad_header header;

	mad_header_decode(&header, wire->sent[index]);
	header.method = MAD_GET_RESPONSE;
	header.tid |= UINT64_C(77) << 32;
	mad_header_encode(&header, mad);
	return requester_receive(wire->requester, &(struct packet){ { lid }, false, MAD_SIZE, mad },
				 now_us);
}

static bool answer(struct wire *wire, unsigned index, uint64_t now_us)
{
	return answer_from(wire, index, DEVICE_LID, now_us);
}

TEST(prompt_answers_widen_the_window_and_count_once)
{
	struct wire *wire = full_window(MAD_GET);

	assert_false(answer_from(wire, 0, DEVICE_LID + 1, MS(1)));
	for (unsigned i = 0; i < 16; i++) {
		assert_true(answer(wire, i, MS(1)));
		assert_int_equal(wire->last_note, i);
	}
	assert_false(answer(wire, 3, MS(1)));
	assert_int_equal(wire->outcomes[REPLY_OK], 16);
	assert_int_equal(channel_window(wire->channel), 17);
	assert_int_equal(requester_deadline(wire->requester), NEVER);
	wire_free(wire);
}

TEST(a_burst_of_answers_to_second_tries_halves_it_once)
{
	struct wire *wire = full_window(MAD_GET);

	for (unsigned i = 0; i < 8; i++)
		assert_true(answer(wire, i, MS(TIMEOUT_MS + 1)));
	assert_int_equal(channel_window(wire->channel), 8);
	wire_free(wire);
}

TEST(a_request_that_linux_forgets_still_ends)
{
	struct wire *wire = full_window(MAD_GET);

	requester_run(wire->requester, MS(TIMEOUT_MS * (RETRIES + 1)));
	assert_true(wire->overdue == 16 && !wire->outcomes[REPLY_TIMEOUT]);
	while (channel_has_room(wire->channel))
		ask(wire, MAD_GET, SECONDS(2));
	assert_int_equal(channel_outstanding(wire->channel), kind.outstanding_max);
	requester_run(wire->requester, SECONDS(2));
	assert_int_equal(wire->outcomes[REPLY_TIMEOUT], 16);
	assert_false(answer(wire, 0, SECONDS(3)));
	wire_free(wire);
}

TEST(a_cancelled_set_is_never_repeated)
{
	struct wire *wire = full_window(MAD_SET);
	struct packet returned = { .timed_out = true, MAD_HEADER_SIZE, wire->sent[0] };

	assert_true(requester_receive(wire->requester, &returned, MS(TIMEOUT_MS)));
	assert_int_equal(wire->count, 17);
	assert_int_equal(wire->kernel_retries, 0);
	channel_cancel(wire->channel, NULL, NULL);
	assert_false(requester_receive(wire->requester, &returned, MS(2 * TIMEOUT_MS)));
	assert_int_equal(wire->count, 17);
	wire_free(wire);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prompt_answers_widen_the_window_and_count_once),
		cmocka_unit_test(a_burst_of_answers_to_second_tries_halves_it_once),
		cmocka_unit_test(a_request_that_linux_forgets_still_ends),
		cmocka_unit_test(a_cancelled_set_is_never_repeated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
