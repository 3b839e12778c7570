/*
 * The control socket speaks one JSON object a line, each with the protocol's version.
 *
 *   request  {"protocol":1,"command":"path","arguments":{"from":"a","to":"b"}}
 *   items    {"protocol":1,"item":...}                  (commands that stream)
 *   answer   {"protocol":1,"status":0,"result":...}
 *        or  {"protocol":1,"status":1,"error":"...","code":"not_found"}
 *
 * Requests on one connection are served one after the other. Any thread.
 */
#pragma once

#include "rpc/command.h"

enum {
	PROTOCOL_VERSION = 1,
	PROTOCOL_REQUEST_MAX = 1 << 20,
	PROTOCOL_CHANGE_MAX =
		24 << 20, /* from a caller that may change: room for a million flows */
	PROTOCOL_ANSWER_MAX = 256 << 20,
};

/* These append one line. */
void protocol_write_request(GString *out, const char *command, const json_t *arguments);
void protocol_write_item(GString *out, const json_t *item);
void protocol_write_result(GString *out, enum outcome outcome, const json_t *result);
void protocol_write_error(GString *out, const GError *error);

/* Any message, if it is an object of our version. */
json_t *protocol_read(const char *line, size_t length, GError **error);

/* A request's command, with a new reference to its arguments, which are not yet checked. */
const struct command *protocol_read_request(const char *line, size_t length, json_t **arguments,
					    GError **error);

/* An answer's status. Sets either *result, to a new reference, or *error. */
enum outcome protocol_read_answer(const json_t *answer, json_t **result, GError **error);

/* {"error", "code"}, as the socket, `weft --json` and HTTP all give it. */
json_t *describe_error(const GError *error);

/* Where daemons put their sockets, as NAME.sock: /run/weft for root. */
char *protocol_socket_folder(bool of_root);
