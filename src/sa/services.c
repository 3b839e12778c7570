#include "sa/services.h"

#include "sa/registrations.h"
#include "sa/slots.h"
#include "sa/values.h"

enum { SERVICES_MAX = 1 << 17 };

struct service {
	struct service_record record;
	uint64_t expires_us;
	struct sa_client *holder;
	GList link;
	uint32_t endpoint; /* the holder's */
	uint32_t slot;
};

struct services {
	struct slots slots;
	uint64_t next_expiry_us; /* no lease ends before */
};

struct services *services_new(void)
{
	struct services *services = g_new(struct services, 1);

	slots_init(&services->slots);
	services->next_expiry_us = NEVER;
	return services;
}

void services_free(struct services *services)
{
	slots_clear(&services->slots);
	g_free(services);
}

static void remove_service(struct sa *sa, struct service *service)
{
	g_queue_unlink(&service->holder->services, &service->link);
	slots_remove(&sa->services->slots, service->slot);
	sa->counters.services--;
	sa->change_count++;
}

void services_release(struct sa *sa, struct sa_client *client)
{
	while (client->services.head)
		remove_service(sa, client->services.head->data);
}

/* Leases count whole seconds, so one search a second is enough. */
uint64_t services_run(struct sa *sa)
{
	struct services *services = sa->services;

	if (sa->now_us < services->next_expiry_us)
		return services->next_expiry_us;
	services->next_expiry_us = NEVER;
	for (guint slot = 0; slot < services->slots.items->len; slot++) {
		struct service *service = slots_get(&services->slots, slot);

		if (service && service->expires_us <= sa->now_us)
			remove_service(sa, service);
		else if (service)
			services->next_expiry_us =
				MIN(services->next_expiry_us, service->expires_us);
	}
	services->next_expiry_us = MAX(services->next_expiry_us, sa->now_us + SECONDS(1));
	return services->next_expiry_us;
}

static struct service_record with_lease_left(const struct sa *sa, const struct service *service)
{
	struct service_record record = service->record;

	if (service->expires_us != NEVER)
		record.lease_s =
			(MAX(service->expires_us, sa->now_us) - sa->now_us + SECONDS(1) - 1) /
			SECONDS(1);
	return record;
}

static struct service *find(const struct sa_client *holder, const struct service_record *record)
{
	for (GList *link = holder->services.head; link; link = link->next) {
		struct service *service = link->data;

		if (service->record.id == record->id && service->record.pkey == record->pkey &&
		    gid_equal(service->record.gid, record->gid))
			return service;
	}
	return NULL;
}

static void store(struct sa *sa, uint32_t endpoint, const struct service_record *record)
{
	struct sa_client *holder = sa_client_of(sa, endpoint);
	struct service *service = find(holder, record);

	if (!service) {
		service = g_new0(struct service, 1);
		service->holder = holder;
		service->endpoint = endpoint;
		service->link.data = service;
		service->slot = slots_add(&sa->services->slots, service);
		g_queue_push_tail_link(&holder->services, &service->link);
		sa->counters.services++;
	}
	service->record = *record;
	service->expires_us = record->lease_s == SERVICE_LEASE_FOREVER
				      ? NEVER
				      : sa->now_us + SECONDS(record->lease_s);
	sa->services->next_expiry_us = MIN(sa->services->next_expiry_us, service->expires_us);
	sa->change_count++;
}

/* Programs often leave the prefix 0, so only the GUID counts. It may be of an absent port. */
static uint32_t endpoint_of(const struct sa *sa, const struct service_record *record)
{
	uint32_t endpoint = fabric_find_endpoint(sa->view->fabric, gid_guid(record->gid));

	if (fabric_is_guest(sa->view->fabric, endpoint) && !endpoint_is_addressed(sa, endpoint))
		return NO_INDEX;
	return endpoint != NO_INDEX ? endpoint : sa_endpoint_of_alias(sa, gid_guid(record->gid));
}

/* The manager's own port holds what a trusted requester registered for a GID of no port. */
static uint32_t holder_of(const struct sa *sa, uint32_t endpoint)
{
	return endpoint != NO_INDEX ? endpoint
				    : sa->view->fabric->ports[sa->view->own_port].endpoint;
}

static void reply_service(const struct sa_request *request, struct service_record result)
{
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!request->trusted)
		memset(result.key, 0, sizeof(result.key));
	service_record_encode(&result, record);
	sa_reply_record(request, record);
}

static enum sa_status read_change(const struct sa_request *request, struct service_record *record,
				  struct sa_client **holder)
{
	service_record_decode(record, request->data);

	/* A Delete goes by ID, GID and P_Key whatever its mask: programs send back what they got.
	 */
	if (request->header.method == MAD_SET &&
	    !request_has(request, SERVICE_MASK_ID | SERVICE_MASK_GID))
		return SA_MISSING_COMPONENTS;

	uint32_t endpoint = endpoint_of(request->sa, record);

	if (!request_may_act_for(request, endpoint))
		return SA_DENIED;
	*holder = sa_client_of(request->sa, holder_of(request->sa, endpoint));
	return SA_OK;
}

static enum sa_status check_room(const struct sa_request *request, const struct sa_client *holder)
{
	struct sa *sa = request->sa;

	return request_has_room(request, holder->services.length,
				config_port_max_services(sa_config(sa)), "services for a port",
				"see sa_port_max_services and sa_etm_max_num_srvcs") &&
			       request_has_room(request, sa->counters.services, SERVICES_MAX,
						"services in all", "see `saquery SR`")
		       ? SA_OK
		       : SA_NO_RESOURCES;
}

void services_register(const struct sa_request *request)
{
	struct service_record record;
	struct sa_client *holder;
	enum sa_status status = read_change(request, &record, &holder);

	if (!status && pkey_partition(record.pkey) && !request_sees_partition(request, record.pkey))
		status = SA_INVALID;
	if (!status && !find(holder, &record))
		status = check_room(request, holder);
	if (status) {
		sa_reply_status(request, status);
		return;
	}
	if (!request_has(request, SERVICE_MASK_LEASE))
		record.lease_s = SERVICE_LEASE_FOREVER;
	store(request->sa, holder_of(request->sa, endpoint_of(request->sa, &record)), &record);
	reply_service(request, record);
}

void services_delete(const struct sa_request *request)
{
	struct service_record record;
	struct sa_client *holder;
	enum sa_status status = read_change(request, &record, &holder);
	struct service *service = status ? NULL : find(holder, &record);

	if (!service) {
		sa_reply_status(request, status ? status : SA_NO_RECORDS);
		return;
	}
	reply_service(request, with_lease_left(request->sa, service));
	remove_service(request->sa, service);
}

/* The partition alone is not enough: its limited members must not learn of each other. */
static bool is_visible(const struct sa_request *request, const struct service *service)
{
	return request_sees(request, service->endpoint) &&
	       (!pkey_partition(service->record.pkey) ||
		request_sees_partition(request, service->record.pkey));
}

static void visit_service(struct sa_table *table, uint64_t slot)
{
	const struct sa *sa = table->request.sa;
	const struct service *service = slots_get(&sa->services->slots, slot);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!service || service->expires_us <= sa->now_us)
		return;

	struct service_record result = with_lease_left(sa, service);

	service_record_encode(&result, record);
	if (!record_filter_matches(&table->filter, record) || !is_visible(&table->request, service))
		return;
	if (!table->request.trusted) {
		memset(result.key, 0, sizeof(result.key));
		service_record_encode(&result, record);
	}
	sa_table_add(table, record);
}

void services_query(const struct sa_request *request)
{
	sa_table_answer(sa_table_new(request, request->header.mask, visit_service,
				     request->sa->services->slots.items->len));
}

void services_list(const struct sa *sa, GArray *list)
{
	for (guint slot = 0; slot < sa->services->slots.items->len; slot++) {
		const struct service *service = slots_get(&sa->services->slots, slot);

		if (service) {
			struct service_record record = with_lease_left(sa, service);

			g_array_append_val(list, record);
		}
	}
}

bool services_adopt(struct sa *sa, const struct service_record *record)
{
	uint32_t endpoint = endpoint_of(sa, record);
	uint32_t limit = config_port_max_services(sa_config(sa));

	if (endpoint == NO_INDEX || sa->counters.services >= SERVICES_MAX ||
	    (limit && sa_client_of(sa, endpoint)->services.length >= limit))
		return false;
	store(sa, endpoint, record);
	return true;
}
