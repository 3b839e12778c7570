#include "config/flows_file.h"

#include "base/csv.h"
#include "base/text.h"

#define PACKED_TITLE "weft-flows 1"
#define WEIGHT_MIN 1e-6
#define WEIGHT_MAX 1e6
#define SOURCE_HEADINGS "(source|src|from)"
#define TARGET_HEADINGS "(target|destination|dst|to)"

enum { FILE_BYTES_MAX = 256 << 20, NAME_BYTES_MAX = 160, FIELDS_MAX = 3, SHOWN_BYTES = 60 };

/* A table's headings may follow a title, but must be among its first lines. */
enum { HEADING_LINE_MAX = 20 };

/* Places in a row, or NO_INDEX. */
struct columns {
	unsigned source, target, weight;
};

struct reader {
	struct flows_file *result;
	GHashTable *index_of_name; /* plus one */
	struct lines *lines;
	GString *copy; /* of the line, which the fields point into */
	char *fields[FIELDS_MAX + 1];
	unsigned field_count;
};

static bool is_weight(double weight)
{
	return weight >= WEIGHT_MIN / 2 && weight <= WEIGHT_MAX;
}

/* "1,000" may be one or a thousand. */
static bool is_ambiguous(const char *word)
{
	const char *comma = strchr(word, ',');

	return comma && *word != '0' && strlen(comma) == strlen(",000");
}

bool flows_read_weight(const char *word, double *weight)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE], *end;

	if (g_strlcpy(digits, word, sizeof(digits)) >= sizeof(digits) || strpbrk(word, "xX") ||
	    is_ambiguous(word))
		return false;
	*weight = g_ascii_strtod(g_strdelimit(digits, ",", '.'), &end);
	return !*end && is_weight(*weight);
}

/* Splits at any of the separators outside quotes. False unless that gives two names and a weight.
 */
static bool split(struct reader *reader, const char *line, const char *separators)
{
	bool spaces = strchr(separators, ' ');

	reader->field_count = 0;
	for (char *at = g_string_assign(reader->copy, line)->str;
	     *at && reader->field_count <= FIELDS_MAX;) {
		at += strspn(at, spaces ? separators : " ");

		char *field = at, *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

		at = close ? close + 1 : at;
		at += strcspn(at, separators);
		if (*at)
			*at++ = '\0';
		g_strstrip(field);
		if (close && close[1])
			return false;
		if (close) {
			*close = '\0';
			field++;
		}
		reader->fields[reader->field_count++] = field;
	}
	while (reader->field_count && !*reader->fields[reader->field_count - 1])
		reader->field_count--;
	return reader->field_count >= 2 && reader->field_count <= FIELDS_MAX &&
	       *reader->fields[0] && *reader->fields[1];
}

/* A comment starts with a word that starts with #, outside quotes. */
static void cut_comment(char *line)
{
	bool quoted = false;

	for (char *at = line; *at; at++) {
		quoted ^= *at == '"';
		if (*at == '#' && !quoted && (at == line || g_ascii_isspace(at[-1]))) {
			*at = '\0';
			g_strchomp(line);
			return;
		}
	}
}

static bool read_fields(struct reader *reader, const char *line, double *weight)
{
	static const char *const separators[] = { ";", ",", " \t", "\t" };
	/* The comma in "a b 0,5" belongs to the weight. */
	bool decimal = strchr(line, ',') && split(reader, line, " \t") &&
		       reader->field_count == FIELDS_MAX && !strpbrk(reader->fields[0], ",;") &&
		       !strpbrk(reader->fields[1], ",;") &&
		       !reader->fields[2][strspn(reader->fields[2], G_CSET_DIGITS ",.")];

	if (decimal)
		return flows_read_weight(reader->fields[2], weight);
	for (unsigned i = 0; i < G_N_ELEMENTS(separators); i++) {
		*weight = 1;
		if (strpbrk(line, separators[i]) && split(reader, line, separators[i]) &&
		    (reader->field_count == 2 || flows_read_weight(reader->fields[2], weight)))
			return true;
	}
	return false;
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_usual_heading(const char *line)
{
	return matches("^\\W*" SOURCE_HEADINGS "\\W+" TARGET_HEADINGS "(\\W+weight)?\\W*$", line);
}

static bool add_name(struct reader *reader, const char *name, uint32_t line, uint16_t *index,
		     GError **error)
{
	struct flows_file *result = reader->result;
	unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->index_of_name, name));

	*index = known ? known - 1 : result->names->len;
	if (known)
		return true;
	if (strlen(name) > NAME_BYTES_MAX || !g_utf8_validate(name, -1, NULL))
		return error_at(error, result->file, line,
				"a name must be UTF-8 text of at most %d bytes", NAME_BYTES_MAX);
	if (result->names->len == FLOW_NAMES_MAX)
		return error_at(error, result->file, line, "there are more than %d names",
				FLOW_NAMES_MAX);

	char *copy = g_strdup(name);

	g_ptr_array_add(result->names, copy);
	g_array_append_val(result->lines, line);
	g_hash_table_insert(reader->index_of_name, copy, GUINT_TO_POINTER(result->names->len));
	return true;
}

static bool add_flow(struct reader *reader, const char *source, const char *target, double weight,
		     unsigned line, GError **error)
{
	struct flows_file *result = reader->result;
	struct named_flow flow = { .weight = (float)weight };

	if (result->flows->len == FLOWS_MAX)
		return error_at(error, result->file, line, "there are more than %d flows",
				FLOWS_MAX);
	if (!add_name(reader, source, line, &flow.source, error) ||
	    !add_name(reader, target, line, &flow.target, error))
		return false;
	g_array_append_val(result->flows, flow);
	return true;
}

static bool read_flow(struct reader *reader, const char *line, GError **error)
{
	unsigned number = reader->lines->number;
	double weight = 1;

	if (read_fields(reader, line, &weight))
		return add_flow(reader, reader->fields[0], reader->fields[1], weight, number,
				error);

	g_autofree char *shown = text_printable(line, SHOWN_BYTES);

	return error_at(error, reader->result->file, number,
			"expected SOURCE TARGET [WEIGHT], with quotes around a name that has "
			"spaces and " FLOW_WEIGHT_RANGE " as the weight, not '%s'",
			shown);
}

static bool read_plain(struct reader *reader, GError **error)
{
	for (char *line; (line = lines_next(reader->lines));) {
		cut_comment(line);
		if (line[strspn(line, ",; \t")] &&
		    (reader->result->flows->len || !is_usual_heading(line)) &&
		    !read_flow(reader, line, error))
			return false;
	}
	return true;
}

static unsigned find_column(const struct csv_row *row, const char *pattern)
{
	for (unsigned i = 0; i < row->count; i++)
		if (matches(pattern, row->cells[i]))
			return i;
	return NO_INDEX;
}

static bool read_headings(const struct csv_row *row, struct columns *columns)
{
	*columns = (struct columns){ find_column(row, "^" SOURCE_HEADINGS "$"),
				     find_column(row, "^" TARGET_HEADINGS "$"),
				     find_column(row, "^weight$") };
	return columns->source != NO_INDEX && columns->target != NO_INDEX;
}

/* Whether it is a spreadsheet's table, with a title, more columns, or another order of them. */
static bool is_table(const char *text)
{
	bool first = true;
	AUTO_LINES lines;

	lines_init(&lines, "", text);
	for (char *line; (line = lines_next(&lines)) && lines.number <= HEADING_LINE_MAX;) {
		cut_comment(line);
		if (first && is_usual_heading(line))
			return false;

		g_autoptr(GArray) rows = csv_parse("", line, NULL);

		if (rows && rows->len &&
		    read_headings(&g_array_index(rows, struct csv_row, 0), &(struct columns){ 0 }))
			return true;
		first &= !*line;
	}
	return false;
}

static bool read_row(struct reader *reader, const struct csv_row *row,
		     const struct columns *columns, GError **error)
{
	const char *source = csv_cell(row, columns->source),
		   *target = csv_cell(row, columns->target);
	const char *written = csv_cell(row, columns->weight);
	double weight = 1;

	if (!*source || !*target || (*written && !flows_read_weight(written, &weight)))
		return error_at(error, reader->result->file, row->line,
				"expected a source, a target and, as the weight, nothing "
				"or " FLOW_WEIGHT_RANGE);
	return add_flow(reader, source, target, weight, row->line, error);
}

static bool read_table(struct reader *reader, GError **error)
{
	const char *file = reader->result->file;
	g_autoptr(GArray) rows = csv_parse(file, reader->lines->rest, error);
	struct columns columns;
	bool headed = false;

	for (unsigned i = 0; rows && i < rows->len; i++) {
		const struct csv_row *row = &g_array_index(rows, struct csv_row, i);

		if (*row->cells[0] == '#')
			continue;
		if (headed && !read_row(reader, row, &columns, error))
			return false;
		if (headed || !(headed = read_headings(row, &columns)))
			continue;
		/* Another column may well hold the weights. */
		if (columns.weight == NO_INDEX && row->count > 2)
			return error_at(error, file, row->line,
					"no column is headed 'weight'; name one so, or leave only "
					"the sources and targets");
	}
	return rows != NULL;
}

/* The title, the file's name, "LINE NAME" for each name, an empty line, and the flows. */
static bool read_packed(struct reader *reader, GError **error)
{
	struct flows_file *result = reader->result;
	char *line = lines_next(reader->lines) ? lines_next(reader->lines) : NULL, *name;
	uint16_t index;

	g_free(result->file);
	result->file = text_printable(line ? line : "", NAME_BYTES_MAX);
	while ((line = lines_next(reader->lines)) && (name = strchr(line, ' ')))
		if (!add_name(reader, name + 1, g_ascii_strtoull(line, NULL, 10), &index, error))
			return false;
	return (line && flows_decode(reader->lines->rest, result->names->len, result->flows) &&
		result->flows->len <= FLOWS_MAX) ||
	       error_set(error, "the packed flows are damaged");
}

char *flows_file_pack(const struct flows_file *flows)
{
	GString *text = g_string_new(PACKED_TITLE "\n");
	g_autofree char *word =
		flows_encode((const struct named_flow *)flows->flows->data, flows->flows->len);

	g_string_append_printf(text, "%s\n", flows->file);
	for (unsigned i = 0; i < flows->names->len; i++)
		g_string_append_printf(text, "%u %s\n", g_array_index(flows->lines, uint32_t, i),
				       (const char *)flows->names->pdata[i]);
	g_string_append_c(text, '\n');
	return g_string_free(g_string_append(text, word), false);
}

struct flows_file *flows_file_parse(const char *file, const char *text, GError **error)
{
	struct flows_file *result = g_new(struct flows_file, 1);
	g_autoptr(GHashTable) index_of_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) copy = g_string_new(NULL);
	AUTO_LINES lines;
	struct reader reader = { result, index_of_name, &lines, copy };

	*result = (struct flows_file){ text_printable(file, PATH_MAX),
				       g_ptr_array_new_with_free_func(g_free),
				       g_array_new(false, false, sizeof(uint32_t)),
				       g_array_new(false, false, sizeof(struct named_flow)) };
	lines_init(&lines, file, text);

	bool read = g_str_has_prefix(text, PACKED_TITLE "\n") ? read_packed(&reader, error)
		    : is_table(text)			      ? read_table(&reader, error)
							      : read_plain(&reader, error);

	if (read && (result->flows->len || error_set(error, "%s holds no flows", result->file)))
		return result;
	flows_file_free(result);
	return NULL;
}

struct flows_file *flows_file_load(const char *path, GError **error)
{
	g_autofree char *text = text_read_file(path, FILE_BYTES_MAX, error);

	return text ? flows_file_parse(path, text, error) : NULL;
}

void flows_file_free(struct flows_file *flows)
{
	if (!flows)
		return;
	g_free(flows->file);
	g_ptr_array_unref(flows->names);
	g_array_unref(flows->lines);
	g_array_unref(flows->flows);
	g_free(flows);
}

/* Each flow is 64 bits, lowest first: the source, the target and the weight as a float. */
char *flows_encode(const struct named_flow *flows, size_t count)
{
	g_autofree uint64_t *words = g_new(uint64_t, count + 1);

	for (size_t i = 0; i < count; i++) {
		uint32_t weight;

		memcpy(&weight, &flows[i].weight, sizeof(weight));
		words[i] = GUINT64_TO_LE((uint64_t)weight << 32 | (uint32_t)flows[i].target << 16 |
					 flows[i].source);
	}
	return g_base64_encode((const guchar *)words, count * sizeof(*words));
}

bool flows_decode(const char *word, unsigned count, GArray *flows)
{
	size_t length;
	g_autofree uint64_t *words = (uint64_t *)g_base64_decode(word, &length);

	for (size_t i = 0; i < length / sizeof(*words); i++) {
		uint64_t bits = GUINT64_FROM_LE(words[i]);
		struct named_flow flow = { bits, bits >> 16 };

		memcpy(&flow.weight, &(uint32_t){ bits >> 32 }, sizeof(flow.weight));
		if (flow.source >= count || flow.target >= count || !is_weight(flow.weight))
			return false;
		g_array_append_val(flows, flow);
	}
	return length % sizeof(*words) == 0;
}
