/* Arguments, text output and the ring of events. */
#include "cli/text/output.h"
#include "commands/event_ring.h"
#include "rpc/table.h"
#include "support/check.h"

static const struct command sample = {
	.name = "sample",
	.arguments = { { "from", ARGUMENT_REQUIRED, "a" },
		       { "all", ARGUMENT_FLAG, "b" },
		       { "to", ARGUMENT_OPTIONAL, "c" },
		       { "limit", ARGUMENT_VALUE, "d" } },
};

static void expect(const char *line, const char *outcome)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 0);
	g_autoptr(GError) error = NULL;
	json_auto_t *arguments = command_parse(&sample, words, &error);
	g_autofree char *text = json_dumps(arguments, JSON_COMPACT | JSON_SORT_KEYS);

	assert_string_equal(arguments ? g_strdelimit(text, "\"", '\'') : error->message, outcome);
}

TEST(words_become_arguments)
{
	expect("a", "{'from':'a'}");
	expect("--limit 3 a --all b", "{'all':true,'from':'a','limit':'3','to':'b'}");
	expect("--limit=x=y -- --all", "{'from':'--all','limit':'x=y'}");
}

TEST(bad_words_are_named)
{
	expect("--all", "sample needs its argument 'from': a");
	expect("a b c", "sample does not expect 'c'; quote a name that has spaces");
	expect("a --from b", "sample has no option --from");
	expect("a --limit", "--limit needs a value");
	expect("a --all=1", "--all takes no value");
	expect("\xff", "an argument is not UTF-8 text");
}

TEST(every_example_is_a_valid_use_of_its_command)
{
	for (const struct command *const *command = commands; *command; command++) {
		/* The shell takes a redirection, and `weft` itself --json. */
		g_auto(GStrv) parts = g_regex_split_simple(">|--json", (*command)->example, 0, 0);
		g_auto(GStrv) words = NULL;

		assert_true(g_shell_parse_argv(parts[0], NULL, &words, NULL));
		assert_ptr_equal(command_find(words[0]), *command);

		json_auto_t *arguments = command_parse(*command, words + 1, NULL);

		assert_non_null(arguments);
	}
}

TEST(tables_align_and_names_cannot_steer_a_terminal)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct table *table = table_new("NAME|LID|NOTE");

	table_cell(table, STYLE_PLAIN, "%s", "n\xc3\xa9\033[2J");
	table_cell(table, STYLE_BAD, "%d", 7);
	table_cell(table, STYLE_PLAIN, "%s", "");
	table_finish(table, &(struct output){ text });
	assert_string_equal(text->str, "NAME       LID  NOTE\nn\xc3\xa9\\x1b[2J  7\n");
}

TEST(the_ring_keeps_the_newest_events)
{
	g_autofree struct event_ring *ring = g_new0(struct event_ring, 1);

	assert_null(event_ring_after(ring, 0));
	for (int i = 1; i <= EVENT_RING_SIZE + 5; i++)
		event_ring_add(ring, i, LOG_LEVEL_INFO, "text");
	assert_int_equal(event_ring_after(ring, 0)->wall_us, 6);
	assert_int_equal(event_ring_after(ring, 100)->sequence, 101);
	assert_null(event_ring_after(ring, ring->newest));
	event_ring_clear(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_become_arguments),
		cmocka_unit_test(bad_words_are_named),
		cmocka_unit_test(every_example_is_a_valid_use_of_its_command),
		cmocka_unit_test(tables_align_and_names_cannot_steer_a_terminal),
		cmocka_unit_test(the_ring_keeps_the_newest_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
