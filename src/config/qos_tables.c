#include "config/qos_tables.h"

#include "config/words.h"

enum { DATA_VLS = 15, DEFAULT_WEIGHT = 4, DEFAULT_VL_OF_SL15 = 7, OPERATIONAL_VLS_MAX = 5 };

enum qos_port_type qos_port_type(enum node_type type, unsigned port_number)
{
	if (type == NODE_SWITCH)
		return port_number ? QOS_SWE : QOS_SW0;
	return type == NODE_ROUTER ? QOS_RTR : QOS_CA;
}

/* A VL that the link lacks wraps round onto one that it has, as under OpenSM. */
static unsigned fold_vl(unsigned vl, unsigned operational_vls)
{
	return vl % (1U << (CLAMP(operational_vls, 1, OPERATIONAL_VLS_MAX) - 1));
}

uint64_t qos_sl2vl(const struct config *config, enum qos_port_type type, unsigned operational_vls)
{
	const struct sl2vl_list *list = &config->qos_options[type].sl2vl;
	uint64_t table = 0;

	if (!list->count)
		list = &config->qos_options[QOS_ANY].sl2vl;
	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		unsigned vl = sl < DATA_VLS ? sl : DEFAULT_VL_OF_SL15;

		if (list->count)
			vl = list->vls[sl];
		if (vl != VL_MANAGEMENT)
			vl = fold_vl(vl, operational_vls);
		table = sl2vl_with_vl(table, sl, vl);
	}
	return table;
}

uint8_t qos_high_limit(const struct config *config, enum qos_port_type type)
{
	int limit = config->qos_options[type].high_limit;

	return limit >= 0 ? limit : MAX(config->qos_options[QOS_ANY].high_limit, 0);
}

/* By default VL 0 has the high table to itself, and the others share the low one. */
static struct vlarb_list vlarb_list_for(const struct config *config, enum qos_port_type type,
					bool high)
{
	const struct qos_options *own = &config->qos_options[type];
	const struct qos_options *any = &config->qos_options[QOS_ANY];
	struct vlarb_list list = high ? own->vlarb_high : own->vlarb_low;

	if (!list.count)
		list = high ? any->vlarb_high : any->vlarb_low;
	if (list.count)
		return list;
	for (; list.count < DATA_VLS; list.count++) {
		list.entries[list.count].vl = list.count;
		list.entries[list.count].weight = high == (list.count == 0) ? DEFAULT_WEIGHT : 0;
	}
	return list;
}

unsigned qos_vlarb(const struct config *config, enum qos_port_type type, unsigned operational_vls,
		   unsigned low_capacity, unsigned high_capacity, unsigned number,
		   struct vlarb_block *block)
{
	INVARIANT(number >= 1 && number <= VLARB_BLOCKS);

	bool high = number > VLARB_BLOCKS / 2;
	struct vlarb_list list = vlarb_list_for(config, type, high);
	unsigned capacity = high ? high_capacity : low_capacity;
	unsigned first = (number - 1) % 2 * VLARB_BLOCK_ENTRIES;
	unsigned count = capacity > first ? MIN(capacity - first, VLARB_BLOCK_ENTRIES) : 0;

	memset(block, 0, sizeof(*block));
	for (unsigned i = 0; i < count; i++) {
		block->entries[i].vl = fold_vl(list.entries[first + i].vl, operational_vls);
		block->entries[i].weight = list.entries[first + i].weight;
	}
	return count;
}

/* A bit for each VL that has a weight in either table. */
static unsigned served_vls(const struct config *config, enum qos_port_type type)
{
	unsigned vls = 0;

	for (unsigned high = 0; high < 2; high++) {
		struct vlarb_list list = vlarb_list_for(config, type, high);

		for (unsigned i = 0; i < list.count; i++)
			if (list.entries[i].weight)
				vls |= 1U << fold_vl(list.entries[i].vl, config->max_op_vls);
	}
	return vls;
}

void qos_check(const struct config *config, uint16_t sls, GPtrArray *warnings)
{
	static const char *const names[QOS_ANY] = { "adapters", "port 0 of switches",
						    "switch ports", "routers" };

	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		g_autoptr(GString) dropped = g_string_new(NULL);
		g_autoptr(GString) starved = g_string_new(NULL);

		for (unsigned type = 0; type < QOS_ANY && (sls & 1U << sl); type++) {
			unsigned vl = sl2vl_vl(qos_sl2vl(config, type, config->max_op_vls), sl);
			GString *where = vl == VL_MANAGEMENT ? dropped : starved;
			bool served =
				config->max_op_vls == 1 || served_vls(config, type) & 1U << vl;

			if (vl == VL_MANAGEMENT || !served)
				g_string_append_printf(where, "%s%s", where->len ? ", " : "",
						       names[type]);
		}
		if (dropped->len)
			notices_add(warnings,
				    "SL %u is in use but mapped to VL15, which drops it, on %s", sl,
				    dropped->str);
		if (starved->len)
			notices_add(warnings,
				    "SL %u is in use but its VL has no weight in either "
				    "arbitration table, on %s",
				    sl, starved->str);
	}
}
