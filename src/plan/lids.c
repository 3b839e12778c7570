#include "plan/lids.h"

#include "wire/mad.h"

#include <stdlib.h>

/* A LID that is lent is a guest's, which a physical port takes if it finds no other. */
enum lid_use { LID_FREE, LID_RESERVED, LID_LENT, LID_TAKEN };

/* This part of all LIDs is never given to a new guest. */
enum { SPARE_DIVISOR = 64 };

struct plan {
	const struct lid_rules *rules;
	const struct guid2lid *stored;
	uint8_t use[LID_UNICAST_MAX + 1];
	/* For each worst use allowed and each LMC, the base below which nothing fits. */
	unsigned search_from[LID_TAKEN][8];
};

static bool claim(struct plan *plan, struct lid_request *request, unsigned base, enum lid_use worst)
{
	unsigned count = 1U << request->lmc;

	if (!base || base % count || base + count - 1 > plan->rules->top)
		return false;
	for (unsigned lid = base; lid < base + count; lid++)
		if (plan->use[lid] > worst)
			return false;
	memset(plan->use + base, request->is_guest ? LID_LENT : LID_TAKEN, count);
	request->lid = base;
	return true;
}

static unsigned stored_lid(const struct plan *plan, const struct lid_request *request)
{
	const struct lid_record *record = guid2lid_find(plan->stored, request->guid);

	return record ? record->first : 0;
}

static void keep_honored(struct plan *plan, struct lid_request *request)
{
	unsigned lid = stored_lid(plan, request);

	/* Of two live ports with one LID, the one it is stored for keeps it. */
	if (plan->rules->honor_stored || (request->live && request->found == lid))
		claim(plan, request, lid, LID_RESERVED);
}

static void keep_live(struct plan *plan, struct lid_request *request)
{
	if (request->live)
		claim(plan, request, request->found,
		      plan->rules->honor_stored ? LID_FREE : LID_RESERVED);
}

static void keep_stored(struct plan *plan, struct lid_request *request)
{
	claim(plan, request, stored_lid(plan, request), LID_RESERVED);
}

static void keep_found(struct plan *plan, struct lid_request *request)
{
	claim(plan, request, request->found, LID_FREE);
}

static void give_lowest(struct plan *plan, struct lid_request *request)
{
	for (enum lid_use worst = LID_FREE; !request->is_guest && worst < LID_TAKEN; worst++)
		for (unsigned *base = &plan->search_from[worst][request->lmc];
		     *base <= plan->rules->top; *base += 1U << request->lmc)
			if (claim(plan, request, *base, worst))
				return;
}

/* Guests come and go, so the highest of the stored LIDs are the least likely to be a host's. */
static void give_to_guests(struct plan *plan, const GPtrArray *open)
{
	unsigned top = plan->rules->top, unused = 0, lowest = 1, highest = top;

	for (unsigned lid = 1; lid <= top; lid++)
		unused += plan->use[lid] < LID_LENT;
	for (unsigned i = 0; i < open->len && unused > top / SPARE_DIVISOR; i++) {
		struct lid_request *request = open->pdata[i];

		if (request->lid || !request->is_guest)
			continue;
		while (lowest <= top && !claim(plan, request, lowest, LID_FREE))
			lowest++;
		while (!request->lid && !claim(plan, request, highest, LID_RESERVED))
			highest--;
		unused--;
	}
}

/* Essential ports first and guests last, then by GUID, so that the order of discovery does not
 * matter. */
static int compare_requests(gconstpointer left, gconstpointer right)
{
	const struct lid_request *a = *(const struct lid_request *const *)left;
	const struct lid_request *b = *(const struct lid_request *const *)right;

	if (a->essential != b->essential)
		return a->essential ? -1 : 1;
	if (a->is_guest != b->is_guest)
		return a->is_guest ? 1 : -1;
	return (a->guid > b->guid) - (a->guid < b->guid);
}

static void apply_rule(struct plan *plan, const GPtrArray *open,
		       void (*rule)(struct plan *, struct lid_request *))
{
	for (unsigned i = 0; i < open->len; i++)
		if (!((struct lid_request *)open->pdata[i])->lid)
			rule(plan, open->pdata[i]);
}

static void update_stored(struct guid2lid *stored, const GPtrArray *served)
{
	g_autofree uint64_t *owner = g_new0(uint64_t, LID_UNICAST_MAX + 1);

	for (unsigned i = 0; i < served->len; i++) {
		const struct lid_request *request = served->pdata[i];
		unsigned last = request->lid + (1U << request->lmc) - 1;

		if (!request->lid)
			continue;
		guid2lid_set(stored, request->guid, request->lid, last);
		for (unsigned lid = request->lid; lid <= last; lid++)
			owner[lid] = request->guid;
	}
	for (unsigned i = stored->records->len; i-- > 0;) {
		struct lid_record record = g_array_index(stored->records, struct lid_record, i);

		for (unsigned lid = record.first; lid <= MIN(record.last, LID_UNICAST_MAX); lid++)
			if (owner[lid] && owner[lid] != record.guid) {
				guid2lid_remove(stored, record.guid);
				break;
			}
	}
}

void lids_plan(struct lid_request *requests, size_t count, const struct lid_rules *rules,
	       struct guid2lid *stored)
{
	g_autofree struct plan *plan = g_new0(struct plan, 1);
	g_autoptr(GPtrArray) open = g_ptr_array_new();

	plan->rules = rules;
	plan->stored = stored;
	for (unsigned i = 0; !rules->ignore_former && i < stored->records->len; i++) {
		struct lid_record record = g_array_index(stored->records, struct lid_record, i);

		for (unsigned lid = record.first; lid <= MIN(record.last, LID_UNICAST_MAX); lid++)
			plan->use[lid] = LID_RESERVED;
	}
	for (size_t i = 0; i < count; i++)
		if (!claim(plan, &requests[i], requests[i].lid, LID_RESERVED)) {
			requests[i].lid = 0;
			g_ptr_array_add(open, &requests[i]);
		}
	g_ptr_array_sort(open, compare_requests);
	if (!rules->ignore_former) {
		apply_rule(plan, open, keep_honored);
		apply_rule(plan, open, keep_live);
		apply_rule(plan, open, keep_stored);
		apply_rule(plan, open, keep_found);
	}
	apply_rule(plan, open, give_lowest);
	give_to_guests(plan, open);
	for (size_t i = 0; i < count; i++)
		if (requests[i].is_guest && plan->use[requests[i].lid] == LID_TAKEN)
			requests[i].lid = 0;
	update_stored(stored, open);
}
