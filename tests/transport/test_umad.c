/*
 * The libibumad transport against what Linux does and ibsim does not: long messages, GRHs, short
 * timeouts, claimed methods and a device that goes away. This file stands in for the calls of
 * libibumad that reach the kernel, so no real device is touched.
 */
#include <errno.h>
#include <infiniband/umad.h>
#include <stdatomic.h>

#include "support/check.h"
#include "transport/umad.h"

enum { LONG_LENGTH = 1000, CLASSES = 256 };

struct message {
	struct ib_user_mad header;
	uint8_t mad[LONG_LENGTH];
};

static struct {
	struct message incoming, sent;
	atomic_int incoming_length; /* 0 for none, or minus errno */
	int sent_length, sent_agent, sent_timeout_ms, send_error;
	long methods[CLASSES];
	uint8_t rmpp[CLASSES];
	int refused_class, refusal;
	unsigned open_ports;
} kernel;

/* NOLINTBEGIN(misc-unused-parameters): the signatures are libibumad's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int umad_open_port(const char *ca_name, int portnum)
{
	kernel.open_ports++;
	return 7;
}

int umad_close_port(int portid)
{
	kernel.open_ports--;
	return 0;
}

size_t umad_size(void)
{
	return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
	return ((struct ib_user_mad *)umad)->data;
}

int umad_set_pkey(void *umad, int pkey_index)
{
	umad_get_mad_addr(umad)->pkey_index = pkey_index;
	return 0;
}

int umad_get_pkey(void *umad)
{
	return umad_get_mad_addr(umad)->pkey_index;
}

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	g_strlcpy(path, "/dev/null", max);
	return 0;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	kernel.methods[mgmt_class] = method_mask ? method_mask[0] : 0;
	kernel.rmpp[mgmt_class] = rmpp_version;
	if (mgmt_class == kernel.refused_class) {
		errno = kernel.refusal;
		return -EPERM;
	}
	return mgmt_class;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	memcpy(&kernel.sent, umad, umad_size() + length);
	kernel.sent_length = length;
	kernel.sent_agent = agentid;
	kernel.sent_timeout_ms = timeout_ms;
	errno = kernel.send_error;
	return errno ? -EIO : 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int room = *length, waiting = kernel.incoming_length;

	*length = MAX(waiting, 0);
	if (waiting <= 0) {
		g_usleep(200);
		return waiting ? waiting : -ETIMEDOUT;
	}
	if (waiting > room)
		return -ENOSPC;
	memcpy(umad, &kernel.incoming, umad_size() + waiting);
	kernel.incoming_length = 0;
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */

struct rig {
	struct inbox *inbox;
	struct transport *transport;
	atomic_bool woken;
	struct packet packet;
	uint8_t mad[LONG_LENGTH];
};

static void wake(void *context)
{
	((struct rig *)context)->woken = true;
}

static void keep_packet(void *context, const struct packet *packet)
{
	struct rig *rig = context;

	rig->packet = *packet;
	rig->packet.mad = memcpy(rig->mad, packet->mad, packet->length);
}

static void open_rig(struct rig *rig, bool client_only, GError **error)
{
	struct local_port port = { "test0", 1, 0xa1 };

	*rig = (struct rig){ .inbox = inbox_new() };
	rig->transport = umad_transport_open(
		&(struct port_choice){ port, port },
		&(struct umad_options){ client_only, rig->inbox, wake, rig }, error);
}

static void close_rig(struct rig *rig)
{
	g_clear_pointer(&rig->transport, umad_transport_close);
	inbox_free(rig->inbox);
	assert_int_equal(kernel.open_ports, 1); /* or a late packet would crash ibsim's library */
	memset(&kernel, 0, sizeof(kernel));
}

static void receive(struct rig *rig, int length)
{
	rig->woken = false;
	kernel.incoming_length = length;
	for (unsigned waited_ms = 0; !rig->woken; waited_ms++, g_usleep(MS(1)))
		assert_true(waited_ms < 30000);
	inbox_deliver(rig->inbox, 0, keep_packet, rig);
}

TEST(a_manager_claims_its_methods_and_a_client_none)
{
	struct rig rig;

	open_rig(&rig, false, NULL);
	assert_int_equal(kernel.methods[0x81], 0x26);
	assert_int_equal(kernel.methods[0x01], 0x26);
	assert_int_equal(kernel.methods[0x03], 0x340006);
	assert_int_equal(kernel.methods[0x04], 0);
	assert_int_equal(kernel.rmpp[0x03], 1);
	assert_int_equal(kernel.rmpp[0x81] | kernel.rmpp[0x01] | kernel.rmpp[0x04], 0);
	close_rig(&rig);

	open_rig(&rig, true, NULL);
	assert_int_equal(kernel.methods[0x81] | kernel.methods[0x01] | kernel.methods[0x03], 0);
	close_rig(&rig);
}

TEST(a_failed_registration_names_its_true_cause)
{
	static const struct {
		int refusal;
		const char *cause;
	} cases[] = { { EINVAL, "another subnet manager" },
		      { EPROTONOSUPPORT, "virtual function" },
		      { EACCES, "SELinux" },
		      { EPIPE, "driver unloaded" },
		      { ENOMEM, "memory" } };

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		struct rig rig;

		kernel.refused_class = MAD_CLASS_SA;
		kernel.refusal = cases[i].refusal;
		open_rig(&rig, false, &error);
		assert_null(rig.transport);
		assert_non_null(strstr(error->message, cases[i].cause));
		assert_int_equal(strstr(error->message, "another") != NULL, i == 0);
		close_rig(&rig);
	}
}

TEST(a_long_request_arrives_whole_and_its_reply_goes_back_the_same_way)
{
	ib_mad_addr_t address = {
		.qpn = htobe32(0x123),
		.lid = htobe16(0x405),
		.sl = 3,
		.path_bits = 2,
		.grh_present = 1,
		.gid_index = 4,
		.hop_limit = 255,
		.traffic_class = 9,
		.gid = { 0xfe, 0x80, [15] = 0x77 },
		.flow_label = htobe32(0xabcde),
		.pkey_index = 6,
	};
	struct rig rig;

	kernel.incoming = (struct message){ .header.addr = address,
					    .mad = { 1, MAD_CLASS_SA, [LONG_LENGTH - 1] = 0x5a } };
	open_rig(&rig, false, NULL);
	receive(&rig, LONG_LENGTH);
	assert_int_equal(rig.packet.length, LONG_LENGTH);
	assert_int_equal(rig.packet.address.lid, 0x405);
	assert_int_equal(rig.packet.address.flow_label, 0xabcde);

	assert_int_equal(rig.transport->send(rig.transport, &rig.packet, 0, 3), 0);
	address.qkey = htobe32(0x80010000);
	assert_memory_equal(&kernel.sent.header.addr, &address, sizeof(address));
	assert_int_equal(kernel.sent_agent, MAD_CLASS_SA);
	assert_int_equal(kernel.sent_length, LONG_LENGTH);
	assert_memory_equal(kernel.sent.mad, kernel.incoming.mad, LONG_LENGTH);

	rig.packet = (struct packet){ { LID_PERMISSIVE }, .length = MAD_SIZE, .mad = rig.mad };
	rig.mad[1] = MAD_CLASS_SM_DIRECTED;
	kernel.send_error = EINVAL;
	assert_int_equal(rig.transport->send(rig.transport, &rig.packet, 200, 3), EINVAL);
	assert_memory_equal(&kernel.sent.header.addr, &(ib_mad_addr_t){ .lid = 0xffff },
			    sizeof(address));
	assert_int_equal(kernel.sent_timeout_ms, 200);
	close_rig(&rig);
}

TEST(a_timeout_is_only_a_header)
{
	struct rig rig;

	kernel.incoming =
		(struct message){ .header.status = ETIMEDOUT, .mad = { 1, MAD_CLASS_SM } };
	open_rig(&rig, false, NULL);
	receive(&rig, MAD_HEADER_SIZE);
	assert_true(rig.packet.timed_out);
	assert_int_equal(rig.packet.length, MAD_HEADER_SIZE);
	close_rig(&rig);
}

TEST(a_device_that_goes_away_is_reported)
{
	struct rig rig;

	open_rig(&rig, false, NULL);
	assert_int_equal(umad_transport_failure(rig.transport), 0);
	receive(&rig, -EIO);
	assert_int_equal(umad_transport_failure(rig.transport), EIO);
	close_rig(&rig);
}

static void count_by_class(void *counts, const struct packet *packet)
{
	((unsigned *)counts)[packet->mad[1]]++;
}

TEST(a_flood_of_queries_is_bounded_and_never_displaces_an_smp)
{
	enum { FLOOD = INBOX_QUEUE_BYTES / MAD_SIZE };
	uint8_t query[MAD_SIZE] = { 1, MAD_CLASS_SA, 2, MAD_GET },
		smp[MAD_SIZE] = { 1, MAD_CLASS_SM };
	struct inbox *inbox = inbox_new();
	unsigned counts[CLASSES] = { 0 };

	for (unsigned i = 0; i < FLOOD; i++)
		inbox_put(inbox, &(struct packet){ .length = MAD_SIZE, .mad = query }, i);
	inbox_put(inbox, &(struct packet){ .length = MAD_SIZE, .mad = smp }, 0);

	uint64_t overflow = inbox_take_dropped(inbox);

	assert_in_range(overflow, 1, FLOOD / 2);
	assert_true(inbox_deliver(inbox, 10, count_by_class, counts));
	assert_int_equal(counts[MAD_CLASS_SM], 1);
	while (inbox_deliver(inbox, 10, count_by_class, counts))
		;
	assert_int_equal(inbox_take_dropped(inbox), 10);
	assert_int_equal(counts[MAD_CLASS_SA], FLOOD - overflow - 10);
	inbox_free(inbox);
}

TEST(a_huge_request_displaces_nothing_and_a_huge_reply_arrives)
{
	g_autofree uint8_t *mad = g_malloc0(INBOX_QUEUE_BYTES);
	struct packet huge = { .length = INBOX_QUEUE_BYTES, .mad = mad };
	struct inbox *inbox = inbox_new();
	unsigned counts[CLASSES] = { 0 };

	mad_header_encode(&(struct mad_header){ 1, MAD_CLASS_SA, 2, MAD_GET_MULTI }, mad);
	assert_false(inbox_put(inbox, &huge, 0));
	assert_true(inbox_put(inbox, &(struct packet){ .length = MAD_SIZE, .mad = mad }, 0));
	mad[3] = MAD_GET_TABLE | MAD_RESPONSE;
	inbox_put(inbox, &huge, 0);
	inbox_deliver(inbox, 0, count_by_class, counts);
	assert_int_equal(counts[MAD_CLASS_SA], 2);
	assert_int_equal(inbox_take_dropped(inbox), 1);
	inbox_free(inbox);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_manager_claims_its_methods_and_a_client_none),
		cmocka_unit_test(a_failed_registration_names_its_true_cause),
		cmocka_unit_test(a_long_request_arrives_whole_and_its_reply_goes_back_the_same_way),
		cmocka_unit_test(a_timeout_is_only_a_header),
		cmocka_unit_test(a_device_that_goes_away_is_reported),
		cmocka_unit_test(a_flood_of_queries_is_bounded_and_never_displaces_an_smp),
		cmocka_unit_test(a_huge_request_displaces_nothing_and_a_huge_reply_arrives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
