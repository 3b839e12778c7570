#include "support/sa_host.h"

#include "sim/vports.h"
#include "support/check.h"

#include <arpa/inet.h>

enum { TIMEOUT_MS = 1000, IPOIB_Q_KEY = 0xb1b, RATE_10G = 3 };

static void free_host(void *data)
{
	struct host *host = data;

	g_byte_array_unref(host->records);
	g_array_unref(host->notices);
	g_free(host);
}

struct site *site_prepare(const char *fabric)
{
	struct site *site = g_new0(struct site, 1);

	site->scenario = scenario_new(fabric);
	site->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_host);
	return site;
}

static void configure(struct site *site, struct settings_texts texts)
{
	g_autoptr(GPtrArray) expanded = g_ptr_array_new_with_free_func(g_free);
	const char **each[] = { &texts.partitions, &texts.qos_policy, &texts.prefix_routes };

	for (size_t i = 0; i < G_N_ELEMENTS(each); i++) {
		if (!*each[i])
			continue;
		g_ptr_array_add(expanded, scenario_expand(site->scenario, *each[i]));
		*each[i] = expanded->pdata[expanded->len - 1];
	}
	if (site->manager)
		manager_configure(site->manager, &texts);
	else
		site->manager = scenario_add(site->scenario, NULL, &texts);
}

void site_start(struct site *site, struct settings_texts texts)
{
	configure(site, texts);
	manager_start(site->manager);
	assert_true(scenario_settle(site->scenario, SECONDS(5)));
}

void site_reload(struct site *site, struct settings_texts texts)
{
	configure(site, texts);
	assert_true(scenario_settle(site->scenario, SECONDS(5)));
}

struct site *site_new(const char *fabric, const char *config, const char *partitions)
{
	struct site *site = site_prepare(fabric);

	site_start(site, (struct settings_texts){ .config = config, .partitions = partitions });
	return site;
}

void site_free(struct site *site)
{
	scenario_free(site->scenario);
	g_hash_table_unref(site->hosts);
	g_free(site);
}

const struct sa_counters *site_counters(const struct site *site)
{
	return sa_counters(sm_sa(scenario_master(site->scenario)->sm));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *site_receivers(struct site *site, const char *sender, uint16_t mlid)
{
	struct sim *sim = site->scenario->sim;

	scenario_run_for(site->scenario, MS(200));

	g_autoptr(GArray) ports =
		audit_multicast_receivers(sim, scenario_port(site->scenario, sender), mlid);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (guint i = 0; i < ports->len; i++)
		g_ptr_array_add(
			names, sim_node(sim, sim_port(sim, g_array_index(ports, uint32_t, i))->node)
				       ->description);
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	return g_strjoinv(" ", (char **)names->pdata);
}

static void take_report(struct host *host, const struct packet *packet, struct sa_header header)
{
	struct transport *transport = sim_transport(host->client);
	struct notice notice;
	uint8_t mad[MAD_SIZE];

	if (host->ignores_reports)
		return;
	notice_decode(&notice, packet->mad + SA_HEADER_SIZE);
	g_array_append_val(host->notices, notice);
	memcpy(mad, packet->mad, MAD_SIZE);
	header.method |= MAD_RESPONSE;
	sa_header_encode(&header, mad);
	transport->send(transport,
			&(struct packet){ packet->address, .length = MAD_SIZE, .mad = mad }, 0, 0);
}

static void receive(void *context, const struct packet *packet)
{
	struct host *host = context;
	struct sa_header header;

	if (packet->timed_out) {
		host->waiting = false;
		return;
	}
	sa_header_decode(&header, packet->mad);
	if (header.method == MAD_REPORT) {
		take_report(host, packet, header);
	} else if ((uint32_t)header.tid == host->tid) {
		host->reply = header;
		host->waiting = false;
		g_byte_array_append(host->records, packet->mad + SA_HEADER_SIZE,
				    packet->length - SA_HEADER_SIZE);
	}
}

static struct host *add_host(struct site *site, const char *name, uint32_t port, uint64_t guest)
{
	struct sim *sim = site->scenario->sim;
	struct host *host = g_new(struct host, 1);

	*host = (struct host){ site, port, guest, .records = g_byte_array_new(),
			       .notices = g_array_new(FALSE, FALSE, sizeof(struct notice)) };
	host->client = guest ? sim_attach_guest(sim, port, guest, receive, host)
			     : sim_attach(sim, port, receive, host);
	gid_make(host->gid, GID_LINK_LOCAL_PREFIX, guest ? guest : sim_port(sim, port)->guid);
	sim_listen(host->client, MAD_CLASS_SA, BIT(MAD_REPORT));
	g_hash_table_insert(site->hosts, g_strdup(name), host);
	return host;
}

struct host *site_host(struct site *site, const char *name)
{
	struct host *host = g_hash_table_lookup(site->hosts, name);

	return host ? host : add_host(site, name, scenario_port(site->scenario, name), 0);
}

struct host *site_guest(struct site *site, uint64_t guid)
{
	uint32_t port = sim_find_vport(site->scenario->sim, guid)->port;
	g_autofree char *name = g_strdup_printf(GUID_FORMAT " on %u", guid, port);
	struct host *host = g_hash_table_lookup(site->hosts, name);

	return host ? host : add_host(site, name, port, guid);
}

uint16_t host_lid(const struct host *host)
{
	const struct sim *sim = host->site->scenario->sim;

	return host->guest ? sim_vport_lid(sim, sim_guest_on(sim, host->port, host->guest))
			   : sim_port(sim, host->port)->info.lid;
}

/* As Linux does: a guest's default key need not come first, and its GRH has the SA's own GUID. */
static struct mad_address sa_address(const struct host *host)
{
	const struct sim *sim = host->site->scenario->sim;
	const struct sim_vport *guest = sim_guest_on(sim, host->port, host->guest);
	struct mad_address address = { sim_port(sim, host->port)->info.sm_lid, .qp = 1,
				       .has_grh = guest };

	if (guest)
		gid_make(address.gid, GID_LINK_LOCAL_PREFIX, 0x0200000000000002);
	while (guest && (guest->pkeys[address.pkey_index] & PKEY_DEFAULT) != PKEY_DEFAULT)
		address.pkey_index++;
	return address;
}

void host_send(struct host *host, unsigned method, unsigned attribute, uint64_t mask,
	       const uint8_t *data, size_t size)
{
	struct transport *transport = sim_transport(host->client);
	struct sa_header header = { .base_version = MAD_BASE_VERSION,
				    .mgmt_class = MAD_CLASS_SA,
				    .class_version = SA_CLASS_VERSION,
				    .method = method,
				    .tid = ++host->tid,
				    .attribute = attribute,
				    .modifier = host->modifier,
				    .rmpp_version = size > SA_DATA_SIZE,
				    .rmpp_type = size > SA_DATA_SIZE,
				    .rmpp_flags = size > SA_DATA_SIZE,
				    .sm_key = host->key,
				    .mask = mask };
	struct packet packet = { .address = sa_address(host),
				 .length = MAX(SA_HEADER_SIZE + size, MAD_SIZE) };
	g_autofree uint8_t *mad = g_malloc0(packet.length);

	sa_header_encode(&header, mad);
	if (size)
		memcpy(mad + SA_HEADER_SIZE, data, size);
	packet.mad = mad;
	host->reply = (struct sa_header){ 0 };
	host->waiting = true;
	g_byte_array_set_size(host->records, 0);
	assert_int_equal(transport->send(transport, &packet, TIMEOUT_MS, 0), 0);
}

static bool has_reply(void *host)
{
	return !((struct host *)host)->waiting;
}

int host_wait(struct host *host)
{
	scenario_run_until(host->site->scenario, has_reply, host, MS(2 * TIMEOUT_MS));
	return host->reply.method ? host->reply.status : UNANSWERED;
}

int host_ask(struct host *host, unsigned method, unsigned attribute, uint64_t mask,
	     const uint8_t *record)
{
	host_send(host, method, attribute, mask, record, record ? sa_record_size(attribute) : 0);
	return host_wait(host);
}

unsigned host_count(const struct host *host)
{
	if (!host->reply.record_words)
		return 0;
	return host->reply.rmpp_flags ? host->records->len / (8 * host->reply.record_words) : 1;
}

const uint8_t *host_record(const struct host *host, unsigned index)
{
	assert_true(index < host_count(host));
	return host->records->data + 8 * host->reply.record_words * index;
}

unsigned host_table(struct host *host, unsigned attribute, uint64_t mask, const uint8_t *record)
{
	assert_int_equal(host_ask(host, MAD_GET_TABLE, attribute, mask, record), SA_OK);
	return host_count(host);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. */
#define DEFINE_ASK(name, attribute)                                            \
	int host_ask_##name(struct host *host, unsigned method, uint64_t mask, \
			    struct name##_record *name)                        \
	{                                                                      \
		uint8_t record[RECORD_SIZE_MAX] = { 0 };                       \
		name##_record_encode(name, record);                            \
		int status = host_ask(host, method, attribute, mask, record);  \
		if (!status && host_count(host))                               \
			name##_record_decode(name, host_record(host, 0));      \
		return status;                                                 \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ASK(path, SA_PATH_RECORD)
DEFINE_ASK(member, SA_MEMBER_RECORD)
DEFINE_ASK(service, SA_SERVICE_RECORD)

struct path_record path_between(const struct host *from, const struct host *to)
{
	struct path_record path = { .slid = host_lid(from),
				    .dlid = host_lid(to),
				    .path_count = 1,
				    .reversible = 1,
				    .pkey = 0xffff };

	memcpy(path.sgid, from->gid, GID_SIZE);
	memcpy(path.dgid, to->gid, GID_SIZE);
	return path;
}

void gid_parse(uint8_t *gid, const char *text)
{
	assert_int_equal(inet_pton(AF_INET6, text, gid), 1);
}

struct member_record ipoib_member(const struct host *host, const char *mgid, unsigned join_state)
{
	struct member_record member = { .q_key = IPOIB_Q_KEY,
					.mtu_selector = SELECT_EXACTLY,
					.mtu = MTU_2048,
					.pkey = 0xffff,
					.rate_selector = SELECT_EXACTLY,
					.rate = RATE_10G,
					.join_state = join_state };

	gid_parse(member.mgid, mgid);
	memcpy(member.port_gid, host->gid, GID_SIZE);
	return member;
}

uint16_t host_join(struct host *host, const char *mgid, unsigned join_state)
{
	struct member_record member = ipoib_member(host, mgid, join_state);

	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_JOIN, &member), SA_OK);
	return member.mlid;
}

int host_leave(struct host *host, const char *mgid, unsigned join_state)
{
	struct member_record member = ipoib_member(host, mgid, join_state);

	return host_ask_member(host, MAD_DELETE, IPOIB_LEAVE, &member);
}

int host_subscribe(struct host *host, unsigned trap, bool subscribe)
{
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	inform_info_encode(&(struct inform_info){ .first_lid = INFORM_ANY,
						  .is_generic = 1,
						  .subscribe = subscribe,
						  .type = INFORM_ANY,
						  .trap_number = trap,
						  .producer = INFORM_ANY_PRODUCER },
			   record);
	return host_ask(host, MAD_SET, SA_INFORM_INFO, 0, record);
}

unsigned host_notices(const struct host *host, unsigned trap)
{
	unsigned count = 0;

	for (guint i = 0; i < host->notices->len; i++)
		count += g_array_index(host->notices, struct notice, i).trap_number == trap;
	return count;
}

uint64_t host_alias(struct host *host, unsigned method, unsigned index, uint64_t guid)
{
	struct guid_record block = { host_lid(host), index / GUID_BLOCK_GUIDS };
	uint64_t guids[GUID_BLOCK_GUIDS] = { 0 };
	uint8_t record[RECORD_SIZE_MAX] = { 0 };
	uint64_t mask =
		MASK_LID | GUID_MASK_BLOCK | GUID_MASK_FIRST_GUID << index % GUID_BLOCK_GUIDS;

	guids[index % GUID_BLOCK_GUIDS] = guid;
	guid_block_encode(guids, block.guids);
	guid_record_encode(&block, record);
	assert_int_equal(host_ask(host, method, SA_GUID_INFO_RECORD, mask, record), SA_OK);
	guid_record_decode(&block, host_record(host, 0));
	guid_block_decode(guids, block.guids);
	return guids[index % GUID_BLOCK_GUIDS];
}
