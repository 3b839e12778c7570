#include "sa/slots.h"

void slots_init(struct slots *slots)
{
	slots->items = g_ptr_array_new_with_free_func(g_free);
	slots->unused = g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

void slots_clear(struct slots *slots)
{
	g_ptr_array_unref(slots->items);
	g_array_unref(slots->unused);
}

uint32_t slots_add(struct slots *slots, void *item)
{
	if (!slots->unused->len) {
		g_ptr_array_add(slots->items, item);
		return slots->items->len - 1;
	}

	uint32_t slot = g_array_index(slots->unused, uint32_t, slots->unused->len - 1);

	g_array_set_size(slots->unused, slots->unused->len - 1);
	slots->items->pdata[slot] = item;
	return slot;
}

void slots_remove(struct slots *slots, uint32_t slot)
{
	g_clear_pointer(&slots->items->pdata[slot], g_free);
	g_array_append_val(slots->unused, slot);
}
