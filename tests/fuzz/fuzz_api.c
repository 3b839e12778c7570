/*
 * The API's readers. The input is a file of users and a login, or else a method, a path and a body.
 * No request may reach the daemon with the default key or a member that is not a GUID, and only
 * DELETE may end a whole tenant.
 */
#include "api/routes.h"
#include "api/users.h"
#include "fuzz/fuzz.h"
#include "rpc/table.h"

static json_t *ask(const struct exchange *exchange, const char *command, const json_t *arguments,
		   G_GNUC_UNUSED GError **error)
{
	const json_t *members = json_object_get(arguments, "members");

	if (strcmp(command, "partition") != 0) {
		INVARIANT(command_check(command_find(command), arguments, NULL));
		return json_pack("{s[{ss s[{}]}] s[{}] sb}", "partitions", "pkey", "0x7fff",
				 "members", "ports", "authoritative", true);
	}
	INVARIANT(strcmp(exchange->method, "GET") != 0);
	INVARIANT(strcmp(member_text(arguments, "key"), "0x7fff") != 0);
	INVARIANT(members || strcmp(member_text(arguments, "action"), "remove") != 0 ||
		  (strcmp(exchange->method, "DELETE") == 0 && !exchange->guids));
	FOR_ITEMS(member, members)
		INVARIANT(g_regex_match_simple("^0x[0-9a-f]{16}(=limited)?$",
					       json_string_value(member), 0, 0));
	return json_pack("{sb sb}", "stored", true, "installed", json_array_size(members) % 2);
}

/* The hashes of the input are not tried, since it could choose one that takes hours. */
static void try_login(const char *file, const char *authorization)
{
	struct users *users = users_parse("users",
					  "a:$5$rounds=1000$s$" /* which no password has */
					  "0000000000000000000000000000000000000000000",
					  NULL);
	const char *name;

	INVARIANT(users_login(users, authorization, "", 0, &name) == LOGIN_REFUSED);
	users_free(users);
	users_free(users_parse("users", file, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_auto(GStrv) parts = g_strsplit(text, "\n", 3);

	if (g_strv_length(parts) < 3)
		return 0;
	if (strcmp(parts[0], "LOGIN") == 0) {
		try_login(parts[2], parts[1]);
		return 0;
	}

	struct reply reply = routes_answer(&(struct exchange){
		parts[0], parts[1], "user", parts[2], strlen(parts[2]), size & 1, size & 2, ask });

	INVARIANT(reply.body && (reply.status == 200 || *member_text(reply.body, "error")));
	json_decref(reply.body);
	return 0;
}
