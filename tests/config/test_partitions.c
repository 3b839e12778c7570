#include <arpa/inet.h>

#include "config/partitions.h"
#include "support/texts.h"

static struct partitions *parsed(const char *text, GPtrArray *notices)
{
	g_autoptr(GError) error = NULL;
	struct partitions *partitions = partitions_parse("p.conf", text, true, notices, &error);

	if (!partitions)
		fail_msg("%s", error->message);
	return partitions;
}

/* Such as "1:full 7fff:limited". */
static void assert_grants(const char *text, struct policy_port port, const char *expected)
{
	static const char *const names[] = { NULL, "limited", "full", "both" };
	g_autoptr(GArray) grants = g_array_new(FALSE, FALSE, sizeof(struct partition_grant));
	g_autoptr(GString) shown = g_string_new(NULL);
	struct partitions *partitions = parsed(text, NULL);

	partitions_of_port(partitions, &port, grants);
	for (unsigned i = 0; i < grants->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(grants, struct partition_grant, i);

		g_string_append_printf(shown, "%s%x:%s", i ? " " : "", grant->pkey,
				       names[grant->membership]);
	}
	partitions_free(partitions);
	assert_string_equal(shown->str, expected);
}

static const struct policy_port host = { 0x10, NODE_ADAPTER };
static const struct policy_port manager = { 0x11, NODE_ADAPTER, true };

TEST(the_default_partition_is_always_there)
{
	assert_grants("# nothing\n", host, "7fff:full");
	assert_grants("a=1 : ;", host, "7fff:limited");
	assert_grants("a=1 : ;", manager, "7fff:full");
	assert_grants("Default=0xffff : SELF=limited ;", manager, "7fff:full");
	assert_grants("Default : ALL=full ;", host, "7fff:full");
}

TEST(keywords_name_their_ports)
{
	const char *text =
		"a=1: ALL_CAS; b=2: ALL_SWITCHES=full; c=3: ALL_ROUTERS; d=4: SELF=both;";

	assert_grants("a=1: ALL_VCAS=full;", host, "7fff:limited");
	assert_grants(text, host, "1:limited 7fff:limited");
	assert_grants(text, manager, "1:limited 4:both 7fff:full");
	assert_grants(text, (struct policy_port){ 1, NODE_SWITCH }, "2:full 7fff:limited");
	assert_grants(text, (struct policy_port){ 1, NODE_ROUTER }, "3:limited 7fff:limited");
}

TEST(the_last_mention_decides)
{
	assert_grants("a=1: 0x10=full, ALL;", host, "1:limited 7fff:limited");
	assert_grants("a=1: ALL, 0x10=full;", host, "1:full 7fff:limited");
	assert_grants("a=1, defmember=full: 0x10; b=0x8001: 0x10;", host, "1:limited 7fff:limited");
}

TEST(a_generated_key_never_merges_two_partitions)
{
	assert_grants("a: 0x10; b: 0x20; a: 0x30;", host, "1:limited 7fff:limited");
	assert_grants("a: 0x20; b=1: 0x10;", (struct policy_port){ 0x20, NODE_ADAPTER },
		      "2:limited 7fff:limited");
	assert_grants("0x45: 0x10; =0x46: 0x10;", host, "45:limited 46:limited 7fff:limited");
}

TEST(typed_forms_mean_the_same)
{
	static const char *const forms[] = {
		"blue=0x0005,ipoib,defmember=full:0x9=limited,0x10;",
		("\xef\xbb\xbf# tenants\r\n\r\nblue = 0x8005 , IPoIB , DefMember = FULL :\r\n"
		 "\t0x9 = limi, # spare\r\n\t0X0000000000000010,\r\n;\r\n"),
		"team blue=5,\n ipoib,\n defmember=full\n:\n9=limited\n16=\n;;",
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(forms); i++)
		assert_grants(forms[i], host, "5:full 7fff:limited");
}

TEST(faults_are_named_with_their_line)
{
	static const char *const cases[][2] = {
		{ "a=1: ALL\n\n# next\nb=2: ALL;", "p.conf:1: missing ';'" },
		{ "a=1: 0x1,\n0x2\n0x45: ALL;", "p.conf:2: missing ';'" },
		{ "a=1: ALL;\nb=2: 0x10", "p.conf:2: missing ';'" },
		{ "a=1: mgid=ff12::1\nb=2: ALL;", "p.conf:1: missing ';'" },
		{ "a=1, ipoib", "expected ':'" },
		{ "a=1 ALL;", "not valid for a P_Key" },
		{ "a=1, ipoib;", "expected ':'" },
		{ "$ cat partitions.conf\na=1: ALL;", "p.conf:2: expected ':'" },
		{ "a 0x1: ALL;", "lacks the '='" },
		{ "a=1:\n0x10g;", "p.conf:2: '0x10g' is not valid for a member" },
		{ "a=1: 0x11112222333344445;", "not valid for a member" },
		{ "a=1: 0002000300040005;", "not valid for a member" },
		{ "a=1: 0x1 0x2;", "with commas between" },
		{ "a=1: ALL_HOSTS;", "ALL_CAS" },
		{ "a=1, defmember=fulll: ALL;", "full, limited, both" },
		{ "a=1: ALL=fulll;", "full, limited, both" },
		{ "a=1, ipoibb: ALL;", "unknown flag 'ipoibb'; allowed: ipoib" },
		{ "a=1, ipoib=no: ALL;", "unknown flag" },
		{ "a=1, sl=33: ALL;", "0 to 15" },
		{ "a=1, mtu=4000: ALL;", "1 to 5" },
		{ "a=1, rate=100: ALL;", "a rate code" },
		{ "a=0x8000: ALL;", "not valid for a P_Key" },
		{ "a=0x18001: ALL;", "not valid for a P_Key" },
		{ "a=0010: ALL;", "not valid for a P_Key" },
		{ "a=1: mgid=fe80::1\n;", "a multicast GID" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		if (partitions_parse("p.conf", cases[i][0], true, NULL, &error))
			fail_msg("accepted: %s", cases[i][0]);
		assert_contains(error->message, cases[i][1]);
	}
}

static char *show_groups(const struct partitions *partitions, uint16_t pkey)
{
	const GArray *groups = partitions_find(partitions, pkey)->groups;
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < groups->len; i++) {
		const struct partition_group *group =
			&g_array_index(groups, struct partition_group, i);
		char mgid[INET6_ADDRSTRLEN];

		g_string_append_printf(text, "%s mtu %u rate %u sl %u qkey %x%s\n",
				       inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)),
				       group->mtu, group->rate, group->sl, group->qkey,
				       group->broadcast ? " broadcast" : "");
	}
	return g_string_free(text, FALSE);
}

TEST(no_rule_gives_the_broadcast_group)
{
	struct partitions *partitions = parsed("", NULL);
	g_autofree char *groups = show_groups(partitions, 0xffff);

	assert_string_equal(groups,
			    "ff12:401b:ffff::ffff:ffff mtu 4 rate 3 sl 0 qkey b1b broadcast\n");
	partitions_free(partitions);
}

TEST(groups_take_their_partitions_key_and_flags)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct partitions *partitions = parsed("a=2, ipoib, mtu=4096, rate=7, sl=1:\n"
					       " mgid=ff12:401b::ffff:ffff\n"
					       " mgid=ff12:601b::1, sl=2 # all hosts\n"
					       " mgid=ff12::9,Q_Key=0xbeef,mtu=2,scope=2,scope=5\n"
					       " mgid=ff12:401b::2, mtu=2\n"
					       " mgid=ff12:401b:8003::3\n"
					       " ALL=full;\n"
					       "a=2: mgid=ff12:401b::4;",
					       notices);
	g_autofree char *groups = show_groups(partitions, 2), *said = texts_join(notices);

	assert_string_equal(groups,
			    "ff12:401b:8002::ffff:ffff mtu 5 rate 7 sl 1 qkey b1b broadcast\n"
			    "ff12:601b:8002::1 mtu 5 rate 7 sl 2 qkey b1b\n"
			    "ff12::9 mtu 2 rate 7 sl 1 qkey beef\n"
			    "ff15::9 mtu 2 rate 7 sl 1 qkey beef\n"
			    "ff12:401b:8002::4 mtu 5 rate 7 sl 0 qkey b1b\n");
	assert_contains(said, "p.conf:5: the group is left out: its mtu or rate");
	assert_contains(said, "p.conf:6: the group is left out: the P_Key");
	assert_int_equal(partitions_find(partitions, 2)->sl, 1);
	partitions_free(partitions);
}

TEST(without_qos_every_sl_is_0)
{
	struct partitions *partitions =
		partitions_parse("", "a=2, ipoib, sl=3:;", false, NULL, NULL);
	g_autofree char *groups = show_groups(partitions, 2);

	assert_int_equal(partitions_find(partitions, 2)->sl, 0);
	assert_contains(groups, "sl 0");
	partitions_free(partitions);
}

TEST(changes_are_told_by_meaning)
{
	static const char *const cases[][3] = {
		{ "a=1: 0x1, 0x2; b=2: ALL;", "b=0x8002: ALL=limited;\na=1: 2, 1; # sorted", "" },
		{ "a=1: 0x1;", "a=1: 0x2;", "partition 'a' (0x0001): members changed\n" },
		{ "a=1: 0x1=full, ALL;", "a=1: ALL, 0x1=full;",
		  "partition 'a' (0x0001): members changed\n" },
		{ "a=1: 0x1;", "a=1, ipoib: 0x1, 0x2;",
		  "partition 'a' (0x0001): members changed (listed ports 1 -> 2), multicast groups "
		  "changed\n" },
		{ "a=1:;", "b=2:;",
		  "partition 'a' (0x0001): removed\npartition 'b' (0x0002): added\n" },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
		struct partitions *before = parsed(cases[i][0], NULL);
		struct partitions *after = parsed(cases[i][1], NULL);

		partitions_describe_changes(before, after, changes);

		g_autofree char *said = texts_join(changes);

		assert_string_equal(said, cases[i][2]);
		partitions_free(before);
		partitions_free(after);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_partition_is_always_there),
		cmocka_unit_test(keywords_name_their_ports),
		cmocka_unit_test(the_last_mention_decides),
		cmocka_unit_test(a_generated_key_never_merges_two_partitions),
		cmocka_unit_test(typed_forms_mean_the_same),
		cmocka_unit_test(faults_are_named_with_their_line),
		cmocka_unit_test(no_rule_gives_the_broadcast_group),
		cmocka_unit_test(groups_take_their_partitions_key_and_flags),
		cmocka_unit_test(without_qos_every_sl_is_0),
		cmocka_unit_test(changes_are_told_by_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
