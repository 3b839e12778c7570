/*
 * The commands of OpenSM's console that `weft` has no use for. Scripts read their text, so that
 * keeps OpenSM's labels, and their result is simply that text: {"text": "..."}.
 */
#pragma once

#include "control/call.h"
#include "control/commands.h"
#include "sm/sm.h"

/* Answers with what `write` prints. If that sets the error, answers with the error instead. */
void console_answer(struct call *call,
		    bool (*write)(struct call *call, struct output *out, GError **error));

void console_render(const json_t *result, struct output *out);

/* Opens a struct command for the console, given a function of console_answer's kind. */
#define CONSOLE_COMMAND(word, ...)                                        \
	static void handle_##word(struct call *call)                      \
	{                                                                 \
		console_answer(call, write_##word);                       \
	}                                                                 \
	const struct command console_##word = { .name = #word,            \
						.console_only = true,     \
						.handle = handle_##word,  \
						.render = console_render, \
						__VA_ARGS__ }
