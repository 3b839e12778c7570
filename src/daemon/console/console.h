/*
 * These are the commands of OpenSM's console that `weft` has no use for. Scripts read their text,
 * so it keeps OpenSM's labels, and their result is simply that text: {"text": "..."}.
 */
#pragma once

#include "cli/text/output.h"
#include "commands/call.h"
#include "sm/sm.h"

struct console_command {
	struct command command;
	call_step *handle;
};

extern const struct console_command console_status, console_priority, console_resweep,
	console_sweep, console_loglevel, console_logflush, console_permodlog, console_update_desc,
	console_dump_conf, console_querylid, console_portstatus, console_switchbalance,
	console_lidbalance, console_dump_portguid;

/* Answers with what `write` prints. If that sets the error, answers with the error instead. */
void console_answer(struct call *call,
		    bool (*write)(struct call *call, struct output *out, GError **error));

/* Defines console_WORD, given a function write_WORD of console_answer's kind. */
#define CONSOLE_COMMAND(word, ...)                                                      \
	static void handle_##word(struct call *call)                                    \
	{                                                                               \
		console_answer(call, write_##word);                                     \
	}                                                                               \
	const struct console_command console_##word = { { .name = #word, __VA_ARGS__ }, \
							handle_##word }
