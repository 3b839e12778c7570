/* Reading opensm-sa.dump: one record a line, as a heading and key=value words. */
#include "base/text.h"
#include "sa/registrations.h"

enum { WORDS_MAX = 32 };

struct reader {
	struct lines *lines;
	struct registrations *result;
	GError *error; /* the first; later reads give 0 */
	struct {
		const char *key;
		char *value;
	} words[WORDS_MAX];
	unsigned word_count;
};

/* Values are never quoted in a message, since one of them is a key. */
static void fail(struct reader *reader, const char *key, const char *fault)
{
	if (!reader->error)
		error_at(&reader->error, reader->lines->file, reader->lines->number, "%s %s", key,
			 fault);
}

static char *skip_spaces(char *text)
{
	return text + strspn(text, " \t");
}

/* OpenSM writes a quote inside a name as it is, so the last one on the line ends the name. */
static char *end_of_value(struct reader *reader, char *value)
{
	if (*value != '\'')
		return value + strcspn(value, " \t");

	char *closing = strrchr(value, '\'');

	if (closing == value)
		fail(reader, "a name", "has no closing quote");
	return closing + 1;
}

/* Words that are not followed by = are headings, and are passed over. */
static void split(struct reader *reader, char *rest)
{
	reader->word_count = 0;
	while (*(rest = skip_spaces(rest))) {
		char *key = rest, *key_end = key + strcspn(key, " \t=:");

		rest = skip_spaces(key_end);
		if (*rest != '=') {
			rest += *rest == ':';
			continue;
		}
		if (reader->word_count == WORDS_MAX) {
			fail(reader, "the line", "has too many fields");
			return;
		}

		char *value = skip_spaces(rest + 1), *end = end_of_value(reader, value);

		rest = end + (*end != '\0');
		*key_end = *end = '\0';
		reader->words[reader->word_count].key = key;
		reader->words[reader->word_count++].value = value;
	}
}

static char *find_value(struct reader *reader, const char *key)
{
	char *value = NULL;

	for (unsigned i = 0; i < reader->word_count; i++) {
		if (g_ascii_strcasecmp(reader->words[i].key, key) != 0)
			continue;
		if (value)
			fail(reader, key, "is given twice");
		value = reader->words[i].value;
	}
	if (!value)
		fail(reader, key, "is missing");
	return value;
}

static uint64_t parse_number(struct reader *reader, const char *key, const char *word, uint64_t max)
{
	uint64_t number = 0;

	if (g_ascii_strncasecmp(word, "0x", 2) != 0 || !text_to_number(word, max, &number))
		fail(reader, key, "is not a number of the right size that starts with 0x");
	return number;
}

static uint64_t read_number(struct reader *reader, const char *key, uint64_t max)
{
	const char *value = find_value(reader, key);

	return value ? parse_number(reader, key, value, max) : 0;
}

static void read_pair(struct reader *reader, const char *key, uint8_t *bytes)
{
	char *first = find_value(reader, key);
	char *colon = first ? strchr(first, ':') : NULL;

	if (!colon) {
		fail(reader, key, "is not two numbers with a colon between them");
		return;
	}
	*colon = '\0';
	gid_make(bytes, parse_number(reader, key, first, UINT64_MAX),
		 parse_number(reader, key, colon + 1, UINT64_MAX));
}

static void read_name(struct reader *reader, uint8_t *name, size_t size)
{
	const char *text = find_value(reader, "name");
	size_t length = 0;

	if (reader->error || *text != '\'') {
		fail(reader, "name", "is not in single quotes");
		return;
	}

	/* OpenSM lets a name that fills its field run on into the data, so the excess is dropped.
	 */
	for (text++; text[1] && length < size; text++) {
		if (text[0] == '\\' && text[1] == 'x' && g_ascii_isxdigit(text[2]) &&
		    g_ascii_isxdigit(text[3])) {
			name[length++] =
				g_ascii_xdigit_value(text[2]) * 16 + g_ascii_xdigit_value(text[3]);
			text += 3;
		} else {
			name[length++] = *text;
		}
	}
}

static void read_group(struct reader *reader)
{
	enum { VALUE_BITS = 0x3f }; /* the rest of the byte is a selector */
	uint32_t sl_flow_hop = read_number(reader, "sl_flow_hop", UINT32_MAX);
	struct registered_group group = { .first_member = reader->result->members->len };
	struct member_record *record = &group.record;

	read_pair(reader, "mgid", record->mgid);
	record->q_key = read_number(reader, "qkey", UINT32_MAX);
	record->mlid = read_number(reader, "mlid", LID_MULTICAST_MAX);
	record->mtu = read_number(reader, "mtu", UINT8_MAX) & VALUE_BITS;
	record->traffic_class = read_number(reader, "tclass", UINT8_MAX);
	record->pkey = read_number(reader, "pkey", UINT16_MAX);
	record->rate = read_number(reader, "rate", UINT8_MAX) & VALUE_BITS;
	record->life = read_number(reader, "pkt_life", UINT8_MAX) & VALUE_BITS;
	record->scope = read_number(reader, "scope_state", UINT8_MAX) >> 4;
	record->sl = sl_flow_hop >> 28;
	record->flow_label = sl_flow_hop >> 8 & 0xfffff;
	record->hop_limit = sl_flow_hop & 0xff;
	if (record->mlid < LID_MULTICAST_MIN)
		fail(reader, "mlid", "is below 0xc000");
	g_array_append_val(reader->result->groups, group);
}

static void read_member(struct reader *reader)
{
	GArray *groups = reader->result->groups;
	struct registered_member member = { 0 };

	if (!groups->len) {
		fail(reader, "mcm_port", "comes before any MC Group");
		return;
	}
	read_pair(reader, "port_gid", member.gid);
	member.join_state = read_number(reader, "scope_state", UINT8_MAX) & 0xf;
	member.proxy = read_number(reader, "proxy_join", UINT8_MAX);
	g_array_append_val(reader->result->members, member);
	g_array_index(groups, struct registered_group, groups->len - 1).member_count++;
}

static void read_service(struct reader *reader)
{
	struct service_record service = { .id = read_number(reader, "id", UINT64_MAX) };

	read_pair(reader, "gid", service.gid);
	service.pkey = read_number(reader, "pkey", UINT16_MAX);
	read_pair(reader, "key", service.key);
	read_name(reader, service.name, sizeof(service.name));
	read_pair(reader, "data8", service.data8);
	read_pair(reader, "data16", service.data16);
	read_pair(reader, "data32", service.data32);
	read_pair(reader, "data64", service.data64);
	service.lease_s = read_number(reader, "lease", UINT32_MAX);

	uint32_t left_s = read_number(reader, "lease_period", UINT32_MAX);

	if (service.lease_s != SERVICE_LEASE_FOREVER)
		service.lease_s = left_s;
	g_array_append_val(reader->result->services, service);
}

static void read_subscription(struct reader *reader)
{
	enum { QP_MAX = 0xffffff };
	struct registered_subscription subscription = { 0 };
	struct inform_info *info = &subscription.info;
	struct mad_address *address = &subscription.address;
	uint32_t qp_and_time = read_number(reader, "qpn_resp_time_val", UINT32_MAX);

	read_pair(reader, "subscriber_gid", subscription.id.subscriber);
	subscription.id.number = read_number(reader, "subscriber_enum", UINT16_MAX);
	read_pair(reader, "gid", info->gid);
	info->first_lid = read_number(reader, "lid_range_begin", UINT16_MAX);
	info->last_lid = read_number(reader, "lid_range_end", UINT16_MAX);
	info->is_generic = read_number(reader, "is_generic", UINT8_MAX);
	info->subscribe = read_number(reader, "subscribe", 1);
	info->type = read_number(reader, "trap_type", UINT16_MAX);
	info->trap_number = read_number(reader, "trap_num", UINT16_MAX);
	info->qp = qp_and_time >> 8;
	info->response_time = qp_and_time & 0x1f;
	info->producer = read_number(reader, "node_type", INFORM_ANY_PRODUCER);
	address->lid = read_number(reader, "lid", UINT16_MAX);
	address->path_bits = read_number(reader, "path_bits", UINT8_MAX);
	address->qp = read_number(reader, "remote_qp", QP_MAX);
	address->q_key = read_number(reader, "remote_qkey", UINT32_MAX);
	address->pkey_index = read_number(reader, "pkey_ix", UINT16_MAX);
	address->sl = read_number(reader, "sl", SL_COUNT - 1);
	g_array_append_val(reader->result->subscriptions, subscription);
}

static void read_aliases(struct reader *reader)
{
	struct registered_aliases block = { read_number(reader, "base_guid", UINT64_MAX) };
	char key[] = "guid0";

	block.lid = read_number(reader, "lid", UINT16_MAX);
	block.block = read_number(reader, "block_num", UINT8_MAX);
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++, key[4]++)
		block.guids[i] = read_number(reader, key, UINT64_MAX);
	if (registered_aliases_any(&block))
		g_array_append_val(reader->result->aliases, block);
}

static void read_line(struct reader *reader, char *line)
{
	static const struct {
		const char *first_word;
		void (*read)(struct reader *reader);
	} kinds[] = {
		{ "mcm_port", read_member },  { "MC", read_group },
		{ "Service", read_service },  { "InformInfo", read_subscription },
		{ "GUIDInfo", read_aliases },
	};
	size_t length = strcspn(line, " \t:");

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (length == strlen(kinds[i].first_word) &&
		    g_ascii_strncasecmp(line, kinds[i].first_word, length) == 0) {
			split(reader, line);
			kinds[i].read(reader);
			return;
		}
	}
	fail(reader, "the line",
	     "does not start with MC Group, mcm_port, Service Record, InformInfo Record or "
	     "GUIDInfo Record");
}

struct registrations *registrations_parse(const char *file, const char *text, GError **error)
{
	AUTO_LINES lines;
	struct reader reader = { .lines = &lines, .result = registrations_new() };

	lines_init(&lines, file, text);
	for (char *line; !reader.error && (line = lines_next(&lines));)
		if (*line && *line != '#')
			read_line(&reader, line);
	if (!reader.error)
		return reader.result;
	g_propagate_error(error, reader.error);
	registrations_free(reader.result);
	return NULL;
}
