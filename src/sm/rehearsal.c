#include "sm/rehearsal.h"

#include "plan/links.h"
#include "sm/core.h"

enum { EXAMPLES = 2 };

static void clear_effect(gpointer item)
{
	struct effect *effect = item;

	g_hash_table_unref(effect->ports);
	g_string_free(effect->examples, TRUE);
}

struct rehearsal *rehearsal_new(void)
{
	struct rehearsal *rehearsal = g_new0(struct rehearsal, 1);

	rehearsal->effects = g_array_new(FALSE, FALSE, sizeof(struct effect));
	g_array_set_clear_func(rehearsal->effects, clear_effect);
	rehearsal->shadows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	rehearsal->ratings = g_ptr_array_new_with_free_func(g_free);
	return rehearsal;
}

void rehearsal_free(struct rehearsal *rehearsal)
{
	g_array_unref(rehearsal->effects);
	g_hash_table_unref(rehearsal->shadows);
	g_ptr_array_unref(rehearsal->ratings);
	g_free(rehearsal->role);
	g_free(rehearsal);
}

const struct effect *rehearsal_effect(const struct rehearsal *rehearsal, uint16_t attribute,
				      const char *field)
{
	for (unsigned i = 0; i < rehearsal->effects->len; i++) {
		const struct effect *effect = &g_array_index(rehearsal->effects, struct effect, i);

		if (effect->attribute == attribute && g_strcmp0(effect->field, field) == 0)
			return effect;
	}
	return NULL;
}

static void count(struct sm *sm, const struct step *step, const char *field, const char *detail)
{
	uint16_t attribute = step->kind->attribute;

	if (!rehearsal_effect(sm->rehearsal, attribute, field)) {
		struct effect added = { attribute, field, 0, g_hash_table_new(NULL, NULL),
					g_string_new(NULL) };

		g_array_append_val(sm->rehearsal->effects, added);
	}

	struct effect *effect = (struct effect *)rehearsal_effect(sm->rehearsal, attribute, field);
	unsigned shown = g_hash_table_size(effect->ports);

	effect->writes++;
	if (!g_hash_table_add(effect->ports, GUINT_TO_POINTER(step->port)) || shown > EXAMPLES)
		return;
	if (shown == EXAMPLES)
		g_string_append(effect->examples, ", ...");
	else
		g_string_append_printf(effect->examples, "%s%s%s", shown ? ", " : "",
				       fabric_port_label(sm->fabric, step->port).text, detail);
}

static void count_fields(struct sm *sm, const struct step *step, const struct layout *layout,
			 const uint8_t *before, const uint8_t *after)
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
		count(sm, step, field->name, detail);
	}
}

static void pretend_port(struct sm *sm, const struct step *step, uint8_t *reply)
{
	const struct port_info *held = &port_at(sm, step->port)->info;
	uint8_t before[SMP_DATA_SIZE] = { 0 };
	struct port_info info;

	port_info_decode(&info, reply);
	info = link_after(held, &info);
	if (info.state == LINK_DOWN) {
		count(sm, step, "reset", "");
		info.state = LINK_INIT;
	}
	port_info_encode(&info, reply);
	port_info_encode(held, before);
	count_fields(sm, step, &port_info_layout, before, reply);
}

static void pretend_switch(struct sm *sm, const struct step *step, const uint8_t *reply)
{
	uint8_t before[SMP_DATA_SIZE] = { 0 };

	switch_info_encode(switch_info_at(sm, port_at(sm, step->port)->node), before);
	count_fields(sm, step, &switch_info_layout, before, reply);
}

bool rehearsal_answer(struct sm *sm, const struct step *step, uint8_t *reply)
{
	uint16_t attribute = step->kind->attribute;
	bool shadowed = attribute == ATTR_PORT_INFO || attribute == ATTR_SWITCH_INFO;
	gpointer key = GSIZE_TO_POINTER((gsize)step->port << 16 | attribute);

	if (step->kind->method == MAD_GET) {
		const uint8_t *shadow = g_hash_table_lookup(sm->rehearsal->shadows, key);

		if (shadow)
			memcpy(reply, shadow, SMP_DATA_SIZE);
		return shadow;
	}
	memcpy(reply, step->request.data, SMP_DATA_SIZE);
	if (attribute == ATTR_PORT_INFO)
		pretend_port(sm, step, reply);
	else if (attribute == ATTR_SWITCH_INFO)
		pretend_switch(sm, step, reply);
	else
		count(sm, step, NULL, "");
	if (shadowed)
		g_hash_table_insert(sm->rehearsal->shadows, key, g_memdup2(reply, SMP_DATA_SIZE));
	return true;
}
