#include "sa/table.h"

enum {
	SLICE_WORK = 2048, /* a fraction of a millisecond */
	TABLES_WAITING_MAX = 256,
	PORT_TABLES_WAITING_MAX = 8,
};

static size_t result_size(const struct sa_request *request)
{
	return sa_record_size(sa_reply_header(request, SA_OK).attribute);
}

struct sa_table *sa_table_new(const struct sa_request *request, uint64_t mask,
			      void (*step)(struct sa_table *table, uint64_t item), uint64_t end)
{
	struct sa_table *table = g_new0(struct sa_table, 1);

	memcpy(table->query, request->data, SA_DATA_SIZE);
	table->request = *request;
	table->request.data = table->query;
	table->request.data_size = SA_DATA_SIZE;
	table->step = step;
	table->end = end;
	table->record_size = result_size(request);
	table->started_us = request->sa->now_us;
	table->reply = g_byte_array_sized_new(MAD_SIZE);
	g_byte_array_append(table->reply, (uint8_t[SA_HEADER_SIZE]){ 0 }, SA_HEADER_SIZE);
	record_filter_init(&table->filter, request->header.attribute, mask, table->query);
	return table;
}

static void table_free(struct sa_table *table)
{
	g_byte_array_unref(table->reply);
	g_free(table->plan);
	g_free(table);
}

static uint64_t reply_room(const struct sa *sa)
{
	return (uint64_t)sa_config(sa)->sa_max_reply_mib << 20;
}

bool request_fits(const struct sa_request *request, uint64_t records)
{
	struct sa *sa = request->sa;

	if (records * result_size(request) <= reply_room(sa))
		return true;
	sa->counters.limits_reached++;
	sa_warn(sa, WARNING_LIMIT,
		"SA: refused %s: its %s query needs a reply above %u MiB; "
		"narrow the query or raise sa_max_reply_mib",
		fabric_endpoint_label(sa->view->fabric, request->endpoint).text,
		sa_attribute_name(request->header.attribute), sa_config(sa)->sa_max_reply_mib);
	return false;
}

void sa_table_add(struct sa_table *table, const uint8_t *record)
{
	table->work++;
	if (table->status)
		return;
	if (table->count && table->request.header.method == MAD_GET) {
		table->status = SA_TOO_MANY_RECORDS;
	} else if (!request_fits(&table->request, table->count + 1)) {
		table->status = SA_NO_RESOURCES;
	} else {
		g_byte_array_append(table->reply, record, table->record_size);
		table->count++;
	}
}

void sa_table_offer(struct sa_table *table, const uint8_t *record)
{
	if (record_filter_matches(&table->filter, record))
		sa_table_add(table, record);
	else
		table->work++;
}

static void send_table(struct sa_table *table)
{
	const struct sa_request *request = &table->request;
	struct sa_header header = sa_reply_header(request, SA_OK);
	struct packet packet = { request->address, .length = table->reply->len,
				 .mad = table->reply->data };

	header.rmpp_version = SA_RMPP_VERSION;
	header.rmpp_type = SA_RMPP_DATA;
	header.rmpp_flags = SA_RMPP_ACTIVE;
	header.record_words = table->count ? table->record_size / 8 : 0;
	sa_header_encode(&header, table->reply->data);

	/* The kernel holds each packet until the last is acknowledged, which a host can put off. */
	sa_client_charge(request->sa, request->endpoint, table->reply->len / SA_DATA_SIZE);
	sa_note_send(request->sa, request->address.lid,
		     requester_post_rmpp(request->sa->requester, &packet));
}

/* Does one slice of work, and sends the reply if that finished it. */
static bool advance(struct sa_table *table)
{
	const struct sa_request *request = &table->request;
	uint64_t start = table->work, stop = start + SLICE_WORK;

	while (table->next < table->end && !table->status && table->work++ < stop)
		table->step(table, table->next++);
	sa_client_charge(request->sa, request->endpoint, (table->work - start) / WORK_PER_QUERY);
	if (table->next < table->end && !table->status)
		return false;

	if (table->status)
		sa_reply_status(request, table->status);
	else if (request->header.method != MAD_GET)
		send_table(table);
	else if (table->count)
		sa_reply_record(request, table->reply->data + SA_HEADER_SIZE);
	else
		sa_reply_status(request, SA_NO_RECORDS);
	return true;
}

static bool is_retry(const struct sa_request *request)
{
	for (GList *link = request->sa->tables.head; link; link = link->next) {
		const struct sa_request *waiting = &((struct sa_table *)link->data)->request;

		if (waiting->endpoint == request->endpoint &&
		    waiting->header.tid == request->header.tid)
			return true;
	}
	return false;
}

void sa_table_answer(struct sa_table *table)
{
	struct sa *sa = table->request.sa;
	struct sa_client *client = sa_client_of(sa, table->request.endpoint);

	if ((client->tables_waiting && is_retry(&table->request)) || advance(table)) {
		table_free(table);
	} else if (sa->tables.length == TABLES_WAITING_MAX ||
		   client->tables_waiting == PORT_TABLES_WAITING_MAX) {
		sa->counters.drops[SA_DROP_OVERLOAD]++;
		table_free(table);
	} else {
		client->tables_waiting++;
		g_queue_push_tail(&sa->tables, table);
	}
}

static void pop_table(struct sa *sa)
{
	struct sa_table *table = g_queue_pop_head(&sa->tables);

	sa_client_find(sa, table->request.endpoint)->tables_waiting--;
	table_free(table);
}

/* Only the oldest grows, which bounds the memory of all. */
void sa_tables_run(struct sa *sa)
{
	struct sa_table *table = g_queue_peek_head(&sa->tables);
	uint64_t patience_us = MS(sa_config(sa)->max_msg_fifo_timeout);

	if (!table)
		return;
	if (!endpoint_is_addressed(sa, table->request.endpoint) ||
	    (patience_us && sa->now_us - table->started_us > patience_us)) {
		sa->counters.drops[SA_DROP_OVERLOAD]++;
		pop_table(sa);
	} else if (advance(table)) {
		pop_table(sa);
	}
}

void sa_tables_drop(struct sa *sa)
{
	while (sa->tables.head)
		pop_table(sa);
}

void sa_tables_cancel(struct sa *sa, uint32_t endpoint)
{
	for (GList *link = sa->tables.head, *next; link; link = next) {
		next = link->next;
		if (((struct sa_table *)link->data)->request.endpoint != endpoint)
			continue;
		g_queue_unlink(&sa->tables, link);
		g_queue_push_head_link(&sa->tables, link);
		pop_table(sa);
	}
}
