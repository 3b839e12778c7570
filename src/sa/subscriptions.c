#include "sa/subscriptions.h"

static void remove_subscription(struct sa *sa, struct subscription *subscription)
{
	subscription_stop(sa, subscription);
	g_queue_unlink(&sa_client_find(sa, subscription->endpoint)->subscriptions,
		       &subscription->client_link);
	slots_remove(&sa->subscriptions->slots, subscription->slot);
	sa->counters.subscriptions--;
	sa->change_count++;
}

void subscriptions_release(struct sa *sa, struct sa_client *client)
{
	while (client->subscriptions.head)
		remove_subscription(sa, client->subscriptions.head->data);
}

static struct subscription *find(const struct sa_client *client, const struct inform_info *info)
{
	for (GList *link = client->subscriptions.head; link; link = link->next) {
		struct subscription *subscription = link->data;
		const struct inform_info *held = &subscription->registered.info;

		if (gid_equal(held->gid, info->gid) && held->first_lid == info->first_lid &&
		    held->last_lid == info->last_lid && held->is_generic == info->is_generic &&
		    held->type == info->type && held->trap_number == info->trap_number &&
		    held->qp == info->qp && held->producer == info->producer)
			return subscription;
	}
	return NULL;
}

static void store(struct sa *sa, uint32_t endpoint, const struct inform_info *info,
		  const struct mad_address *address, bool trusted)
{
	struct subscriptions *all = sa->subscriptions;
	struct sa_client *client = sa_client_of(sa, endpoint);
	struct subscription *subscription = find(client, info);

	if (!subscription) {
		const struct subscription *last = g_queue_peek_tail(&client->subscriptions);

		subscription = g_new0(struct subscription, 1);
		subscription->endpoint = endpoint;
		subscription->slot = slots_add(&all->slots, subscription);
		subscription->client_link.data = subscription->queue_link.data = subscription;
		subscription->next_event = all->first_event + all->events->len;
		subscription->registered.id.number = last ? last->registered.id.number + 1 : 0;
		gid_make(subscription->registered.id.subscriber, sa_config(sa)->subnet_prefix,
			 client->guid);
		g_queue_push_tail_link(&client->subscriptions, &subscription->client_link);
		subscription_move(subscription, &all->idle);
		sa->counters.subscriptions++;
	}
	subscription->registered.info = *info;
	subscription->registered.address = *address;
	subscription->trusted = trusted;
	sa->change_count++;
}

static enum sa_status subscribe(const struct sa_request *request, const struct inform_info *info)
{
	struct sa *sa = request->sa;
	struct sa_client *client = sa_client_of(sa, request->endpoint);

	if (info->is_generic && trap_is_secret(info->trap_number) && !request->trusted)
		return SA_DENIED;
	if (!gid_is_zero(info->gid) && !gid_is_multicast(info->gid)) {
		uint32_t watched = sa_endpoint_of_guid(sa, gid_guid(info->gid));

		if (watched != NO_INDEX && !request_sees(request, watched))
			return SA_INVALID;
	}
	if (!find(client, info) &&
	    (!request_has_room(request, client->subscriptions.length,
			       config_port_max_subscriptions(sa_config(sa)),
			       "subscriptions for a port",
			       "see sa_port_max_subscriptions and sa_etm_max_num_event_subs") ||
	     !request_has_room(request, sa->counters.subscriptions, SUBSCRIPTIONS_MAX,
			       "subscriptions in all", "see `saquery IIR`")))
		return SA_NO_RESOURCES;
	store(sa, request->endpoint, info, &request->address, request->trusted);
	return SA_OK;
}

static enum sa_status unsubscribe(const struct sa_request *request, const struct inform_info *info)
{
	struct subscription *subscription =
		find(sa_client_of(request->sa, request->endpoint), info);

	if (!subscription)
		return SA_INVALID;
	remove_subscription(request->sa, subscription);
	return SA_OK;
}

void subscriptions_set(const struct sa_request *request)
{
	struct inform_info info;

	inform_info_decode(&info, request->data);

	/* Reports go to the QP that subscribed. Only an unsubscription may name another. */
	if (info.subscribe || !info.qp)
		info.qp = request->address.qp;
	if (info.subscribe > 1)
		sa_reply_status(request, SA_INVALID);
	else
		sa_reply_status(request, info.subscribe ? subscribe(request, &info)
							: unsubscribe(request, &info));
}

static void visit_subscription(struct sa_table *table, uint64_t slot)
{
	const struct subscription *subscription =
		slots_get(&table->request.sa->subscriptions->slots, slot);
	uint8_t record[RECORD_SIZE_MAX] = { 0 };

	if (!subscription || !request_sees(&table->request, subscription->endpoint))
		return;

	struct inform_info info = subscription->registered.info;

	if (!table->request.trusted)
		info.qp = 0;
	inform_record_encode(&subscription->registered.id, record);
	inform_info_encode(&info, record + INFORM_BODY_OFFSET);
	sa_table_offer(table, record);
}

void subscriptions_query(const struct sa_request *request)
{
	sa_table_answer(sa_table_new(request, request->header.mask, visit_subscription,
				     request->sa->subscriptions->slots.items->len));
}

void subscriptions_list(const struct sa *sa, GArray *list)
{
	for (guint slot = 0; slot < sa->subscriptions->slots.items->len; slot++) {
		const struct subscription *subscription =
			slots_get(&sa->subscriptions->slots, slot);

		if (subscription)
			g_array_append_val(list, subscription->registered);
	}
}

/* Neither a dump nor a record says who was trusted; only naming a secret trap proves it. */
bool subscriptions_adopt(struct sa *sa, const struct registered_subscription *registered)
{
	uint32_t endpoint = sa_endpoint_of_guid(sa, gid_guid(registered->id.subscriber));
	uint32_t limit = config_port_max_subscriptions(sa_config(sa));
	struct inform_info info = registered->info;

	if (endpoint == NO_INDEX || !registered->address.qp ||
	    sa->counters.subscriptions >= SUBSCRIPTIONS_MAX ||
	    (limit && sa_client_of(sa, endpoint)->subscriptions.length >= limit))
		return false;
	info.qp = registered->address.qp;
	store(sa, endpoint, &info, &registered->address,
	      info.is_generic && trap_is_secret(info.trap_number));
	return true;
}
