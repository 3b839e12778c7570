/* Reads, writes and compares the value of one option, according to its kind. */
#include "config/options.h"
#include "config/words.h"

#define UNSET_TEXT "(null)"

enum { CC_SHIFT_MAX = 3, CC_MULTIPLIER_MAX = 0x3fff, LIST_ITEMS_MAX = 2 * CC_TABLE_MAX };

static void *member(const struct option_row *row, const struct config *config)
{
	return (char *)config + row->offset;
}

static uint64_t load_number(const struct option_row *row, const void *place)
{
	switch (row->size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)place;
	case sizeof(uint16_t):
		return *(const uint16_t *)place;
	case sizeof(uint32_t):
		return *(const uint32_t *)place;
	default:
		return *(const uint64_t *)place;
	}
}

static void store_number(const struct option_row *row, void *place, uint64_t number)
{
	switch (row->size) {
	case sizeof(uint8_t):
		*(uint8_t *)place = number;
		break;
	case sizeof(uint16_t):
		*(uint16_t *)place = number;
		break;
	case sizeof(uint32_t):
		*(uint32_t *)place = number;
		break;
	default:
		*(uint64_t *)place = number;
	}
}

static bool is_unset(const char *value)
{
	return !*value || words_equal(value, UNSET_TEXT);
}

static bool parse_bool(bool *place, const char *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (unsigned i = 0; i < G_N_ELEMENTS(words); i++) {
		if (words_equal(value, words[i])) {
			*place = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_number(const struct option_row *row, void *place, const char *value)
{
	uint64_t number;
	bool valid = words_to_number(value, row->min, row->max, &number);

	if (!valid && (row->traits & OPTION_OR_255) && words_to_number(value, 255, 255, &number))
		valid = text_to_number(row->initial, 255, &number);
	if (valid)
		store_number(row, place, number);
	return valid;
}

static bool parse_choice(const struct option_row *row, void *place, const char *value)
{
	g_auto(GStrv) words = g_strsplit(row->choices, ", ", -1);

	for (unsigned i = 0; words[i]; i++) {
		if (words_equal(value, words[i])) {
			store_number(row, place, i);
			return true;
		}
	}
	return false;
}

static bool parse_text(const struct option_row *row, char **place, const char *value)
{
	/* A forgotten path must not pass for the wish to have no partitions. */
	if (!*value && (row->traits & OPTION_GUARD))
		return false;
	if (is_unset(value))
		value = row->traits & OPTION_REQUIRED ? row->initial : NULL;
	g_free(*place);
	*place = g_strdup(value);
	return true;
}

static bool parse_high_limit(int16_t *place, const char *value)
{
	uint64_t number;

	if (strcmp(value, "-1") == 0)
		*place = -1;
	else if (words_to_number(value, 0, 255, &number))
		*place = (int16_t)number;
	else
		return false;
	return true;
}

/* A list of numbers, or of pairs A:B if `max_second` is not 0. */
struct list {
	unsigned max_items, max_first, max_second;
	unsigned count;
	struct {
		uint64_t first, second;
	} items[CC_TABLE_MAX];
};

static bool parse_item(struct list *list, char *item)
{
	char *colon = strchr(item, ':');

	if (list->count == list->max_items || !colon != !list->max_second)
		return false;
	if (colon) {
		*colon = '\0';
		if (!words_to_number(g_strstrip(colon + 1), 0, list->max_second,
				     &list->items[list->count].second))
			return false;
	}
	return words_to_number(g_strstrip(item), 0, list->max_first,
			       &list->items[list->count++].first);
}

static bool parse_list(struct list *list, const char *value)
{
	g_auto(GStrv) items = g_strsplit(is_unset(value) ? "" : value, ",", LIST_ITEMS_MAX);

	for (char **item = items; *item; item++) {
		bool trailing_comma = !*g_strstrip(*item) && !item[1];

		if (!trailing_comma && !parse_item(list, *item))
			return false;
	}
	return true;
}

static bool parse_vlarb(struct vlarb_list *place, const char *value)
{
	struct list list = { VLARB_ENTRIES_MAX, VL_MANAGEMENT - 1, 255 };

	if (!parse_list(&list, value))
		return false;
	*place = (struct vlarb_list){ .count = list.count };
	for (unsigned i = 0; i < list.count; i++) {
		place->entries[i].vl = list.items[i].first;
		place->entries[i].weight = list.items[i].second;
	}
	return true;
}

static bool parse_sl2vl(struct sl2vl_list *place, const char *value)
{
	struct list list = { SL_COUNT, VL_MANAGEMENT };

	if (!parse_list(&list, value))
		return false;
	*place = (struct sl2vl_list){ .count = list.count };
	for (unsigned i = 0; i < list.count; i++)
		place->vls[i] = list.items[i].first;
	return true;
}

static bool parse_cc_table(struct cc_table *place, const char *value)
{
	struct list list = { CC_TABLE_MAX, CC_SHIFT_MAX, CC_MULTIPLIER_MAX };

	if (!parse_list(&list, value))
		return false;
	*place = (struct cc_table){ .count = list.count };
	for (unsigned i = 0; i < list.count; i++)
		place->entries[i] = (struct cc_entry){ list.items[i].first, list.items[i].second };
	return true;
}

static bool parse_cc_entry(struct cc_entry *place, const char *value)
{
	struct cc_table table;

	if (!parse_cc_table(&table, value) || table.count != 1)
		return false;
	*place = table.entries[0];
	return true;
}

static bool parse_port_mask(uint8_t *place, const char *value)
{
	const char *digits = value + (g_ascii_strncasecmp(value, "0x", 2) == 0 ? 2 : 0);
	size_t count = strlen(digits);

	if (!count || count > 2 * CC_PORT_MASK_BYTES ||
	    strspn(digits, "0123456789abcdefABCDEF") != count)
		return false;
	memset(place, 0, CC_PORT_MASK_BYTES);
	for (size_t i = 0; i < count; i++)
		place[CC_PORT_MASK_BYTES - 1 - i / 2] |= g_ascii_xdigit_value(digits[count - 1 - i])
							 << (i % 2 * 4);
	return true;
}

static bool parse_per_sl(const struct option_row *row, uint16_t *place, const char *value)
{
	g_autofree char *copy = g_strdup(value);
	char *rest = copy;
	uint64_t sl, number;

	if (!words_to_number(words_take(&rest), 0, SL_COUNT - 1, &sl) ||
	    !words_to_number(rest, 0, row->max, &number))
		return false;
	place[sl] = number;
	return true;
}

/* A lone 0 is the list that is set and empty. */
static bool parse_guid_list(struct guid_list *place, const char *value)
{
	g_auto(GStrv) words = g_strsplit_set(value, ",; \t", LIST_ITEMS_MAX);
	struct guid_list list = { .is_set = !words_equal(value, UNSET_TEXT) };
	unsigned given = 0;

	for (char **word = words; list.is_set && *word; word++) {
		uint64_t guid;

		if (!**word)
			continue;
		if (!words_to_number(*word, 0, UINT64_MAX, &guid) || ++given > ALLOWED_SMS_MAX)
			return false;
		if (guid)
			list.guids[list.count++] = guid;
	}
	*place = list;
	return given || !list.is_set;
}

static bool parse(const struct option_row *row, void *place, const char *value)
{
	switch (row->kind) {
	case OPTION_BOOL:
		return parse_bool(place, value);
	case OPTION_NUMBER:
		return parse_number(row, place, value);
	case OPTION_CHOICE:
		return parse_choice(row, place, value);
	case OPTION_TEXT:
		return parse_text(row, place, value);
	case OPTION_HIGH_LIMIT:
		return parse_high_limit(place, value);
	case OPTION_VLARB:
		return parse_vlarb(place, value);
	case OPTION_SL2VL:
		return parse_sl2vl(place, value);
	case OPTION_PORT_MASK:
		return parse_port_mask(place, value);
	case OPTION_CC_ENTRY:
		return parse_cc_entry(place, value);
	case OPTION_CC_TABLE:
		return parse_cc_table(place, value);
	case OPTION_PER_SL:
		return parse_per_sl(row, place, value);
	case OPTION_GUID_LIST:
		return parse_guid_list(place, value);
	default:
		return false;
	}
}

char *option_allowed(const struct option_row *row)
{
	static const char *const fixed[] = {
		[OPTION_BOOL] = "TRUE or FALSE",
		[OPTION_TEXT] = "a text, or (null) for none",
		[OPTION_HIGH_LIMIT] = "0 to 255, or -1 for unset",
		[OPTION_VLARB] =
			"up to 64 pairs VL:weight with commas, VL 0 to 14, weight 0 to 255",
		[OPTION_SL2VL] = "up to 16 VLs from 0 to 15, with commas",
		[OPTION_PORT_MASK] = "up to 64 hexadecimal digits, with port 0 last",
		[OPTION_CC_ENTRY] = "shift:multiplier, at most 3:16383",
		[OPTION_CC_TABLE] = "up to 128 pairs shift:multiplier with commas, at most 3:16383",
		[OPTION_GUID_LIST] =
			"up to 64 port GUIDs with commas, 0 for none, or (null) for any",
		[OPTION_ACTION] = NULL,
	};

	if (row->kind == OPTION_CHOICE)
		return g_strdup(row->choices);
	if (row->kind == OPTION_PER_SL)
		return g_strdup_printf("an SL from 0 to 15, then 0 to %" PRIu64, row->max);
	if (row->kind != OPTION_NUMBER)
		return g_strdup(fixed[row->kind]);
	if (row->max == UINT64_MAX)
		return g_strdup("0x and up to 16 hexadecimal digits");
	return g_strdup_printf("%" PRIu64 " to %" PRIu64 "%s", row->min, row->max,
			       row->traits & OPTION_OR_255 ? ", or 255" : "");
}

bool option_set(const struct option_row *row, struct config *config, const char *value,
		GError **error)
{
	if (parse(row, member(row, config), value)) {
		config->given[row - option_rows] = true;
		return true;
	}

	g_autofree char *allowed = option_allowed(row);

	if (!*value)
		return error_set(error, "the value is missing; allowed: %s", allowed);
	/* Where a line break was lost, any value may have a secret key in its tail. */
	if ((row->traits & OPTION_SECRET) || strcasestr(value, "key"))
		return error_set(error, "the value is not valid; allowed: %s", allowed);
	return error_set(error, "'%s' is not valid%s; allowed: %s", SHOWN(value),
			 value[0] == '0' && g_ascii_isdigit(value[1]) ? " (mind the leading 0)"
								      : "",
			 allowed);
}

static void format_per_sl(GString *text, const uint16_t *values)
{
	g_string_append_printf(text, "0 %u", values[0]);
	for (unsigned sl = 1; sl < SL_COUNT; sl++)
		if (values[sl])
			g_string_append_printf(text, "\n%u %u", sl, values[sl]);
}

/* Each item is followed by a comma. */
static void format_list(GString *text, enum option_kind kind, const void *place)
{
	const struct vlarb_list *vlarb = place;
	const struct sl2vl_list *sl2vl = place;
	const struct guid_list *guids = place;

	if (kind == OPTION_VLARB) {
		for (unsigned i = 0; i < vlarb->count; i++)
			g_string_append_printf(text, "%u:%u,", vlarb->entries[i].vl,
					       vlarb->entries[i].weight);
	} else if (kind == OPTION_GUID_LIST) {
		for (unsigned i = 0; i < guids->count; i++)
			g_string_append_printf(text, GUID_FORMAT ",", guids->guids[i]);
		if (guids->is_set && !guids->count)
			g_string_append(text, "0,");
	} else if (kind == OPTION_SL2VL) {
		for (unsigned i = 0; i < sl2vl->count; i++)
			g_string_append_printf(text, "%u,", sl2vl->vls[i]);
	} else {
		const struct cc_table *table = kind == OPTION_CC_TABLE ? place : NULL;
		const struct cc_entry *entries = table ? table->entries : place;

		for (unsigned i = 0; i < (table ? table->count : 1U); i++)
			g_string_append_printf(text, "%u:%u,", entries[i].shift,
					       entries[i].multiplier);
	}
}

static char *format_number(const struct option_row *row, const void *place)
{
	uint64_t number = load_number(row, place);

	if (row->kind == OPTION_CHOICE) {
		g_auto(GStrv) words = g_strsplit(row->choices, ", ", -1);

		return g_strdup(words[number]);
	}
	if (row->traits & OPTION_HEX)
		return g_strdup_printf("0x%0*" PRIx64, (int)(2 * row->size), number);
	return g_strdup_printf("%" PRIu64, number);
}

static char *format_compound(const struct option_row *row, const void *place)
{
	GString *text = g_string_new(NULL);

	if (row->kind == OPTION_PER_SL) {
		format_per_sl(text, place);
	} else if (row->kind == OPTION_PORT_MASK) {
		g_string_append(text, "0x");
		for (unsigned i = 0; i < CC_PORT_MASK_BYTES; i++)
			g_string_append_printf(text, "%02x", ((const uint8_t *)place)[i]);
	} else {
		format_list(text, row->kind, place);
		if (text->len)
			g_string_truncate(text, text->len - 1);
		else
			g_string_append(text, UNSET_TEXT);
	}
	return g_string_free(text, FALSE);
}

char *option_format(const struct option_row *row, const struct config *config)
{
	const void *place = member(row, config);

	switch (row->kind) {
	case OPTION_BOOL:
		return g_strdup(*(const bool *)place ? "TRUE" : "FALSE");
	case OPTION_NUMBER:
	case OPTION_CHOICE:
		return format_number(row, place);
	case OPTION_TEXT:
		return g_strdup(*(char *const *)place ? *(char *const *)place : UNSET_TEXT);
	case OPTION_HIGH_LIMIT:
		return g_strdup_printf("%d", *(const int16_t *)place);
	case OPTION_ACTION:
		return g_strdup("");
	default:
		return format_compound(row, place);
	}
}

bool option_equal(const struct option_row *row, const struct config *a, const struct config *b)
{
	g_autofree char *first = option_format(row, a);
	g_autofree char *second = option_format(row, b);

	return strcmp(first, second) == 0;
}

void option_copy(const struct option_row *row, struct config *to, const struct config *from)
{
	if (row->kind == OPTION_TEXT) {
		char **text = member(row, to);

		g_free(*text);
		*text = g_strdup(*(char **)member(row, from));
	} else {
		memcpy(member(row, to), member(row, from), row->size);
	}
	to->given[row - option_rows] = from->given[row - option_rows];
}
