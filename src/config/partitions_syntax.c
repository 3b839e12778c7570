#include "config/partitions_syntax.h"

#include "config/words.h"

#include <arpa/inet.h>

enum { DEFINITIONS_MAX = 200000, RANGED_GUIDS_MAX = 1 << 20, FLOW_LABEL_MAX = 0xfffff };

#define GROUP_FLAGS "rate, mtu, sl, scope, Q_Key, TClass, FlowLabel"
#define MEMBERSHIPS "full, limited, both"

struct reader {
	struct lines *lines;
	GError **error;
	GArray *definitions;
	struct definition *current; /* NULL between definitions */
	bool in_members;	    /* past the colon */
	bool after_comma;
	bool in_group; /* group flags belong to the last mgid */
	uint8_t default_membership;
	unsigned last_line;    /* of the current definition */
	uint64_t ranged_guids; /* how many the ranges so far stand for */
};

#define FAIL(reader, ...) \
	error_at((reader)->error, (reader)->lines->file, (reader)->lines->number, __VA_ARGS__)

static bool bad_value(struct reader *reader, const char *name, const char *value,
		      const char *allowed)
{
	return FAIL(reader, "'%s' is not valid for %s; allowed: %s", SHOWN(value ? value : ""),
		    name, allowed);
}

/* OpenSM's own examples shorten these words. */
static bool read_membership(struct reader *reader, const char *word, uint8_t *membership)
{
	static const char *const names[] = { NULL, "limited", "full", "both" };

	for (unsigned i = MEMBER_LIMITED; word && *word && i <= MEMBER_BOTH; i++) {
		if (g_ascii_strncasecmp(word, names[i], strlen(word)) == 0) {
			*membership = i;
			return true;
		}
	}
	return bad_value(reader, "a membership", word, MEMBERSHIPS);
}

enum group_flag { FLAG_RATE, FLAG_MTU, FLAG_SL, FLAG_SCOPE, FLAG_QKEY, FLAG_TCLASS, FLAG_FLOW };

static const struct flag_row {
	const char *name, *other_name;
	uint32_t min, max;
	const char *allowed;
} flag_rows[] = {
	[FLAG_RATE] = { "rate", "rate", .allowed = WORDS_RATE_ALLOWED },
	[FLAG_MTU] = { "mtu", "mtu", .allowed = WORDS_MTU_ALLOWED },
	[FLAG_SL] = { "sl", "sl", 0, SL_COUNT - 1, "0 to 15" },
	[FLAG_SCOPE] = { "scope", "scope", 1, 15, "1 to 15" },
	[FLAG_QKEY] = { "Q_Key", "qkey", 0, UINT32_MAX, "0 to 0xffffffff" },
	[FLAG_TCLASS] = { "TClass", "traffic_class", 0, 255, "0 to 255" },
	[FLAG_FLOW] = { "FlowLabel", "flow_label", 0, FLOW_LABEL_MAX, "0 to 0xfffff" },
};

static const struct flag_row *find_flag(const char *name)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(flag_rows); i++)
		if (words_equal(name, flag_rows[i].name) ||
		    words_equal(name, flag_rows[i].other_name))
			return &flag_rows[i];
	return NULL;
}

static bool set_flag(const struct flag_row *row, const char *value, struct group_flags *flags)
{
	enum group_flag flag = row - flag_rows;
	uint64_t number;

	if (flag == FLAG_RATE)
		return words_to_rate(value, &flags->rate);
	if (flag == FLAG_MTU)
		return words_to_mtu(value, &flags->mtu);
	if (!words_to_number(value, row->min, row->max, &number))
		return false;
	if (flag == FLAG_SL) {
		flags->sl = number;
		flags->has_sl = true;
	} else if (flag == FLAG_QKEY) {
		flags->qkey = number;
		flags->has_qkey = true;
	} else if (flag == FLAG_SCOPE) {
		flags->scopes |= 1U << number;
	} else if (flag == FLAG_TCLASS) {
		flags->tclass = number;
	} else {
		flags->flow_label = number;
	}
	return true;
}

static bool read_group_flag(struct reader *reader, const struct flag_row *row, const char *value,
			    struct group_flags *flags)
{
	return (value && set_flag(row, value, flags)) ||
	       bad_value(reader, row->name, value, row->allowed);
}

static bool read_pkey(struct reader *reader, const char *word)
{
	uint64_t pkey;

	if (!words_to_number(word, 1, UINT16_MAX, &pkey) || pkey == PKEY_FULL)
		return bad_value(reader, "a P_Key", word, "0x0001 to 0x7fff, or 0x8001 to 0xffff");
	reader->current->pkey = pkey & PKEY_DEFAULT;
	return true;
}

static bool begin_definition(struct reader *reader, const char *name, const char *pkey)
{
	bool name_is_pkey = !pkey && g_ascii_isdigit(*name) && !name[strspn(name, "0123456789")];

	name_is_pkey |= !pkey && g_ascii_strncasecmp(name, "0x", 2) == 0;
	if (reader->definitions->len == DEFINITIONS_MAX)
		return FAIL(reader, "more than %d definitions", DEFINITIONS_MAX);
	if (!pkey && strcasestr(name, " 0x"))
		return FAIL(reader, "'%s' lacks the '=' between name and P_Key", SHOWN(name));

	struct definition definition = {
		.name = text_printable(name_is_pkey ? "" : name, 128),
		.line = reader->lines->number,
		.members = g_array_new(FALSE, FALSE, sizeof(struct written_member)),
		.groups = g_array_new(FALSE, FALSE, sizeof(struct written_group)),
	};

	g_array_append_val(reader->definitions, definition);
	reader->current = &g_array_index(reader->definitions, struct definition,
					 reader->definitions->len - 1);
	reader->default_membership = MEMBER_LIMITED;
	reader->in_members = reader->in_group = false;
	return !(pkey || name_is_pkey) || read_pkey(reader, pkey ? pkey : name);
}

static bool read_definition_flag(struct reader *reader, const char *name, const char *value)
{
	struct definition *definition = reader->current;
	const struct flag_row *row = find_flag(name);

	if (!reader->after_comma)
		return FAIL(reader, "expected ':' after the partition that begins on line %u",
			    definition->line);
	if (row)
		return read_group_flag(reader, row, value, &definition->flags);
	if (words_equal(name, "defmember"))
		return read_membership(reader, value, &reader->default_membership);
	if (!value && words_equal(name, "ipoib"))
		definition->ipoib = true;
	else if (!value && words_equal(name, "indx0"))
		definition->index0 = true;
	else
		return FAIL(reader, "unknown flag '%s%s'; allowed: ipoib, indx0, defmember, %s",
			    SHOWN(name), value ? "=" : "", GROUP_FLAGS);
	return true;
}

static bool read_group(struct reader *reader, const char *gid)
{
	struct written_group group = { .flags = reader->current->flags,
				       .line = reader->lines->number };

	if (!gid || inet_pton(AF_INET6, gid, group.mgid) != 1 || group.mgid[0] != 0xff)
		return bad_value(reader, "mgid", gid, "a multicast GID, such as ff12:401b::1");
	group.flags.scopes = 0; /* its own replace the definition's, rather than add to them */
	g_array_append_val(reader->current->groups, group);
	reader->in_group = true;
	return true;
}

static uint8_t ports_of_keyword(const char *word)
{
	static const struct {
		const char *name;
		uint8_t ports;
	} keywords[] = {
		{ "ALL",
		  1 << NODE_ADAPTER | 1 << NODE_SWITCH | 1 << NODE_ROUTER | 1 << NODE_GUEST },
		{ "ALL_CAS", 1 << NODE_ADAPTER },
		{ "ALL_SWITCHES", 1 << NODE_SWITCH },
		{ "ALL_ROUTERS", 1 << NODE_ROUTER },
		{ "ALL_VCAS", 1 << NODE_GUEST },
		{ "SELF", PORTS_SELF },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(keywords); i++)
		if (words_equal(word, keywords[i].name))
			return keywords[i].ports;
	return 0;
}

static bool bad_member(struct reader *reader, const char *name)
{
	return bad_value(
		reader, "a member", name,
		"a port GUID (0x and up to 16 hexadecimal digits), FIRST-LAST, ALL, ALL_CAS, "
		"ALL_VCAS, ALL_SWITCHES, ALL_ROUTERS, SELF, NONE or mgid=, with commas between");
}

/* FIRST-LAST stands for each GUID from the one to the other. */
static bool add_range(struct reader *reader, const char *range, struct written_member member)
{
	g_auto(GStrv) ends = g_strsplit(range, "-", 2);
	uint64_t first, last;

	if (!words_to_number(g_strstrip(ends[0]), 1, UINT64_MAX, &first) ||
	    !words_to_number(g_strstrip(ends[1]), 1, UINT64_MAX, &last))
		return bad_member(reader, range);
	if (last < first)
		return FAIL(reader, "the range '%s' ends before it begins", SHOWN(range));
	if (last - first >= RANGED_GUIDS_MAX - reader->ranged_guids)
		return FAIL(reader, "the ranges of a file may hold %d GUIDs in all",
			    RANGED_GUIDS_MAX);
	reader->ranged_guids += last - first + 1;
	for (uint64_t offset = 0; offset <= last - first; offset++) {
		member.guid = first + offset;
		g_array_append_val(reader->current->members, member);
	}
	return true;
}

static bool read_member(struct reader *reader, const char *name, const char *value)
{
	struct written_member member = { .membership = reader->default_membership };
	const struct flag_row *row = reader->in_group ? find_flag(name) : NULL;
	GArray *groups = reader->current->groups;

	if (row)
		return read_group_flag(
			reader, row, value,
			&g_array_index(groups, struct written_group, groups->len - 1).flags);
	if (words_equal(name, "mgid"))
		return read_group(reader, value);
	reader->in_group = false;
	if (value && *value && !read_membership(reader, value, &member.membership))
		return false;
	if (words_equal(name, "NONE"))
		return true;
	if (strchr(name, '-'))
		return add_range(reader, name, member);
	if (!words_to_number(name, 1, UINT64_MAX, &member.guid) &&
	    !(member.ports = ports_of_keyword(name)))
		return bad_member(reader, name);
	g_array_append_val(reader->current->members, member);
	return true;
}

static bool is_group(const char *item)
{
	return g_ascii_strncasecmp(item + strspn(item, " \t"), "mgid", 4) == 0;
}

/* Whether a list's line holds the colon of a definition, and not only those of an MGID. */
static bool starts_definition(const char *line)
{
	for (;; line++) {
		line += strcspn(line, is_group(line) ? ",;" : ",;:");
		if (*line != ',')
			return *line == ':';
	}
}

static bool missing_semicolon(struct reader *reader)
{
	return error_at(reader->error, reader->lines->file, reader->last_line,
			"missing ';' at the end of the partition that begins on line %u",
			reader->current->line);
}

/* One NAME or NAME=VALUE, which may be empty, and the delimiter after it. */
static bool read_item(struct reader *reader, char *item, char delimiter)
{
	char *value = strchr(item, '=');

	if (value) {
		*value++ = '\0';
		g_strstrip(value);
	}
	g_strstrip(item);

	bool empty = !*item && !value;

	if (!reader->current) {
		if (empty && (!delimiter || delimiter == ';'))
			return true;
		if (!begin_definition(reader, item, value))
			return false;
	} else if (!empty && !(reader->in_members ? read_member(reader, item, value)
						  : read_definition_flag(reader, item, value))) {
		return false;
	}
	if (!empty || delimiter) {
		reader->after_comma = delimiter == ',';
		reader->last_line = reader->lines->number;
	}
	if (delimiter == ':' && reader->in_members)
		return missing_semicolon(reader);
	if (delimiter == ';' && !reader->in_members)
		return FAIL(reader, "expected ':' and the members before ';', in the form "
				    "NAME=PKEY : MEMBER, MEMBER ;");
	reader->in_members |= delimiter == ':';
	if (delimiter == ';')
		reader->current = NULL;
	return true;
}

static bool read_line(struct reader *reader, char *rest)
{
	if (reader->current && reader->in_members && starts_definition(rest))
		return missing_semicolon(reader);
	for (char delimiter = ','; delimiter;) {
		bool group = reader->current && reader->in_members && is_group(rest);
		char *item = rest, *end = rest + strcspn(rest, group ? ",;" : ",;:");

		delimiter = *end;
		*end = '\0';
		rest = end + 1;
		if (!read_item(reader, item, delimiter))
			return false;
	}
	return true;
}

static void clear_definition(void *data)
{
	struct definition *definition = data;

	g_free(definition->name);
	g_array_unref(definition->members);
	g_array_unref(definition->groups);
}

/* A file that was cut short in the middle of a line may have lost "=limited", or part of a GUID. */
static bool ends_whole(const struct reader *reader, const char *text)
{
	size_t length = strlen(text);

	while (length && strchr(" \t", text[length - 1]))
		length--;
	return reader->in_members && !reader->after_comma &&
	       (reader->last_line < reader->lines->number || strchr("\r\n", text[length - 1]));
}

GArray *partitions_read_definitions(const char *file, const char *text, GPtrArray *notices,
				    GError **error)
{
	AUTO_LINES lines;
	g_autoptr(GArray) definitions = g_array_new(FALSE, FALSE, sizeof(struct definition));
	struct reader reader = { .lines = &lines, .error = error, .definitions = definitions };

	g_array_set_clear_func(definitions, clear_definition);
	lines_init(&lines, file, text);
	for (char *line; (line = lines_next(&lines));)
		if (!read_line(&reader, words_uncomment(line)))
			return NULL;
	if (!reader.current)
		return g_steal_pointer(&definitions);
	if (ends_whole(&reader, text)) {
		notices_add(notices,
			    "%s:%u: the last partition lacks its ';', and is applied as it stands",
			    file, reader.last_line);
		return g_steal_pointer(&definitions);
	}
	if (reader.in_members)
		error_at(error, file, reader.last_line,
			 "missing ';' at the end of the file; was it cut short?");
	else
		error_at(error, file, reader.last_line, "expected ':', the members and ';'");
	return NULL;
}
