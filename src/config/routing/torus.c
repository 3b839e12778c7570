#include "config/routing/torus.h"

#include "config/routing/words.h"

enum { SWITCHES_MAX = 49151, NOTICES_MAX = 5 };

static bool is(const char *word, const char *keyword)
{
	return g_ascii_strcasecmp(word, keyword) == 0;
}

/* Each of these applies a line, or returns what is wrong with it. */

static const char *read_shape(struct torus_config *config, const struct words *words)
{
	static const char usage[] = "expected three sizes, such as \"torus 6 4M 1\"";
	uint64_t switches = 1, radix;

	if (config->radix[0])
		return "the shape is given twice";
	if (words->count <= TORUS_DIMENSIONS)
		return usage;
	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		char *word = words->word[d + 1], *last = word + strlen(word) - 1;

		config->open[d] = is(last, "m") || (is(words->word[0], "mesh") && !is(last, "t"));
		if (is(last, "m") || is(last, "t"))
			*last = '\0';
		if (!text_to_number(word, SWITCHES_MAX, &radix) || !radix)
			return usage;
		config->radix[d] = radix;
		switches *= radix;
	}
	return switches > SWITCHES_MAX ? "more switches than a subnet can hold" : NULL;
}

static const char *read_link(struct torus_seed *seed, unsigned direction, const struct words *words)
{
	uint64_t from, to;

	if (words->count < 3 || !word_to_guid(words->word[1], &from) ||
	    !word_to_guid(words->word[2], &to) || from == to)
		return "expected the GUIDs of two switches";
	if (seed->origin && seed->origin != from)
		return "every link of a seed must start at the same switch";
	if (seed->neighbour[direction] && seed->neighbour[direction] != to)
		return "this seed has a link in this direction already";
	seed->origin = from;
	seed->neighbour[direction] = to;
	return NULL;
}

static const char *read_dateline(int32_t *dateline, const struct words *words)
{
	gint64 position;

	if (words->count < 2 || !g_ascii_string_to_signed(words->word[1], 10, -SWITCHES_MAX,
							  SWITCHES_MAX, &position, NULL))
		return "expected a position, such as -2";
	*dateline = position;
	return NULL;
}

static const char *read_port_order(struct torus_config *config, const struct words *words)
{
	unsigned count = 0;
	uint64_t port;

	memset(config->port_order, 0, sizeof(config->port_order));
	for (unsigned i = 1; i < words->count; i++) {
		if (!text_to_number(words->word[i], 254, &port))
			return "expected ports up to 254";
		if (port && !memchr(config->port_order, (int)port, count))
			config->port_order[count++] = port;
	}
	return NULL;
}

/* Whether the latest seed says enough. */
static const char *check_seed(const struct torus_config *config)
{
	const struct torus_seed *seed = &config->seeds[config->seed_count - 1];

	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		unsigned links = !!seed->neighbour[2 * d] + !!seed->neighbour[2 * d + 1];

		if (config->radix[d] == 1 && links)
			return "the seed that ends here has a link in a dimension of size 1";
		if (config->radix[d] > 1 && !links)
			return "the seed that ends here needs a link in each dimension";
		if (config->radix[d] == 4 && !config->open[d] && links < 2)
			return "the seed that ends here needs both links of each ring of 4 "
			       "switches";
	}
	return seed->origin ? NULL : "a torus needs more than one switch";
}

static const char *next_seed(struct torus_config *config)
{
	const char *fault = check_seed(config);

	if (config->seed_count == TORUS_SEEDS_MAX)
		return "more than 64 seeds";
	config->seed_count++;
	return fault;
}

static const char *read_line(struct torus_config *config, const struct words *words)
{
	struct torus_seed *seed = &config->seeds[config->seed_count - 1];
	const char *keyword = words->word[0];
	unsigned dimension = g_ascii_tolower(keyword[0]) - 'x';
	uint64_t unused;

	if (is(keyword, "torus") || is(keyword, "mesh"))
		return read_shape(config, words);
	if (!config->radix[0])
		return "the first keyword must be torus or mesh";
	if (dimension < TORUS_DIMENSIONS && is(keyword + 1, "p_link"))
		return read_link(seed, 2 * dimension, words);
	if (dimension < TORUS_DIMENSIONS && is(keyword + 1, "m_link"))
		return read_link(seed, 2 * dimension + 1, words);
	if (dimension < TORUS_DIMENSIONS && is(keyword + 1, "_dateline"))
		return read_dateline(&seed->dateline[dimension], words);
	if (is(keyword, "next_seed"))
		return next_seed(config);
	if (is(keyword, "port_order"))
		return read_port_order(config, words);
	/* These size OpenSM's arrays; nothing here has such a limit. */
	if (is(keyword, "portgroup_max_ports") || is(keyword, "max_changes"))
		return words->count > 1 && text_to_number(words->word[1], UINT32_MAX, &unused)
			       ? NULL
			       : "expected a number";
	return "unknown keyword; expected xp_link, xm_link, x_dateline (or with y or z), "
	       "next_seed, port_order, portgroup_max_ports or max_changes";
}

/* How many words of a line that read_line accepted mean something. */
static unsigned words_used(const struct words *words)
{
	const char *keyword = words->word[0];

	if (is(keyword, "torus") || is(keyword, "mesh"))
		return 1 + TORUS_DIMENSIONS;
	if (is(keyword, "port_order"))
		return words->count;
	if (is(keyword, "next_seed"))
		return 1;
	return is(keyword + 2, "_link") ? 3 : 2;
}

struct torus_config *torus_config_parse(const char *file, const char *text, GPtrArray *notices,
					GError **error)
{
	g_autofree struct torus_config *config = g_new0(struct torus_config, 1);
	const char *fault = NULL;
	unsigned ignored = 0;
	struct words words;
	AUTO_LINES lines;

	config->seed_count = 1;
	lines_init(&lines, file, text);
	for (char *line; !fault && (line = lines_next(&lines));) {
		words_split(&words, line);
		if (words.count)
			fault = read_line(config, &words);
		if (words.count && !fault && words.count > words_used(&words) &&
		    ++ignored <= NOTICES_MAX)
			g_ptr_array_add(
				notices,
				g_strdup_printf(
					"%s:%u: the line's words after the first %u are ignored",
					file, lines.number, words_used(&words)));
	}
	if (!fault)
		fault = config->radix[0] ? check_seed(config) : "the torus or mesh line is missing";
	if (!fault)
		return g_steal_pointer(&config);
	error_at(error, file, MAX(lines.number, 1), "%s", fault);
	return NULL;
}
