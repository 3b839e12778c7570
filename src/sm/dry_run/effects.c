#include "sm/dry_run/effects.h"

#include "config/config.h"
#include "sm/dry_run/reasons.h"

enum { EXAMPLES = 2 };

/* The changes that running jobs could notice come first, and are named even if there are none. */
static const struct headline {
	uint16_t attribute;
	const char *field, *title;
	bool always;
} headlines[] = {
	{ ATTR_PORT_INFO, "lid", "LIDs", true },
	{ ATTR_LFT, NULL, "Forwarding tables", true },
	{ ATTR_PKEY_TABLE, NULL, "P_Key tables", true },
	{ ATTR_PORT_INFO, "reset", "Links to reset", true },
	{ ATTR_PORT_INFO, "state", "Ports to activate" },
	{ ATTR_PORT_INFO, "sm_lid", "The master's LID" },
	{ ATTR_PORT_INFO, "client_reregister", "Requests to register again" },
	{ ATTR_SL2VL, NULL, "SL2VL tables, written unread" },
	{ ATTR_VL_ARBITRATION, NULL, "VL arbitration tables, written unread" },
};

static void clear_effect(gpointer item)
{
	struct effect *effect = item;

	g_hash_table_unref(effect->ports);
	g_string_free(effect->examples, TRUE);
}

void effects_init(struct effects *effects, const struct context *context)
{
	*effects = (struct effects){ context, g_array_new(FALSE, FALSE, sizeof(struct effect)) };
	g_array_set_clear_func(effects->list, clear_effect);
}

void effects_clear(struct effects *effects)
{
	g_array_unref(effects->list);
}

const struct effect *effects_find(const struct effects *effects, uint16_t attribute,
				  const char *field)
{
	for (unsigned i = 0; i < effects->list->len; i++) {
		const struct effect *effect = &g_array_index(effects->list, struct effect, i);

		if (effect->attribute == attribute && g_strcmp0(effect->field, field) == 0)
			return effect;
	}
	return NULL;
}

void effects_count(struct effects *effects, uint32_t port, uint16_t attribute, const char *field,
		   const char *detail)
{
	if (!effects_find(effects, attribute, field)) {
		struct effect added = { attribute, field, 0, g_hash_table_new(NULL, NULL),
					g_string_new(NULL) };

		g_array_append_val(effects->list, added);
	}

	struct effect *effect = (struct effect *)effects_find(effects, attribute, field);
	unsigned shown = g_hash_table_size(effect->ports);

	effect->writes++;
	if (!g_hash_table_add(effect->ports, GUINT_TO_POINTER(port)) || shown > EXAMPLES)
		return;
	if (shown == EXAMPLES)
		g_string_append(effect->examples, ", ...");
	else
		g_string_append_printf(effect->examples, "%s%s%s", shown ? ", " : "",
				       fabric_port_label(effects->context->fabric, port).text,
				       detail);
}

void effects_count_fields(struct effects *effects, uint32_t port, uint16_t attribute,
			  const struct layout *layout, const uint8_t *before, const uint8_t *after)
{
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];

		if (field->bit_width > 64)
			continue;

		uint64_t old = wire_get(before, field->bit_offset, field->bit_width);
		uint64_t new = wire_get(after, field->bit_offset, field->bit_width);
		char detail[64] = "";

		if (old == new)
			continue;
		/* The wide ones are the M_Key, which is secret, and the prefix. */
		if (field->bit_width > 1 && field->bit_width < 64 &&
		    strcmp(field->name, "state") != 0)
			g_snprintf(detail, sizeof(detail), " from %" PRIu64 " to %" PRIu64, old,
				   new);
		effects_count(effects, port, attribute, field->name, detail);
	}
}

static char *summarise(const struct effect *effect)
{
	unsigned ports = g_hash_table_size(effect->ports);
	bool whole = effect->attribute == ATTR_LFT || effect->attribute == ATTR_SWITCH_INFO;
	const char *const units[2][2] = { { "ports", "port" }, { "switches", "switch" } };
	char blocks[32] = "";

	if (!effect->field)
		g_snprintf(blocks, sizeof(blocks), "%u block%s on ", effect->writes,
			   effect->writes == 1 ? "" : "s");
	return g_strdup_printf("%s%u %s (%s)", blocks, ports, units[whole][ports == 1],
			       effect->examples->str);
}

/* `effect` is NULL for a kind of change that would not be made. */
static json_t *describe(const struct headline *kind, const struct effect *effect,
			const char *reason)
{
	g_autofree char *summary = effect ? summarise(effect) : g_strdup("none");

	return json_pack("{s:s, s:s?, s:s, s:b, s:I, s:I, s:s, s:s?}", "attribute",
			 smp_attribute_name(kind->attribute), "field", kind->field, "title",
			 kind->title, "jobs_notice", kind->always, "ports",
			 (json_int_t)(effect ? g_hash_table_size(effect->ports) : 0), "writes",
			 (json_int_t)(effect ? effect->writes : 0), "summary", summary, "reason",
			 effect ? reason : NULL);
}

static json_t *describe_uncounted(const char *attribute, const char *title, const char *summary,
				  const char *reason)
{
	return json_pack("{s:s, s:n, s:s, s:b, s:n, s:n, s:s, s:s}", "attribute", attribute,
			 "field", "title", title, "jobs_notice", false, "ports", "writes",
			 "summary", summary, "reason", reason);
}

/* A dry run knows no groups, so its multicast writes are not those of a real start. */
static bool is_told_elsewhere(const struct effect *effect)
{
	for (size_t i = 0; i < G_N_ELEMENTS(headlines); i++)
		if (headlines[i].attribute == effect->attribute &&
		    g_strcmp0(headlines[i].field, effect->field) == 0)
			return true;
	return effect->attribute == ATTR_MFT || g_strcmp0(effect->field, "mft_top") == 0;
}

json_t *effects_describe(const struct effects *effects, const char *reason_for_routes)
{
	const struct config *config = effects->context->config;
	json_t *list = json_array();

	for (const struct headline *kind = headlines; kind < headlines + G_N_ELEMENTS(headlines);
	     kind++) {
		const struct effect *effect = effects_find(effects, kind->attribute, kind->field);
		const char *reason = kind->attribute == ATTR_LFT
					     ? reason_for_routes
					     : reason_for_change(kind->attribute, kind->field);

		if (effect || kind->always)
			json_array_append_new(list, describe(kind, effect, reason));
	}
	for (unsigned i = 0; i < effects->list->len; i++) {
		const struct effect *effect = &g_array_index(effects->list, struct effect, i);
		g_autofree char *title =
			g_strjoin(" ", smp_attribute_name(effect->attribute), effect->field, NULL);
		struct headline kind = { effect->attribute, effect->field, title };

		if (!is_told_elsewhere(effect))
			json_array_append_new(
				list, describe(&kind, effect,
					       reason_for_change(kind.attribute, kind.field)));
	}
	if (!config->disable_multicast)
		json_array_append_new(
			list, describe_uncounted(smp_attribute_name(ATTR_MFT), "Multicast tables",
						 "rebuilt from the hosts' groups",
						 "the trees have to fit the verified routes"));
	if (config->congestion_control)
		json_array_append_new(
			list, describe_uncounted("CongestionControl", "Congestion control",
						 "written unread", "congestion_control is on"));
	return list;
}
