#include "sa/values.h"

uint16_t pkeys_lookup(const struct pkey_list *table, uint16_t pkey)
{
	uint16_t best = 0;

	if (!pkey_partition(pkey))
		return 0;
	for (unsigned i = 0; i < table->count && !(best & PKEY_FULL); i++)
		if (pkey_partition(table->keys[i]) == pkey_partition(pkey))
			best = table->keys[i];
	return best;
}

bool pkeys_admit(const struct pkey_list *table, uint16_t pkey)
{
	if (!pkey_partition(pkey))
		return false;
	for (unsigned i = 0; i < table->count; i++)
		if (pkey_partition(table->keys[i]) == pkey_partition(pkey) &&
		    (table->keys[i] | pkey) & PKEY_FULL)
			return true;
	return false;
}

bool pkeys_shared(const struct pkey_list *one, const struct pkey_list *other)
{
	for (unsigned i = 0; i < one->count; i++)
		if (one->keys[i] && pkeys_admit(other, one->keys[i]))
			return true;
	return false;
}

bool selection_allows(struct selection selection, int64_t value)
{
	switch (selection.selector) {
	case SELECT_GREATER:
		return value > selection.value;
	case SELECT_LESS:
		return value < selection.value;
	case SELECT_EXACTLY:
		return value == selection.value;
	default:
		return true;
	}
}

int64_t selection_highest(struct selection selection, int64_t ceiling)
{
	int64_t value = ceiling;

	if (selection.selector == SELECT_LESS)
		value = MIN(ceiling, selection.value - 1);
	if (selection.selector == SELECT_EXACTLY)
		value = MIN(ceiling, selection.value);
	return selection_allows(selection, value) ? value : -1;
}

/* A port that runs at a speed or width knows its codes, whatever its masks say. */
uint16_t port_rate_knowledge(const struct fabric *fabric, uint32_t port)
{
	static const uint16_t by_speed[SPEED_COUNT] = {
		[SPEED_HDR] = CAP2_HDR, [SPEED_NDR] = CAP2_NDR, [SPEED_XDR] = CAP2_XDR
	};
	const struct port_info *info = &fabric->ports[port].info;

	return (info->capabilities & CAP_MASK2 ? info->capabilities2 : 0) |
	       by_speed[link_speed_active(info, info)] |
	       (info->width_active == WIDTH_2X ? CAP2_WIDTH_2X : 0);
}
