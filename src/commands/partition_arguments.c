#include "commands/partition_arguments.h"

#include "base/guid_map.h"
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
	uint64_t level = 0;

	options->ipoib = argument_flag(arguments, "ipoib");
	if (options->ipoib && no_ipoib)
		return usage(error, "--ipoib and --no-ipoib contradict each other");
	if (name && g_strlcpy(options->name, name, sizeof(options->name)) > TENANT_NAME_MAX)
		return usage(error, "a name may have %d characters", TENANT_NAME_MAX);
	if (mtu && !words_to_mtu(mtu, &options->mtu))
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

static bool enrol_by_name(struct roll *roll, const struct fabric *fabric, const char *name,
			  struct tenant_member member, GError **error)
{
	g_autoptr(GArray) targets =
		names_find(fabric, (const char *[]){ name, NULL }, NAMING_STRICT, error);
	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; targets && i < targets->len; i++)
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
	}
	return targets;
}

static bool cut_suffix(char *word, const char *suffix)
{
	bool has = g_str_has_suffix(word, suffix);

	if (has)
		word[strlen(word) - strlen(suffix)] = '\0';
	return has;
}

/* A word that starts like a GUID is never looked up, since a host can call itself anything. */
static bool read_member(const struct call *call, struct roll *roll, const char *given,
			GError **error)
{
	g_autofree char *word = g_strdup(given);
	struct tenant_member member = { .limited = argument_flag(call->arguments, "limited"),
					.index0 = argument_flag(call->arguments, "index0") };

	if (cut_suffix(word, "=limited"))
		member.limited = true;
	else if (cut_suffix(word, "=full"))
		member.limited = false;
	if (g_ascii_strncasecmp(word, "0x", 2) != 0)
		return enrol_by_name(roll, sm_fabric(call->host->sm), word, member, error);
	if (!words_to_number(word, 1, UINT64_MAX, &member.guid))
		return usage(error, "'%s' is no port GUID", SHOWN(word));
	enrol(roll, member);
	return true;
}

bool partition_read_change(const struct call *call, struct tenant_change *change, GArray *members,
			   GError **error)
{
	const char *action = argument_text(call->arguments, "action");
	g_autofree const char **words = argument_words(call->arguments, "members");
	g_autoptr(GHashTable) index_of_guid = guid_map_new();
	struct roll roll = { members, index_of_guid };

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
		if (!read_member(call, &roll, *word, error))
			return false;
	change->members = (const void *)members->data;
	change->member_count = members->len;
	return true;
}
