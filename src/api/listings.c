#include "api/listings.h"

#include <microhttpd.h>

#include "wire/attributes.h"

/* The release of UFM whose routes these are. */
#define UFM_RELEASE "6.14.5-2"

/* A client that missed a member in an old list could give its host to another tenant. */
enum source { ANY_MANAGER, MASTER_ONLY };

/* Asks `tenants`, and rewords its result. Takes over the arguments. */
static struct reply reword(const struct exchange *exchange, enum source source, json_t *arguments,
			   json_t *(*describe)(const struct exchange *exchange,
					       const json_t *result))
{
	g_autoptr(GError) error = NULL;
	json_auto_t *result = exchange->ask(exchange, "tenants", arguments, &error);

	json_decref(arguments);
	if (!result)
		return reply_error(error);
	if (source == MASTER_ONLY && !member_flag(result, "authoritative"))
		return reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, ERROR_NOT_READY,
				     "this manager is not the master, is still starting, or lacks "
				     "a former master's tenants; see `weft status`");
	return (struct reply){ MHD_HTTP_OK, describe(exchange, result) };
}

static json_t *only_default(void)
{
	return json_pack("{ss}", "key", "0x7fff");
}

/* Clients compare GUIDs as strings: lower case, with no 0x. */
static const char *bare_guid(const json_t *object, const char *name)
{
	const char *text = member_text(object, name);

	return text + (g_str_has_prefix(text, "0x") ? 2 : 0);
}

static json_t *describe_version(G_GNUC_UNUSED const struct exchange *exchange,
				G_GNUC_UNUSED const json_t *result)
{
	return json_pack("{ss ss}", "ufm_release_version", UFM_RELEASE, "weft_version",
			 WEFT_VERSION);
}

/* Clients use it as their test of health, so it asks the daemon. */
struct reply api_get_version(const struct exchange *exchange)
{
	return reword(exchange, ANY_MANAGER, only_default(), describe_version);
}

/* The daemon says only what kind of key it has, so there is no real one to give away. */
static const char *stand_in(const json_t *keys, const char *name)
{
	const char *kind = member_text(keys, name);

	if (strcmp(kind, "none") == 0)
		return "0x0000000000000000";
	return strcmp(kind, "default") == 0 ? "0x0000000000000001" : "0xffffffffffffffff";
}

static json_t *describe_sm_config(G_GNUC_UNUSED const struct exchange *exchange,
				  const json_t *result)
{
	const json_t *keys = json_object_get(result, "keys");

	return json_pack("{ss ss ss ss sb}", "subnet_prefix", member_text(result, "subnet_prefix"),
			 "m_key", stand_in(keys, "m_key"), "sm_key", stand_in(keys, "sm_key"),
			 "sa_key", stand_in(keys, "sa_key"), "m_key_per_port",
			 member_flag(result, "m_key_per_port"));
}

struct reply api_get_sm_config(const struct exchange *exchange)
{
	return reword(exchange, ANY_MANAGER, only_default(), describe_sm_config);
}

/* NULL if there are none. They are no entries of their own, which clients would take for hosts. */
static json_t *describe_guests(const json_t *guests)
{
	json_t *list = json_array_size(guests) ? json_array() : NULL;

	FOR_ITEMS(guest, guests) {
		bool active = strcmp(member_text(guest, "state"), "active") == 0;

		json_array_append_new(list,
				      json_pack("{ss ss sI}", "guid", bare_guid(guest, "guid"),
						"logical_state", active ? "Active" : "Initialize",
						"lid", (json_int_t)member_integer(guest, "lid")));
	}
	return list;
}

static json_t *describe_port(const json_t *port)
{
	const char *state = member_text(port, "state"), *guid = bare_guid(port, "guid");
	bool active = strcmp(state, "active") == 0, down = strcmp(state, "down") == 0;
	int number = (int)member_integer(port, "number");
	const char *unready = down ? "Down" : "Initialize";

	return json_pack("{ss so ss so ss ss ss sI so*}", "guid", guid, "name",
			 json_sprintf("%s_%d", guid, number), "systemID",
			 bare_guid(port, "system_guid"), "dname",
			 json_sprintf("%s/%d", member_text(port, "node"), number), "system_name",
			 member_text(port, "machine"), "physical_state",
			 down ? "Polling" : "Link Up", "logical_state", active ? "Active" : unready,
			 "lid", (json_int_t)member_integer(port, "lid"), "guests",
			 describe_guests(json_object_get(port, "guests")));
}

static json_t *describe_ports(G_GNUC_UNUSED const struct exchange *exchange, const json_t *result)
{
	json_t *ports = json_array();

	FOR_ITEMS(port, json_object_get(result, "ports"))
		json_array_append_new(ports, describe_port(port));
	return ports;
}

struct reply api_get_ports(const struct exchange *exchange)
{
	return reword(exchange, MASTER_ONLY, json_pack("{ss sb}", "key", "0x7fff", "ports", true),
		      describe_ports);
}

static json_t *describe_members(const json_t *partition)
{
	json_t *members = json_array();

	FOR_ITEMS(member, json_object_get(partition, "members"))
		json_array_append_new(members,
				      json_pack("{ss sb ss}", "guid", bare_guid(member, "guid"),
						"index0", member_flag(member, "index0"),
						"membership", member_text(member, "membership")));
	return members;
}

static json_t *describe_qos(const json_t *partition)
{
	int64_t mbps = member_integer(partition, "rate_mbps");

	return json_pack("{sI sI so}", "mtu_limit",
			 (json_int_t)member_integer(partition, "mtu") / 1024, "service_level",
			 (json_int_t)member_integer(partition, "sl"), "rate_limit",
			 mbps % 1000 ? json_real((double)mbps / 1000) : json_integer(mbps / 1000));
}

static unsigned pkey_of(const json_t *partition)
{
	return g_ascii_strtoull(member_text(partition, "pkey"), NULL, 16);
}

static json_t *describe_partition(const struct exchange *exchange, const json_t *result,
				  const json_t *partition)
{
	return json_pack("{ss sb so* so* ss*}", "partition", member_text(partition, "name"),
			 "ip_over_ib", member_flag(partition, "ipoib"), "guids",
			 exchange->wants_guids ? describe_members(partition) : NULL, "qos_conf",
			 exchange->wants_qos ? describe_qos(partition) : NULL, "membership",
			 pkey_of(partition) == PKEY_DEFAULT
				 ? member_text(result, "default_membership")
				 : NULL);
}

static json_t *describe_all(const struct exchange *exchange, const json_t *result)
{
	json_t *all = json_object();

	FOR_ITEMS(partition, json_object_get(result, "partitions")) {
		char key[sizeof("0xffffffff")];

		g_snprintf(key, sizeof(key), "0x%x", pkey_of(partition));
		json_object_set_new(all, key, describe_partition(exchange, result, partition));
	}
	return all;
}

struct reply api_get_partitions(const struct exchange *exchange)
{
	return reword(exchange, MASTER_ONLY, json_pack("{sb}", "members", exchange->wants_guids),
		      describe_all);
}

static json_t *describe_one(const struct exchange *exchange, const json_t *result)
{
	const json_t *partition = json_array_get(json_object_get(result, "partitions"), 0);

	return partition ? describe_partition(exchange, result, partition) : json_object();
}

struct reply api_get_partition(const struct exchange *exchange)
{
	g_autoptr(GError) error = NULL;
	uint16_t pkey;

	if (!exchange_read_pkey(exchange->key, &pkey, &error))
		return reply_error(error);
	return reword(
		exchange, MASTER_ONLY,
		json_pack("{so sb}", "key", describe_pkey(pkey), "members", exchange->wants_guids),
		describe_one);
}
