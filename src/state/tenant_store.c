/*
 * The document has three kinds of entry:
 *
 *	0x0101                      ipoib=1 mtu=4 rate=3 sl=0 name=blue
 *	0x0101-cleared
 *	0x0101/0x0002c90300aa0001   full index0
 *
 * A member that is older than its tenant's "cleared" counts for nothing. So deleting a tenant, or
 * replacing its members, also ends those that only an absent manager knows of.
 */
#include "state/tenant_store.h"

#include "config/words.h"
#include "state/document_file.h"
#include "wire/link.h"

#define TENANT_KEY "0x%04x"
#define CLEARED "-cleared"

struct reader {
	struct tenants *tenants;
	uint16_t cleared_pkey;
	uint64_t cleared_us;
	unsigned unreadable;
};

static bool take_option(char **rest, const char *name, uint64_t min, uint64_t max, uint8_t *value)
{
	const char *word = words_take(rest);
	uint64_t number;

	if (!g_str_has_prefix(word, name) ||
	    !words_to_number(word + strlen(name), min, max, &number))
		return false;
	*value = number;
	return true;
}

static bool name_is_valid(const char *name)
{
	size_t length = strlen(name);

	return length && length <= TENANT_NAME_MAX &&
	       strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.") == length;
}

static bool read_options(struct tenants *tenants, uint16_t pkey, char *rest)
{
	enum { RATE_MIN = 2, RATE_MAX = 24 };
	struct tenant_options options = { 0 };
	uint8_t ipoib;

	if (!take_option(&rest, "ipoib=", 0, 1, &ipoib) ||
	    !take_option(&rest, "mtu=", MTU_256, MTU_4096, &options.mtu) ||
	    !take_option(&rest, "rate=", RATE_MIN, RATE_MAX, &options.rate) ||
	    !take_option(&rest, "sl=", 0, SL_COUNT - 1, &options.sl) ||
	    !g_str_has_prefix(rest, "name=") || !name_is_valid(rest + strlen("name=")))
		return false;
	options.ipoib = ipoib;
	g_strlcpy(options.name, rest + strlen("name="), sizeof(options.name));
	tenants_define(tenants, pkey, &options);
	return true;
}

static bool read_member(struct reader *reader, struct tenant_member member, const char *guid,
			char *rest)
{
	const char *membership = words_take(&rest);

	member.limited = strcmp(membership, "limited") == 0;
	member.index0 = strcmp(rest, "index0") == 0;
	if (!words_to_number(guid, 1, UINT64_MAX, &member.guid) ||
	    (!member.limited && strcmp(membership, "full") != 0) || (!member.index0 && *rest))
		return false;
	if (member.pkey == reader->cleared_pkey && member.time_us <= reader->cleared_us)
		return true;

	/* One manager may have deleted the tenant before another, unaware, added this member. */
	if (!tenants_find(reader->tenants, member.pkey)) {
		struct tenant_options options = tenant_default_options(member.pkey);

		tenants_define(reader->tenants, member.pkey, &options);
	}
	tenants_put_member(reader->tenants, &member);
	return true;
}

/* The three kinds of entry come in the order shown above. */
static void read_entry(void *context, const char *key, const char *value, uint64_t time_us)
{
	struct reader *reader = context;
	g_autofree char *tenant = g_strndup(key, strlen("0x0000"));
	g_autofree char *text = g_strdup(value);
	const char *rest = key + strlen(tenant);
	uint64_t pkey = 0;
	bool read = words_to_number(tenant, 1, PKEY_DEFAULT - 1, &pkey);

	if (read && strcmp(rest, CLEARED) == 0) {
		tenants_retire(reader->tenants, pkey);
		reader->cleared_pkey = pkey;
		reader->cleared_us = time_us;
	} else if (read && *rest == '/') {
		read = read_member(reader,
				   (struct tenant_member){ .pkey = pkey, .time_us = time_us },
				   rest + 1, text);
	} else {
		read = read && !*rest && read_options(reader->tenants, pkey, text);
	}
	reader->unreadable += !read;
}

struct tenants *tenant_store_read(const struct documents *documents, unsigned *unreadable)
{
	struct reader reader = { tenants_new() };

	documents_visit(documents, TENANTS_DOCUMENT, read_entry, &reader);
	*unreadable = reader.unreadable;
	return reader.tenants;
}

static char *place_in_file(const struct policy *policy, const struct partition *partition)
{
	return g_strdup_printf("partition '%s' (0x%04x) at %s:%u", SHOWN(partition->name),
			       partition->pkey, policy->source.paths[POLICY_PARTITIONS],
			       partition->line);
}

static bool check_name(const struct policy *policy, const char *name, GError **error)
{
	const GArray *list = policy->partitions->list;

	if (!name_is_valid(name))
		return error_set(error,
				 "'%s' is not valid for a name; allowed: up to %d letters, digits, "
				 "'_', '-' and '.'",
				 SHOWN(name), TENANT_NAME_MAX);
	for (unsigned i = 0; i < list->len; i++) {
		const struct partition *partition = &g_array_index(list, struct partition, i);

		if (strcmp(partition->name, name) == 0) {
			g_autofree char *place = place_in_file(policy, partition);

			return error_set(error,
					 "a tenant in " DOCUMENT_FILE " cannot have the name of %s",
					 place);
		}
	}
	return true;
}

bool tenant_store_check(const struct tenants *tenants, const struct policy *policy,
			const struct tenant_change *change, GError **error)
{
	const struct partition *in_file = partitions_find_in_file(policy->partitions, change->pkey);
	bool exists = tenants_find(tenants, change->pkey);
	bool grows = change->action == TENANT_ADD || change->action == TENANT_REPLACE;
	unsigned members = tenants_member_count(tenants);

	if (!change->pkey || change->pkey >= PKEY_DEFAULT)
		return error_set(error, "the default partition can be changed only in %s",
				 policy->source.paths[POLICY_PARTITIONS]);

	/* Deleting the tenant is the way out of a conflict that arose while Weft was off. */
	if (in_file && !(exists && change->action == TENANT_DELETE)) {
		g_autofree char *place = place_in_file(policy, in_file);

		return error_set(error,
				 "0x%04x cannot be a tenant in " DOCUMENT_FILE ", since it is %s; "
				 "edit that file and reload, or choose another key",
				 change->pkey, place);
	}
	if (!grows)
		return true;
	if (!exists && tenants_count(tenants) >= TENANTS_MAX)
		return error_set(error, "there are %d tenants, which is the limit", TENANTS_MAX);
	for (unsigned i = 0; i < change->member_count; i++)
		if (!tenants_find_member(tenants, change->pkey, change->members[i].guid) &&
		    ++members > TENANT_MEMBERS_MAX)
			return error_set(error, "the tenants may have %d members in all",
					 TENANT_MEMBERS_MAX);
	if (change->given & TENANT_NAME)
		return check_name(policy, change->options.name, error);
	return exists || check_name(policy, tenant_default_options(change->pkey).name, error);
}

bool tenant_store_check_policy(const struct tenants *tenants, const struct policy *policy,
			       GError **error)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *list = policy->partitions->list;

	for (const struct tenant *tenant = tenants_next(tenants, 0); tenant;
	     tenant = tenants_next(tenants, tenant->pkey))
		g_hash_table_insert(by_name, (void *)tenant->options.name, (void *)tenant);
	for (unsigned i = 0; i < list->len; i++) {
		const struct partition *partition = &g_array_index(list, struct partition, i);
		const struct tenant *same_key = tenants_find(tenants, partition->pkey);
		const struct tenant *tenant =
			same_key ? same_key : g_hash_table_lookup(by_name, partition->name);

		if (tenant) {
			g_autofree char *place = place_in_file(policy, partition);

			return error_set(
				error,
				"%s has the %s of the tenant '%s' (0x%04x) in " DOCUMENT_FILE
				"; change the file, or run `weft partition remove 0x%04x`",
				place, same_key ? "key" : "name", tenant->options.name,
				tenant->pkey, tenant->pkey);
		}
	}
	return true;
}

/* A change under way. */
struct writer {
	struct tenants *tenants;
	struct documents *documents;
	uint16_t pkey;
	struct tenant_effect *effect;
};

/* NULL removes the entry. A dry run's time is later than any other. */
static uint64_t write_entry(const struct writer *writer, const char *suffix, const char *value)
{
	char key[DOCUMENT_KEY_MAX];

	g_snprintf(key, sizeof(key), TENANT_KEY "%s", writer->pkey, suffix);
	if (writer->documents && value)
		return documents_put(writer->documents, TENANTS_DOCUMENT, key, value);
	if (writer->documents)
		documents_remove(writer->documents, TENANTS_DOCUMENT, key);
	return NEVER;
}

static uint64_t write_member(const struct writer *writer, uint64_t guid, const char *value)
{
	char suffix[sizeof("/0x0123456789abcdef")];

	g_snprintf(suffix, sizeof(suffix), "/" GUID_FORMAT, guid);
	return write_entry(writer, suffix, value);
}

static char *format_options(const struct tenant_options *options)
{
	return g_strdup_printf("ipoib=%d mtu=%u rate=%u sl=%u name=%s", options->ipoib,
			       options->mtu, options->rate, options->sl, options->name);
}

static void set_options(const struct writer *writer, const struct tenant_change *change)
{
	const struct tenant *tenant = tenants_find(writer->tenants, writer->pkey);
	struct tenant_options options =
		tenant ? tenant->options : tenant_default_options(writer->pkey);
	g_autofree char *before = format_options(&options);

	if (change->given & TENANT_NAME)
		memcpy(options.name, change->options.name, sizeof(options.name));
	options.ipoib = change->given & TENANT_IPOIB ? change->options.ipoib : options.ipoib;
	options.mtu = change->given & TENANT_MTU ? change->options.mtu : options.mtu;
	options.rate = change->given & TENANT_RATE ? change->options.rate : options.rate;
	options.sl = change->given & TENANT_SL ? change->options.sl : options.sl;

	g_autofree char *after = format_options(&options);

	writer->effect->created = !tenant;
	writer->effect->options_changed = tenant && strcmp(before, after) != 0;
	if (!writer->effect->created && !writer->effect->options_changed)
		return;
	write_entry(writer, "", after);
	tenants_define(writer->tenants, writer->pkey, &options);
}

/* It is written even if it is there, to be newer than a removal that we have not heard of. */
static void put_member(const struct writer *writer, struct tenant_member member)
{
	static const char *const values[2][2] = { { "full", "full index0" },
						  { "limited", "limited index0" } };
	const struct tenant_member *before =
		tenants_find_member(writer->tenants, writer->pkey, member.guid);

	if (!before)
		g_array_append_val(writer->effect->added, member.guid);
	else if (before->limited != member.limited || before->index0 != member.index0)
		g_array_append_val(writer->effect->changed, member.guid);
	member.pkey = writer->pkey;
	member.time_us = write_member(writer, member.guid, values[member.limited][member.index0]);
	tenants_put_member(writer->tenants, &member);
}

static void drop_member(const struct writer *writer, uint64_t guid)
{
	if (tenants_find_member(writer->tenants, writer->pkey, guid))
		g_array_append_val(writer->effect->removed, guid);
	write_member(writer, guid, NULL);
	tenants_drop_member(writer->tenants, writer->pkey, guid);
}

static void drop_others(const struct writer *writer, const struct tenant_change *change)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	const struct tenant_member *member;

	for (unsigned i = 0; change->action == TENANT_REPLACE && i < change->member_count; i++)
		g_hash_table_add(kept, GSIZE_TO_POINTER(change->members[i].guid));
	write_entry(writer, CLEARED, "");
	tenants_retire(writer->tenants, writer->pkey);
	for (uint64_t guid = 0;
	     (member = tenants_next_member(writer->tenants, writer->pkey, guid));) {
		guid = member->guid;
		if (!g_hash_table_contains(kept, GSIZE_TO_POINTER(guid)))
			drop_member(writer, guid);
	}
}

void tenant_store_apply(struct tenants *tenants, struct documents *documents,
			const struct tenant_change *change, struct tenant_effect *effect)
{
	struct writer writer = { tenants, documents, change->pkey, effect };

	*effect = (struct tenant_effect){ .added = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
					  .changed = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
					  .removed = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	if (change->action == TENANT_REPLACE || change->action == TENANT_DELETE)
		drop_others(&writer, change);
	if (change->action == TENANT_DELETE) {
		effect->deleted = tenants_find(tenants, change->pkey);
		write_entry(&writer, "", NULL);
		tenants_define(tenants, change->pkey, NULL);
		return;
	}
	if (change->action != TENANT_REMOVE)
		set_options(&writer, change);
	for (unsigned i = 0; i < change->member_count; i++) {
		if (change->action == TENANT_REMOVE)
			drop_member(&writer, change->members[i].guid);
		else
			put_member(&writer, change->members[i]);
	}
}

void tenant_effect_clear(struct tenant_effect *effect)
{
	g_clear_pointer(&effect->added, g_array_unref);
	g_clear_pointer(&effect->changed, g_array_unref);
	g_clear_pointer(&effect->removed, g_array_unref);
}
