#include "sa/reports.h"

#include "sa/values.h"

enum {
	EVENTS_MAX = 1 << 17, /* every port of a full subnet can leave and return */
	REPORTS_UNDER_WAY_MAX = 512,
	PORT_REPORTS_UNDER_WAY_MAX = 16,
	SLICE_WORK = 2048,
	WORK_PER_REPORT = 16,
	NOTICE_TYPE_SUBNET = 3,
	PRODUCER_CLASS_MANAGER = 4,
};

struct event {
	struct notice notice;
	uint8_t issuer[GID_SIZE];
	uint8_t subject[GID_SIZE]; /* the port or group that it is about */
	uint16_t subject_lid;
	struct pkey_list pkeys;
	uint16_t keys[]; /* the subject's, copied since it may be gone by the time of a Report */
};

void subscription_move(struct subscription *subscription, GQueue *queue)
{
	if (subscription->queue)
		g_queue_unlink(subscription->queue, &subscription->queue_link);
	subscription->queue = queue;
	g_queue_push_tail_link(queue, &subscription->queue_link);
}

static void end_report(struct sa *sa, struct subscription *subscription)
{
	struct sa_client *client = sa_client_find(sa, subscription->endpoint);

	client->reports_under_way--;
	while (!client->reports_under_way && client->held_back.head)
		subscription_move(client->held_back.head->data, &sa->subscriptions->behind);
	subscription_move(subscription, &sa->subscriptions->behind);
}

static void report_done(void *owner, void *note, const struct reply *reply)
{
	struct sa *sa = owner;

	sa->counters.reports_unanswered += reply->outcome == REPLY_TIMEOUT;
	end_report(sa, *(struct subscription **)note);
}

static bool is_report_of(void *note, void *subscription)
{
	return *(struct subscription **)note == subscription;
}

void subscription_stop(struct sa *sa, struct subscription *subscription)
{
	if (subscription->queue == &sa->subscriptions->awaiting) {
		channel_cancel(sa->subscriptions->channel, is_report_of, subscription);
		end_report(sa, subscription);
	}
	g_queue_unlink(subscription->queue, &subscription->queue_link);
}

struct subscriptions *subscriptions_new(struct sa *sa)
{
	static const struct channel_kind kind = { sizeof(struct subscription *),
						  REPORTS_UNDER_WAY_MAX, .done = report_done };
	struct subscriptions *subscriptions = g_new0(struct subscriptions, 1);

	slots_init(&subscriptions->slots);
	subscriptions->events = g_ptr_array_new_with_free_func(g_free);
	subscriptions->channel = channel_open(sa->requester, &kind, sa);
	return subscriptions;
}

void subscriptions_free(struct subscriptions *subscriptions)
{
	slots_clear(&subscriptions->slots);
	g_ptr_array_unref(subscriptions->events);
	g_free(subscriptions);
}

static void publish(struct sa *sa, struct event *event)
{
	struct subscriptions *all = sa->subscriptions;

	if (all->events->len == EVENTS_MAX) {
		g_ptr_array_remove_range(all->events, 0, EVENTS_MAX / 4);
		all->first_event += EVENTS_MAX / 4;
	}
	g_ptr_array_add(all->events, event);
	while (all->idle.head)
		subscription_move(all->idle.head->data, &all->behind);
}

static bool anyone_listens(const struct sa *sa)
{
	return sa->view->serving && sa->counters.subscriptions;
}

static struct event *new_event(const uint16_t *pkeys, unsigned count)
{
	while (count && !pkey_partition(pkeys[count - 1]))
		count--;

	struct event *event = g_malloc0(sizeof(*event) + count * sizeof(*pkeys));

	event->pkeys = (struct pkey_list){ count, event->keys };
	if (count)
		memcpy(event->keys, pkeys, count * sizeof(*pkeys));
	return event;
}

static struct event *new_endpoint_event(const struct sa *sa, uint32_t endpoint, uint64_t guid)
{
	const struct fabric_endpoint *subject = &sa->view->fabric->endpoints[endpoint];
	struct event *event = new_event(subject->pkeys.keys, subject->pkeys.count);

	gid_make(event->subject, sa_config(sa)->subnet_prefix, guid);
	event->subject_lid = fabric_endpoint_lid(sa->view->fabric, endpoint);
	return event;
}

static void publish_own(struct sa *sa, struct event *event, enum trap_number trap)
{
	const struct fabric_endpoint *own = published_own(sa->view);

	event->notice = (struct notice){ .is_generic = 1,
					 .type = NOTICE_TYPE_SUBNET,
					 .producer = PRODUCER_CLASS_MANAGER,
					 .trap_number = trap,
					 .issuer_lid = own->lid };
	memcpy(event->notice.details + NOTICE_GID_OFFSET, event->subject, GID_SIZE);
	gid_make(event->issuer, sa_config(sa)->subnet_prefix, own->guid);
	publish(sa, event);
}

void reports_publish_endpoint(struct sa *sa, enum trap_number trap, uint32_t endpoint,
			      uint64_t guid)
{
	if (anyone_listens(sa))
		publish_own(sa, new_endpoint_event(sa, endpoint, guid), trap);
}

void reports_publish_group(struct sa *sa, enum trap_number trap, const struct member_record *group)
{
	if (!anyone_listens(sa))
		return;

	struct event *event = new_event(&(uint16_t){ group->pkey | PKEY_FULL }, 1);

	memcpy(event->subject, group->mgid, GID_SIZE);
	event->subject_lid = group->mlid;
	publish_own(sa, event, trap);
}

void reports_publish_trap(struct sa *sa, const struct notice *notice)
{
	const struct fabric *fabric = sa->view->fabric;
	uint32_t endpoint = fabric_endpoint_of_lid(fabric, notice->issuer_lid);

	if (!anyone_listens(sa) || endpoint == NO_INDEX)
		return;

	/* A device cannot speak for the SA. */
	if (notice->is_generic && notice->trap_number >= TRAP_GID_IN_SERVICE &&
	    notice->trap_number <= TRAP_GROUP_DELETED)
		return;

	struct event *event = new_endpoint_event(sa, endpoint, fabric->endpoints[endpoint].guid);

	event->notice = *notice;
	memcpy(event->issuer, event->subject, GID_SIZE);
	publish(sa, event);
}

static bool covers_lid(const struct inform_info *info, unsigned lid)
{
	return lid >= info->first_lid && lid <= MAX(info->first_lid, info->last_lid);
}

/* For the SA's own events, a GID or a LID range may name the issuer or the subject. */
static bool covers_source(const struct inform_info *info, const struct event *event)
{
	if (!gid_is_zero(info->gid))
		return gid_equal(info->gid, event->issuer) || gid_equal(info->gid, event->subject);
	return info->first_lid == INFORM_ANY || covers_lid(info, event->notice.issuer_lid) ||
	       covers_lid(info, event->subject_lid);
}

static bool is_for(const struct sa *sa, const struct subscription *subscription,
		   const struct event *event)
{
	const struct inform_info *info = &subscription->registered.info;
	const struct notice *notice = &event->notice;
	const struct fabric_endpoint *subscriber =
		&sa->view->fabric->endpoints[subscription->endpoint];

	if (!info->is_generic != !notice->is_generic ||
	    (info->trap_number != INFORM_ANY && info->trap_number != notice->trap_number) ||
	    (info->type != INFORM_ANY && info->type != notice->type) ||
	    (info->producer != INFORM_ANY_PRODUCER && info->producer != notice->producer) ||
	    !covers_source(info, event))
		return false;
	if (subscription->trusted)
		return true;
	return !(notice->is_generic && trap_is_secret(notice->trap_number)) &&
	       !vport_trap_number(notice) &&
	       (subscriber->guid == gid_guid(event->subject) ||
		pkeys_shared(&subscriber->pkeys, &event->pkeys));
}

static void send_report(struct sa *sa, struct subscription *subscription, const struct event *event)
{
	struct subscriptions *all = sa->subscriptions;
	const struct fabric *fabric = sa->view->fabric;
	struct request request = { subscription->registered.address,
				   sa_config(sa)->transaction_timeout,
				   sa_config(sa)->transaction_retries };

	sa_header_encode(&(struct sa_header){ .base_version = MAD_BASE_VERSION,
					      .mgmt_class = MAD_CLASS_SA,
					      .class_version = SA_CLASS_VERSION,
					      .method = MAD_REPORT,
					      .attribute = SA_NOTICE,
					      .record_words = REPORT_NOTICE_SIZE / 8 },
			 request.mad);
	notice_encode(&event->notice, request.mad + SA_HEADER_SIZE);
	memcpy(request.mad + SA_HEADER_SIZE + SMP_DATA_SIZE, event->issuer, GID_SIZE);

	/* The subscriber may have come back with another LID, and no record keeps a guest's GRH. */
	if (fabric_endpoint_of_lid(fabric, request.address.lid) != subscription->endpoint)
		request.address.lid = fabric_endpoint_lid(fabric, subscription->endpoint);
	if (fabric_is_guest(fabric, subscription->endpoint) && !request.address.has_grh) {
		request.address.has_grh = true;
		request.address.hop_limit = sa_config(sa)->virt_default_hop_limit;
		memcpy(request.address.gid, subscription->registered.id.subscriber, GID_SIZE);
	}

	int failure = channel_send(all->channel, &request, &subscription, sa->now_us);

	sa_note_send(sa, request.address.lid, failure);
	sa->counters.reports++;
	sa->counters.reports_unanswered += failure != 0;
	sa_client_find(sa, subscription->endpoint)->reports_under_way += !failure;
	subscription_move(subscription, failure ? &all->behind : &all->awaiting);
}

/* Looks at events until one is sent or `budget` is spent; returns the work done. */
static unsigned catch_up(struct sa *sa, struct subscription *subscription, unsigned budget)
{
	struct subscriptions *all = sa->subscriptions;
	uint64_t end = all->first_event + all->events->len;
	struct sa_client *client = sa_client_find(sa, subscription->endpoint);
	unsigned work = 1;

	if (client->held_back.head || client->reports_under_way == PORT_REPORTS_UNDER_WAY_MAX) {
		subscription_move(subscription, &client->held_back);
		return work;
	}
	if (!endpoint_is_addressed(sa, subscription->endpoint))
		subscription->next_event = end;
	if (subscription->next_event < all->first_event) {
		sa->counters.reports_lost += all->first_event - subscription->next_event;
		subscription->next_event = all->first_event;
	}
	for (; subscription->next_event < end && work <= budget; work++) {
		const struct event *event =
			all->events->pdata[subscription->next_event++ - all->first_event];

		if (is_for(sa, subscription, event)) {
			send_report(sa, subscription, event);
			return work + WORK_PER_REPORT;
		}
	}
	subscription_move(subscription, subscription->next_event < end ? &all->behind : &all->idle);
	return work;
}

static bool can_send(const struct subscriptions *all)
{
	return all->behind.head && channel_has_room(all->channel);
}

bool reports_run(struct sa *sa)
{
	struct subscriptions *all = sa->subscriptions;

	for (unsigned work = 0; work < SLICE_WORK && can_send(all);)
		work += catch_up(sa, all->behind.head->data, SLICE_WORK - work);
	if (!all->behind.head && !all->awaiting.head) {
		all->first_event += all->events->len;
		g_ptr_array_set_size(all->events, 0);
	}
	return can_send(all);
}
