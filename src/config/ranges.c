#include "config/ranges.h"

#include "config/words.h"
#include "wire/attributes.h"

GArray *ranges_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t first, uint64_t last)
{
	struct range range = { first, last };

	g_array_append_val(ranges, range);
}

bool ranges_parse(GArray *ranges, const char *text, uint64_t max, uint64_t base)
{
	g_autofree char *copy = g_strdup(text);
	unsigned count_before = ranges->len;

	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		char *low = g_strstrip(strsep(&item, "-"));
		uint64_t first, last;

		if (!*low && !item && !rest)
			break;
		if (!words_to_number(low, 0, max, &first) ||
		    !words_to_number(item ? g_strstrip(item) : low, 0, max, &last))
			return false;
		ranges_add(ranges, base + MIN(first, last), base + MAX(first, last));
	}
	return ranges->len > count_before;
}

bool ranges_parse_pkeys(GArray *ranges, const char *text)
{
	g_autoptr(GArray) written = ranges_new();

	if (!ranges_parse(written, text, UINT16_MAX, 0))
		return false;
	for (unsigned i = 0; i < written->len; i++) {
		struct range range = g_array_index(written, struct range, i);

		if (range.first < PKEY_FULL)
			ranges_add(ranges, range.first, MIN(range.last, PKEY_DEFAULT));
		if (range.last >= PKEY_FULL)
			ranges_add(ranges, MAX(range.first, PKEY_FULL) - PKEY_FULL,
				   range.last - PKEY_FULL);
	}
	return true;
}

/* Ranges that overlap are equal, which is what a search for one number needs. */
static int compare_overlap(const void *first, const void *second)
{
	const struct range *a = first, *b = second;

	return (a->first > b->last) - (a->last < b->first);
}

static int compare_starts(const void *first, const void *second)
{
	const struct range *a = first, *b = second;

	return (a->first > b->first) - (a->first < b->first);
}

void ranges_settle(GArray *ranges)
{
	struct range *all = (void *)ranges->data;
	unsigned kept = 0;

	g_array_sort(ranges, compare_starts);
	for (unsigned i = 0; i < ranges->len; i++) {
		if (kept && all[i].first <= all[kept - 1].last)
			all[kept - 1].last = MAX(all[kept - 1].last, all[i].last);
		else
			all[kept++] = all[i];
	}
	g_array_set_size(ranges, kept);
}

bool ranges_contain(const GArray *ranges, uint64_t value)
{
	struct range wanted = { value, value };

	return ranges->len &&
	       bsearch(&wanted, ranges->data, ranges->len, sizeof(wanted), compare_overlap);
}
