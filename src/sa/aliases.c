#include "sa/aliases.h"

#include "base/guid_map.h"
#include "sa/groups.h"
#include "sa/records.h"
#include "sa/reports.h"

/* A GUID that the SA assigns is this OUI, sm_assigned_guid, a zero byte and 24 bits of count. */
enum { ASSIGNED_OUI = 0x001405, ASSIGNED_COUNT_MASK = 0xffffff };

static uint64_t alias_at(const struct sa_client *client, unsigned index)
{
	return client && index < client->alias_blocks * GUID_BLOCK_GUIDS ? client->aliases[index]
									 : 0;
}

bool aliases_block(const struct sa *sa, uint32_t endpoint, unsigned block,
		   uint64_t guids[GUID_BLOCK_GUIDS])
{
	const struct sa_client *client = sa_client_find(sa, endpoint);

	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++)
		guids[i] = alias_at(client, block * GUID_BLOCK_GUIDS + i);
	if (!block)
		guids[0] = sa->view->fabric->endpoints[endpoint].guid;
	return client && block < client->alias_blocks;
}

static void retire(struct sa *sa, uint32_t endpoint, uint64_t guid)
{
	GQueue *memberships = &sa_client_find(sa, endpoint)->memberships;

	/* Ending one membership can end others of the list with its group, so start over. */
	for (GList *link = memberships->head; link;) {
		struct member *member = link->data;

		link = link->next;
		if (member->guid == guid) {
			groups_remove_member(sa, member);
			link = memberships->head;
		}
	}
	guid_map_remove(sa->endpoint_of_alias, guid);
	sa->counters.aliases--;
	reports_publish_endpoint(sa, TRAP_GID_OUT_OF_SERVICE, endpoint, guid);
}

/* `guid` is 0 for none, and otherwise unused. */
static void put(struct sa *sa, uint32_t endpoint, unsigned index, uint64_t guid)
{
	struct sa_client *client = sa_client_find(sa, endpoint);
	uint64_t old = alias_at(client, index);
	unsigned held = client->alias_blocks * GUID_BLOCK_GUIDS;

	if (old == guid)
		return;
	if (index >= held) {
		client->alias_blocks = index / GUID_BLOCK_GUIDS + 1;

		unsigned needed = client->alias_blocks * GUID_BLOCK_GUIDS;

		client->aliases = g_renew(uint64_t, client->aliases, needed);
		memset(client->aliases + held, 0, (needed - held) * sizeof(uint64_t));
	}
	client->aliases[index] = guid;
	if (old)
		retire(sa, endpoint, old);
	if (guid) {
		guid_map_set(sa->endpoint_of_alias, guid, endpoint);
		sa->counters.aliases++;
		reports_publish_endpoint(sa, TRAP_GID_IN_SERVICE, endpoint, guid);
	}
	if (!client->aliases_changed)
		g_queue_push_tail(&sa->changed_aliases, GUINT_TO_POINTER(endpoint));
	client->aliases_changed = true;
	sa->change_count++;
}

void aliases_release(struct sa *sa, uint32_t endpoint)
{
	for (unsigned i = 0; i < sa_client_find(sa, endpoint)->alias_blocks * GUID_BLOCK_GUIDS; i++)
		put(sa, endpoint, i, 0);
}

void aliases_evict(struct sa *sa, uint64_t guid)
{
	uint32_t endpoint = sa_endpoint_of_alias(sa, guid);
	unsigned index = 0;

	if (endpoint == NO_INDEX)
		return;
	sa_warn(sa, WARNING_DENIED,
		"SA: %s loses its alias " GUID_FORMAT ", which is the GUID of a new port",
		fabric_endpoint_label(sa->view->fabric, endpoint).text, guid);
	while (alias_at(sa_client_find(sa, endpoint), index) != guid)
		index++;
	put(sa, endpoint, index, 0);
}

static bool is_unused(const struct sa *sa, uint64_t guid)
{
	return fabric_find_endpoint(sa->view->fabric, guid) == NO_INDEX &&
	       sa_endpoint_of_alias(sa, guid) == NO_INDEX;
}

/* 2^24 GUIDs are more than 49,151 ports can hold, so the search ends. */
static uint64_t assign_guid(struct sa *sa)
{
	uint64_t guid;

	do
		guid = (uint64_t)ASSIGNED_OUI << 40 |
		       (uint64_t)sa_config(sa)->sm_assigned_guid << 32 |
		       (++sa->last_assigned_alias & ASSIGNED_COUNT_MASK);
	while (!is_unused(sa, guid));
	return guid;
}

static unsigned guid_capacity(const struct sa *sa, uint32_t endpoint)
{
	if (sa->view->fabric->endpoints[endpoint].vport)
		return 0; /* the table is the physical port's */
	return MAX(fabric_port_under(sa->view->fabric, endpoint)->info.guid_cap, 1);
}

/* Returns what the entry then holds, or 0 if the GUID was refused. */
static uint64_t set_alias(const struct sa_request *request, uint32_t endpoint, unsigned index,
			  uint64_t guid)
{
	struct sa *sa = request->sa;
	uint64_t old = alias_at(sa_client_of(sa, endpoint), index);

	if (index >= guid_capacity(sa, endpoint))
		return 0;
	if (!guid)
		guid = old ? old : assign_guid(sa);
	if (guid != old && !is_unused(sa, guid)) {
		sa_warn(sa, WARNING_DENIED,
			"SA: %s cannot have the alias GUID " GUID_FORMAT ", which is in use",
			fabric_endpoint_label(sa->view->fabric, endpoint).text, guid);
		return 0;
	}
	put(sa, endpoint, index, guid);
	return guid;
}

static enum sa_status check_change(const struct sa_request *request,
				   const struct guid_record *asked, uint32_t endpoint)
{
	if (!request_has(request, MASK_LID | GUID_MASK_BLOCK))
		return SA_MISSING_COMPONENTS;
	if (!endpoint_is_addressed(request->sa, endpoint))
		return SA_NO_RECORDS;
	if (!request_may_act_for(request, endpoint))
		return SA_DENIED;
	if (asked->block * GUID_BLOCK_GUIDS >= guid_capacity(request->sa, endpoint))
		return SA_NO_RECORDS;

	/* The first GUID is the port's own. */
	return !asked->block && request_has(request, GUID_MASK_FIRST_GUID) ? SA_INVALID : SA_OK;
}

void aliases_change(const struct sa_request *request)
{
	struct sa *sa = request->sa;
	uint64_t wanted[GUID_BLOCK_GUIDS], result[GUID_BLOCK_GUIDS];
	uint8_t record[RECORD_SIZE_MAX] = { 0 };
	struct guid_record block;

	guid_record_decode(&block, request->data);
	guid_block_decode(wanted, block.guids);

	uint32_t endpoint = fabric_endpoint_of_lid(sa->view->fabric, block.lid);
	enum sa_status status = check_change(request, &block, endpoint);

	if (status) {
		sa_reply_status(request, status);
		return;
	}
	sa_client_of(sa, endpoint);
	aliases_block(sa, endpoint, block.block, result);
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++) {
		unsigned index = block.block * GUID_BLOCK_GUIDS + i;

		if (!request_has(request, GUID_MASK_FIRST_GUID << i))
			continue;
		if (request->header.method == MAD_SET) {
			result[i] = set_alias(request, endpoint, index, wanted[i]);
		} else {
			put(sa, endpoint, index, 0);
			result[i] = 0;
		}
	}
	guid_block_encode(result, block.guids);
	guid_record_encode(&block, record);
	sa_reply_record(request, record);
}

static void visit_lid(struct sa_table *table, uint64_t lid)
{
	const struct sa *sa = table->request.sa;
	uint32_t endpoint = sa_table_endpoint_at(table, lid);
	struct guid_record block = { .lid = lid };
	uint8_t record[RECORD_SIZE_MAX] = { 0 };
	uint64_t guids[GUID_BLOCK_GUIDS];

	for (; endpoint != NO_INDEX && block.block * GUID_BLOCK_GUIDS < guid_capacity(sa, endpoint);
	     block.block++) {
		aliases_block(sa, endpoint, block.block, guids);
		guid_block_encode(guids, block.guids);
		guid_record_encode(&block, record);
		sa_table_offer(table, record);
	}
}

void aliases_query(const struct sa_request *request)
{
	sa_table_answer(sa_table_over_lids(request, request->header.mask, visit_lid));
}

void aliases_list(const struct sa *sa, GArray *list)
{
	for (uint32_t endpoint = 0; sa->counters.aliases && endpoint < sa->clients->len;
	     endpoint++) {
		const struct sa_client *client = sa_client_find(sa, endpoint);

		for (unsigned block = 0; client && block < client->alias_blocks; block++) {
			struct registered_aliases listed = {
				client->guid, sa->view->fabric->endpoints[endpoint].lid, block
			};

			aliases_block(sa, endpoint, block, listed.guids);
			if (registered_aliases_any(&listed))
				g_array_append_val(list, listed);
		}
	}
}

bool aliases_adopt(struct sa *sa, const struct registered_aliases *block)
{
	uint32_t endpoint = fabric_find_endpoint(sa->view->fabric, block->port_guid);

	if (!endpoint_is_addressed(sa, endpoint))
		return false;
	sa_client_of(sa, endpoint);
	for (unsigned i = 0; i < GUID_BLOCK_GUIDS; i++) {
		unsigned index = block->block * GUID_BLOCK_GUIDS + i;

		if (index && index < guid_capacity(sa, endpoint) && block->guids[i] &&
		    is_unused(sa, block->guids[i]))
			put(sa, endpoint, index, block->guids[i]);
	}
	return true;
}
