#include "api/tenant_writes.h"

#include <microhttpd.h>

#include "config/words.h"
#include "wire/attributes.h"

/* The least patient client gives up after 10 s. */
#define PATIENCE_S "8"

/* Adds to the arguments of `partition` what a request's body says. */
typedef bool body_reader(const json_t *body, json_t *arguments, GError **error);

#define bad_request(error, ...) error_set_code(error, ERROR_USAGE, __VA_ARGS__)

/* NULL if it is absent or null. */
static const json_t *field(const json_t *body, const char *name)
{
	const json_t *value = json_object_get(body, name);

	return json_is_null(value) ? NULL : value;
}

/* Sets the flag `if_true` or `if_false`, which may be NULL. */
static bool read_flag(const json_t *body, const char *name, json_t *arguments, const char *if_true,
		      const char *if_false, GError **error)
{
	const json_t *value = field(body, name);
	const char *flag = json_is_true(value) ? if_true : if_false;

	if (value && !json_is_boolean(value))
		return bad_request(error, "%s must be true or false", name);
	if (value && flag)
		json_object_set_new(arguments, flag, json_true());
	return true;
}

static bool read_guid(const char *text, uint64_t *guid)
{
	enum { DIGITS = 16 };

	if (!text)
		return false;
	text += g_ascii_strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
	while (strlen(text) > DIGITS && strlen(text) <= DIGITS + 4 && *text == '0')
		text++;
	return strlen(text) == DIGITS && strspn(text, "0123456789abcdefABCDEF") == DIGITS &&
	       words_to_hex(text, guid) && *guid;
}

/* The end of a member's word; NULL if the value is no membership. */
static const char *suffix_of(const json_t *membership)
{
	const char *text = json_string_value(membership);

	if (!membership || (text && words_equal(text, "full")))
		return "";
	return text && words_equal(text, "limited") ? "=limited" : NULL;
}

static bool read_guids(const json_t *body, json_t *arguments, GError **error)
{
	const json_t *guids = field(body, "guids"), *each = field(body, "memberships");
	json_auto_t *members = json_array();

	if (!json_is_array(guids))
		return bad_request(error, "guids must be a list");
	if (each && (!json_is_array(each) || json_array_size(each) != json_array_size(guids)))
		return bad_request(error, "memberships must be a list with one for each GUID");
	for (size_t i = 0; i < json_array_size(guids); i++) {
		const char *suffix =
			suffix_of(each ? json_array_get(each, i) : field(body, "membership"));
		uint64_t guid;

		if (!read_guid(json_string_value(json_array_get(guids, i)), &guid))
			return bad_request(
				error, "guids[%zu] must be 16 hexadecimal digits, not all 0", i);
		if (!suffix)
			return bad_request(error, "a membership must be \"full\" or \"limited\"");
		json_array_append_new(members, json_sprintf(GUID_FORMAT "%s", guid, suffix));
	}
	if (json_array_size(members))
		json_object_set(arguments, "members", members);
	return true;
}

static bool read_qos(const json_t *body, json_t *arguments, GError **error)
{
	static const struct {
		const char *field, *argument;
		double scale;
	} numbers[] = { { "mtu_limit", "mtu", 1024 },
			{ "service_level", "sl", 1 },
			{ "rate_limit", "rate", 1 } };

	for (unsigned i = 0; i < G_N_ELEMENTS(numbers); i++) {
		const json_t *value = field(body, numbers[i].field);

		if (value && !json_is_number(value))
			return bad_request(error, "%s must be a number", numbers[i].field);
		if (value)
			json_object_set_new(
				arguments, numbers[i].argument,
				json_sprintf("%g", json_number_value(value) * numbers[i].scale));
	}
	return true;
}

static bool read_options(const json_t *body, json_t *arguments, GError **error)
{
	const json_t *name = field(body, "partition");

	if (name && !json_is_string(name))
		return bad_request(error, "partition must be a string");
	if (name)
		json_object_set(arguments, "name", (json_t *)name);
	return read_flag(body, "ip_over_ib", arguments, "ipoib", "no-ipoib", error) &&
	       read_flag(body, "index0", arguments, "index0", NULL, error) &&
	       read_qos(body, arguments, error);
}

static bool read_members(const json_t *body, json_t *arguments, GError **error)
{
	return read_options(body, arguments, error) && read_guids(body, arguments, error);
}

/* To the daemon, a removal that names nobody is the end of the whole tenant. */
static bool read_leavers(const json_t *body, json_t *arguments, GError **error)
{
	json_auto_t *only_guids = json_pack("{sO*}", "guids", field(body, "guids"));

	return read_guids(only_guids, arguments, error) &&
	       (json_object_get(arguments, "members") || bad_request(error, "guids is empty"));
}

static struct reply unfinished(json_t *result, unsigned status, enum error_code code,
			       const char *message)
{
	json_object_update_new(
		result, json_pack("{ss ss}", "error", message, "code", error_code_name(code)));
	return (struct reply){ status, result };
}

/* Clients repeat a call that failed, and a repeat waits for the same change. */
static struct reply outcome_reply(json_t *result)
{
	if (!member_flag(result, "stored"))
		return unfinished(result, MHD_HTTP_SERVICE_UNAVAILABLE, ERROR_TIMEOUT,
				  "the change is not stored yet");
	FOR_ITEMS(port, json_object_get(result, "ports"))
		if (strcmp(member_text(port, "state"), "no_room") == 0)
			return unfinished(
				result, MHD_HTTP_CONFLICT, ERROR_FAILED,
				"the change is stored, but a P_Key table has no room for it");
	if (!member_flag(result, "installed"))
		return unfinished(result, MHD_HTTP_SERVICE_UNAVAILABLE, ERROR_TIMEOUT,
				  "the change is stored, but not all ports hold it yet");
	return (struct reply){ MHD_HTTP_OK, result };
}

static struct reply change(const struct exchange *exchange, const char *action, const json_t *body,
			   body_reader *read)
{
	g_autoptr(GError) error = NULL;
	uint16_t pkey;

	if (!exchange_read_pkey(json_string_value(field(body, "pkey")), &pkey, &error))
		return reply_error(error);
	if (pkey == PKEY_DEFAULT)
		return reply_refusal(MHD_HTTP_FORBIDDEN, ERROR_DENIED,
				     "the API cannot change the default partition");

	json_auto_t *arguments =
		json_pack("{ss so ss ss}", "action", action, "key", describe_pkey(pkey), "for",
			  exchange->user, "timeout", PATIENCE_S);

	if (read && !read(body, arguments, &error))
		return reply_error(error);

	json_t *result = exchange->ask(exchange, "partition", arguments, &error);

	return result ? outcome_reply(result) : reply_error(error);
}

static struct reply change_by_body(const struct exchange *exchange, const char *action,
				   body_reader *read)
{
	json_auto_t *body =
		json_loadb(exchange->body, exchange->body_size, JSON_REJECT_DUPLICATES, NULL);

	if (!json_is_object(body))
		return reply_refusal(MHD_HTTP_BAD_REQUEST, ERROR_USAGE,
				     "the body must be a JSON object that has each field once");
	return change(exchange, action, body, read);
}

struct reply api_create(const struct exchange *exchange)
{
	return change_by_body(exchange, "add", read_options);
}

struct reply api_add_members(const struct exchange *exchange)
{
	return change_by_body(exchange, "add", read_members);
}

struct reply api_replace_members(const struct exchange *exchange)
{
	return change_by_body(exchange, "set", read_members);
}

struct reply api_set_qos(const struct exchange *exchange)
{
	return change_by_body(exchange, "add", read_qos);
}

struct reply api_remove_members(const struct exchange *exchange)
{
	return change_by_body(exchange, "remove", read_leavers);
}

struct reply api_delete_members(const struct exchange *exchange)
{
	g_auto(GStrv) words = g_strsplit(exchange->guids, ",", 0);
	json_t *guids = json_array();
	json_auto_t *body =
		json_pack("{so so}", "pkey", describe_text(exchange->key), "guids", guids);

	for (char **word = words; *word; word++)
		json_array_append_new(guids, describe_text(*word));
	return change(exchange, "remove", body, read_leavers);
}

struct reply api_delete(const struct exchange *exchange)
{
	json_auto_t *body = json_pack("{so}", "pkey", describe_text(exchange->key));

	return change(exchange, "remove", body, NULL);
}
