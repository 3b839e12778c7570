/* Flows files as people save them. */
#include "config/flows_file.h"
#include "support/check.h"

/* Each flow as "SOURCE>TARGET*WEIGHT;", or else the error. */
static char *read_flows(const char *text)
{
	g_autoptr(GError) error = NULL;
	struct flows_file *plain = flows_file_parse("f", text, &error);

	if (!plain)
		return g_strdup(error->message);

	g_autofree char *packed = flows_file_pack(plain);
	struct flows_file *file = flows_file_parse("other", packed, NULL);
	GString *shown = g_string_new(NULL);

	assert_string_equal(file->file, "f");
	for (unsigned i = 0; i < file->flows->len; i++) {
		const struct named_flow *flow = &g_array_index(file->flows, struct named_flow, i);

		g_string_append_printf(
			shown, "%s>%s*%g;", (const char *)file->names->pdata[flow->source],
			(const char *)file->names->pdata[flow->target], flow->weight);
	}
	flows_file_free(plain);
	flows_file_free(file);
	return g_string_free(shown, false);
}

static void assert_read(const char *text, const char *start)
{
	g_autofree char *shown = read_flows(text);

	if (!g_str_has_prefix(shown, start))
		fail_msg("'%s' gave '%s'", text, shown);
}

TEST(any_usual_separator_will_do)
{
	static const char *const texts[] = {
		"a b 0.5\nb c",
		"\xef\xbb\xbf# ring\r\n\r\n  a \t b\t.5  # half\r\nb c\r\n",
		"Source,Target,Weight\na,b,0.5\nb,c,\n",
		"a, b, 0.5\n,,\nb, c\n",
		"\"source\";\"target\";\"weight\"\n\"a\";\"b\";0,5\nb;c;1\n",
		"a b 0,5\n'b' \"c\" 1e0\n",
		"Weight,To,From\n0.5,b,a\n,c,b\n",
		"sep=;\nA job\n\nnote;src;dst;weight\nx y;a;b;0,5\n# none\n;b;c;1\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		assert_read(texts[i], "a>b*0.5;b>c*1;");
}

TEST(a_name_may_hold_spaces)
{
	assert_read("\"g1 mlx5_0\" \"g2 mlx5_0\" 2", "g1 mlx5_0>g2 mlx5_0*2;");
	assert_read("g1 mlx5_0\tg2 mlx5_0\t2", "g1 mlx5_0>g2 mlx5_0*2;");
	assert_read("g1 mlx5_0,g2 mlx5_0", "g1 mlx5_0>g2 mlx5_0*1;");
	assert_read("\"a,#1\" \"b;2\"", "a,#1>b;2*1;");
}

TEST(what_is_not_a_flow_is_refused_by_its_line)
{
	static const char *const lines[] = {
		"a",	   "a b c",   "a b 1 2",  "a b 0",     "a b -1",
		"a b nan", "a b 1e9", "a b 0x10", "a b 1,000", "g1 mlx5_0 g2 mlx5_0"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		g_autofree char *text = g_strconcat("a b\n\n", lines[i], NULL);

		assert_read(text, "f:3: expected SOURCE TARGET");
	}
	assert_read("source,target,bytes\na,b,7\n", "f:1: no column is headed 'weight'");
	assert_read("to,from\na,b\nc\n", "f:3: expected a source, a target");
	assert_read("to,from,weight\na,b,many\n", "f:2: expected a source, a target");
	assert_read("# nothing\n", "f holds no flows");
	assert_read("weft-flows 1\nf\n1 a\n\nAAABAAAAgD8=", "the packed flows are damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_usual_separator_will_do),
		cmocka_unit_test(a_name_may_hold_spaces),
		cmocka_unit_test(what_is_not_a_flow_is_refused_by_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
