#include "base/hostlist.h"

#include "base/error.h"

enum { DIGITS_MAX = 18 };

struct range {
	uint64_t first, last;
	int width; /* to which zeros pad each number */
};

static bool take_number(const char **text, uint64_t *value, int *width)
{
	*text += strspn(*text, " ");
	*width = (int)strspn(*text, G_CSET_DIGITS);
	*value = g_ascii_strtoull(*text, NULL, 10);
	*text += *width;
	*text += strspn(*text, " ");
	return *width && *width <= DIGITS_MAX;
}

/* Leaves *text at the comma or the bracket that follows. */
static bool take_range(const char **text, struct range *range)
{
	if (!take_number(text, &range->first, &range->width))
		return false;
	range->last = range->first;
	if (**text == '-') {
		++*text;
		if (!take_number(text, &range->last, &(int){ 0 }))
			return false;
	}
	return range->first <= range->last && (**text == ',' || **text == ']');
}

/* Appends every name that is `name` followed by a spelling of `rest`. Returns a fault, or NULL. */
static const char *expand_name(GString *name, const char *rest, GPtrArray *names)
{
	size_t plain = strcspn(rest, "[]");

	g_string_append_len(name, rest, (gssize)plain);
	rest += plain;
	if (name->len > HOSTLIST_NAME_BYTES_MAX)
		return "a name is longer than 512 bytes";
	if (!*rest) {
		g_ptr_array_add(names, g_strdup(name->str));
		return names->len > HOSTLIST_NAMES_MAX ? "it has more than 65,536 names" : NULL;
	}

	const char *close = strchr(rest, ']'), *fault = NULL;
	size_t stem = name->len;

	if (!close || close == rest)
		return "its brackets do not match";
	while (!fault && rest++ < close) {
		struct range range;

		if (!take_range(&rest, &range))
			return "brackets hold numbers and rising ranges, such as [01-16,20]";
		for (uint64_t number = range.first; !fault && number <= range.last; number++) {
			g_string_truncate(name, stem);
			g_string_append_printf(name, "%0*" PRIu64, range.width, number);
			fault = expand_name(name, close + 1, names);
		}
	}
	return fault;
}

/* Up to the next comma that is outside brackets. */
static size_t item_length(const char *text)
{
	size_t length = strcspn(text, ",[");

	while (text[length] == '[') {
		length += strcspn(text + length, "]");
		length += strcspn(text + length, ",[");
	}
	return length;
}

GPtrArray *hostlist_expand(const char *text, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) name = g_string_new(NULL);
	const char *fault = NULL;

	for (const char *rest = text; !fault && *rest; rest += *rest == ',') {
		size_t length = item_length(rest);
		g_autofree char *item = g_strstrip(g_strndup(rest, length));

		if (*item)
			fault = expand_name(g_string_truncate(name, 0), item, names);
		rest += length;
	}
	if (!fault && names->len)
		return g_steal_pointer(&names);
	error_set_code(error, ERROR_USAGE, "'%.80s' is no host list: %s", text,
		       fault ? fault : "it is empty");
	return NULL;
}

/* The length of a name without the number at its end. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name), stem = length;

	while (stem && g_ascii_isdigit(name[stem - 1]))
		stem--;
	return length - stem > DIGITS_MAX ? length : stem;
}

static bool share_stem(const char *a, const char *b)
{
	size_t stem = stem_length(a);

	return a[stem] && stem == stem_length(b) && b[stem] && strncmp(a, b, stem) == 0;
}

/* Whether a range that starts with the digits `first` has `digits` so many steps later. */
static bool follows(const char *first, unsigned steps, const char *digits)
{
	char expected[DIGITS_MAX + 2];

	g_snprintf(expected, sizeof(expected), "%0*" PRIu64, (int)strlen(first),
		   g_ascii_strtoull(first, NULL, 10) + steps);
	return strcmp(expected, digits) == 0;
}

static void append_ranges(GString *text, char *const *names, unsigned count)
{
	size_t stem = stem_length(names[0]);

	g_string_append_len(text, names[0], (gssize)stem);
	for (unsigned first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && follows(names[first] + stem, end - first, names[end] + stem);)
			end++;
		g_string_append_printf(text, "%c%s", first ? ',' : '[', names[first] + stem);
		if (end - first > 1)
			g_string_append_printf(text, "-%s", names[end - 1] + stem);
	}
	g_string_append_c(text, ']');
}

char *hostlist_compress(const GPtrArray *list)
{
	char *const *names = (char **)list->pdata;
	GString *text = g_string_new(NULL);

	for (unsigned first = 0, end; first < list->len; first = end) {
		for (end = first + 1; end < list->len && share_stem(names[first], names[end]);)
			end++;
		if (first)
			g_string_append_c(text, ',');
		if (end - first > 1)
			append_ranges(text, names + first, end - first);
		else
			g_string_append(text, names[first]);
	}
	return g_string_free(text, FALSE);
}
