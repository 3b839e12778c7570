#include "commands/partition_arguments.h"

#include "base/guid_map.h"
#include "base/hostlist.h"
#include "config/words.h"
#include "fabric/names.h"
#include "sm/sm.h"
#include "wire/sa_values.h"

#define usage(error, ...) error_set_code(error, ERROR_USAGE, __VA_ARGS__)

bool partition_read_key(const json_t *arguments, uint16_t *pkey, GError **error)
{
	const char *word = argument_text(arguments, "key");
	uint64_t number;

	if (!words_to_number(word, 1, UINT16_MAX, &number) || !(number & PKEY_DEFAULT))
		return usage(error, "'%s' is no P_Key; write one such as 0x0101", SHOWN(word));
	*pkey = number & PKEY_DEFAULT;
	return true;
}

static bool read_rate(const char *word, uint8_t *code)
{
	char *end;
	double mbps = g_ascii_strtod(word, &end) * 1000;

	if (*end || !(mbps > 0 && mbps <= UINT32_MAX))
		return false;
	*code = sa_rate_code((uint32_t)mbps, UINT16_MAX);
	return *code && sa_rate_mbps(*code) == mbps;
}

static bool read_options(const json_t *arguments, struct tenant_change *change, GError **error)
{
	const char *name = argument_text(arguments, "name"), *mtu = argument_text(arguments, "mtu");
	const char *rate = argument_text(arguments, "rate"), *sl = argument_text(arguments, "sl");
	struct tenant_options *options = &change->options;
	bool no_ipoib = argument_flag(arguments, "no-ipoib");
	uint64_t level = 0, bytes;

	options->ipoib = argument_flag(arguments, "ipoib");
	if (options->ipoib && no_ipoib)
		return usage(error, "--ipoib and --no-ipoib contradict each other");
	if (name && g_strlcpy(options->name, name, sizeof(options->name)) > TENANT_NAME_MAX)
		return usage(error, "a name may have %d characters", TENANT_NAME_MAX);
	if (mtu && !(words_to_number(mtu, 256, 4096, &bytes) && words_to_mtu(mtu, &options->mtu)))
		return usage(error, "the MTU must be 256, 512, 1024, 2048 or 4096 bytes");
	if (rate && !read_rate(rate, &options->rate))
		return usage(error,
			     "the rate must be that of some link in Gb/s, such as 2.5, 10 or 200");
	if (!argument_number(arguments, "sl", SL_COUNT - 1, &level, error))
		return false;
	options->sl = level;
	change->given = (name ? TENANT_NAME : 0) | (options->ipoib || no_ipoib ? TENANT_IPOIB : 0) |
			(mtu ? TENANT_MTU : 0) | (rate ? TENANT_RATE : 0) | (sl ? TENANT_SL : 0);
	return true;
}

/* What the words name, in their order. A member whose GUID is 0 stands for the next name. */
struct mentions {
	GArray *members;
	GPtrArray *names;
};

static bool cut_suffix(char *word, const char *suffix)
{
	bool has = g_str_has_suffix(word, suffix);

	if (has)
		word[strlen(word) - strlen(suffix)] = '\0';
	return has;
}

/*
 * Leaves *guid 0 for a name. Whatever looks like a number is never looked up, since a host can call
 * itself anything, and the lookup would turn a guest's GUID into its host's.
 */
static bool read_guid(const char *item, uint64_t *guid, GError **error)
{
	enum { GUID_DIGITS = 16 };
	g_autofree char *stem = g_strstrip(g_strndup(item, strcspn(item, ":")));
	size_t length = strlen(stem);

	if (g_ascii_strncasecmp(stem, "0x", 2) == 0 ||
	    (length == GUID_DIGITS && strspn(stem, "0123456789abcdefABCDEF") == length))
		return (words_to_hex(item, guid) && *guid) ||
		       usage(error, "'%s' is no port GUID", SHOWN(item));
	return strspn(stem, G_CSET_DIGITS) < length ||
	       usage(error, "'%s': a LID or a number names no member; give a port GUID or a name",
		     SHOWN(item));
}

static bool read_word(const json_t *arguments, const char *given, struct mentions *mentions,
		      GError **error)
{
	g_autofree char *word = g_strstrip(g_strdup(given));
	bool limited = cut_suffix(word, "=limited") ||
		       (!cut_suffix(word, "=full") && argument_flag(arguments, "limited"));
	g_autoptr(GPtrArray) items = hostlist_expand(word, error);

	for (unsigned i = 0; items && i < items->len; i++) {
		struct tenant_member member = { .limited = limited,
						.index0 = argument_flag(arguments, "index0") };

		if (mentions->members->len == TENANT_MEMBERS_MAX)
			return usage(error, "one call may name %d members", TENANT_MEMBERS_MAX);
		if (!read_guid(items->pdata[i], &member.guid, error))
			return false;
		if (!member.guid)
			g_ptr_array_add(mentions->names, g_strdup(items->pdata[i]));
		g_array_append_val(mentions->members, member);
	}
	return items;
}

/* The members so far. The last mention of a port decides. */
struct roll {
	GArray *members;
	GHashTable *index_of_guid;
};

static void enrol(struct roll *roll, struct tenant_member member)
{
	uint32_t index = guid_map_get(roll->index_of_guid, member.guid);

	if (index != NO_INDEX) {
		g_array_index(roll->members, struct tenant_member, index) = member;
		return;
	}
	guid_map_set(roll->index_of_guid, member.guid, roll->members->len);
	g_array_append_val(roll->members, member);
}

static bool enrol_targets(struct roll *roll, const struct fabric *fabric, const char *name,
			  const GArray *targets, struct tenant_member member, GError **error)
{
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	bool any = false;

	for (unsigned i = 0; i < targets->len; i++)
		names_list_ports(fabric, &g_array_index(targets, struct target, i), ports);
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if (fabric_on_switch(fabric, port))
			return usage(error,
				     "'%s' is a switch; to add it all the same, give its GUID",
				     SHOWN(name));
		member.guid = fabric_endpoint_at(fabric, port)->guid;
		if (member.guid)
			enrol(roll, member);
		any |= member.guid != 0;
	}
	return any || error_set_code(error, ERROR_NOT_FOUND,
				     "the port '%s' has not been seen; give its GUID", SHOWN(name));
}

/* All names share one lookup, since each costs an index of the whole fabric. */
static bool resolve(const struct fabric *fabric, const struct mentions *mentions, GArray *members,
		    GError **error)
{
	const GPtrArray *names = mentions->names;
	g_autoptr(GHashTable) index_of_guid = guid_map_new();
	struct roll roll = { members, index_of_guid };
	unsigned failed;
	g_autoptr(GPtrArray) targets =
		names->len ? names_find_each(fabric, names, NAMING_STRICT, &failed, error)
			   : g_ptr_array_new();

	if (!targets)
		return false;
	for (unsigned i = 0, name = 0; i < mentions->members->len; i++) {
		struct tenant_member member =
			g_array_index(mentions->members, struct tenant_member, i);

		if (member.guid)
			enrol(&roll, member);
		else if (enrol_targets(&roll, fabric, names->pdata[name], targets->pdata[name],
				       member, error))
			name++;
		else
			return false;
	}
	return true;
}

bool partition_read_change(const struct call *call, struct tenant_change *change, GArray *members,
			   bool *by_name, GError **error)
{
	const char *action = argument_text(call->arguments, "action");
	g_autofree const char **words = argument_words(call->arguments, "members");
	g_autoptr(GArray) mentioned = g_array_new(FALSE, FALSE, sizeof(struct tenant_member));
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct mentions mentions = { mentioned, names };

	if (strcmp(action, "add") == 0)
		change->action = TENANT_ADD;
	else if (strcmp(action, "set") == 0)
		change->action = TENANT_REPLACE;
	else if (strcmp(action, "remove") == 0)
		change->action = words ? TENANT_REMOVE : TENANT_DELETE;
	else
		return usage(error, "'%s' is not add, set or remove; 'weft tenants' lists them",
			     SHOWN(action));
	if (!partition_read_key(call->arguments, &change->pkey, error) ||
	    !read_options(call->arguments, change, error))
		return false;
	if (change->given && strcmp(action, "remove") == 0)
		return usage(error, "remove takes only a P_Key and members");
	for (const char **word = words; word && *word; word++)
		if (!read_word(call->arguments, *word, &mentions, error))
			return false;
	if (!resolve(sm_fabric(call->host->sm), &mentions, members, error))
		return false;
	*by_name = names->len;
	change->members = (const void *)members->data;
	change->member_count = members->len;
	return true;
}
