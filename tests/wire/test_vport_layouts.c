/*
 * The manager and the simulator share the layouts of virtual ports, and libibmad has none. So they
 * are held against bytes that were laid out from the published offsets.
 */
#include "support/check.h"

#include "wire/vports.h"

#define assert_encodes(name, bytes, ...)                            \
	do {                                                        \
		uint8_t wire[SMP_DATA_SIZE] = { 0 };                \
		name##_encode(&(struct name){ __VA_ARGS__ }, wire); \
		assert_memory_equal(wire, bytes, SMP_DATA_SIZE);    \
	} while (0)

TEST(the_attributes_have_their_published_layouts)
{
	static const uint8_t enabled[SMP_DATA_SIZE] = { 1, 2, 3, 4, 0x80, 0, 5, 6 };
	static const uint8_t reregister[SMP_DATA_SIZE] = { [4] = 0x40 };
	static const uint8_t changed[SMP_DATA_SIZE] = { [4] = 0x20 };
	static const uint8_t vport[SMP_DATA_SIZE] =
		"\x44\x08\x00\x09\x01\x02\x03\x04\x05\x06\x07\x08"
		"\x11\x12\x13\x14\x15\x16\x17\x18"
		"\x21\x22\x23\x24\x25\x26\x27\x28";
	static const uint8_t armed[SMP_DATA_SIZE] = { 0x38 };
	static const uint8_t vnode[SMP_DATA_SIZE] = { 1, 0, 1, 2, 1, 2, 3, 4, 5, 6, 7, 8 };

	assert_encodes(virtualization_info, enabled, .vport_cap = 0x102, .index_top = 0x304,
		       .enabled = 1, .revision = 5, .capabilities = 6);
	assert_encodes(virtualization_info, reregister, .reregister = 1);
	assert_encodes(virtualization_info, changed, .state_change = 1);
	assert_encodes(vport_info, vport, .state = 4, .lid_required = 1, .guid_cap = 8,
		       .capabilities = 9, .p_key_violations = 0x102, .q_key_violations = 0x304,
		       .lid = 0x506, .lid_by_index = 0x708, .guid = 0x1112131415161718,
		       .profile = 0x2122232425262728);
	assert_encodes(vport_info, armed, .state = 3, .client_reregister = 1);
	assert_encodes(vnode_info, vnode, .partition_cap = 256, .local_port = 1, .port_count = 2,
		       .node_guid = 0x0102030405060708);
	assert_int_equal(port_state_get((uint8_t[SMP_DATA_SIZE]){ 0x42 }, 0), 4);
	assert_int_equal(vport_port_capabilities(0x00800008, 0x2f), 0x001b000a);
}

TEST(a_trap_has_its_number_in_the_last_bytes_of_a_vendor_notice)
{
	uint8_t wire[SMP_DATA_SIZE] = { [12] = 1, 2, [22] = 3, 4, [62] = 0x04, 0x78 };
	struct vport_trap_details details;
	struct notice notice;

	notice_decode(&notice, wire);
	vport_trap_details_decode(&details, notice.details);
	assert_int_equal(vport_trap_number(&notice), 1144);
	assert_int_equal(details.lid, 0x102);
	assert_int_equal(details.index, 0x304);
	wire[0] = 0x80;
	notice_decode(&notice, wire);
	assert_int_equal(vport_trap_number(&notice), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_attributes_have_their_published_layouts),
		cmocka_unit_test(a_trap_has_its_number_in_the_last_bytes_of_a_vendor_notice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
