#include "apply/service.h"

#include "apply/tables/port_info.h"
#include "discovery/vports.h"
#include "sa/sa.h"

static void leave_service(struct service *service, uint32_t port)
{
	struct context *context = service->ledger->context;
	const struct fabric *fabric = context->fabric;
	const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);
	uint32_t endpoint = fabric->ports[port].endpoint;
	bool serving = service->published->serving;

	if (endpoint == NO_INDEX)
		return;
	if (serving && published_in_service(service->published, endpoint))
		log_info(context->log,
			 "Removed port with GUID:" GUID_FORMAT " LID:%u (%s): GID out of service",
			 end->guid, end->lid, fabric_port_label(fabric, port).text);
	if (serving && end->guid && fabric->ports[port].known)
		sa_endpoint_leaving(service->ledger->sa, endpoint, context->now_us);
	published_set_in_service(service->published, endpoint, false);
}

static void log_guest(const struct service *service, uint32_t endpoint, const char *news)
{
	struct context *context = service->ledger->context;

	log_verbose(context->log, "%s %s", fabric_endpoint_label(context->fabric, endpoint).text,
		    news);
}

void service_add_guest(struct service *service, uint32_t endpoint)
{
	published_set_in_service(service->published, endpoint, true);
	if (!service->published->serving)
		return;
	log_guest(service, endpoint, "is in service");
	sa_endpoint_arrived(service->ledger->sa, endpoint, service->ledger->context->now_us);
}

void service_remove_guest(struct service *service, uint32_t endpoint)
{
	if (!published_in_service(service->published, endpoint))
		return;
	if (service->published->serving && service->ledger->survey->is_master) {
		log_guest(service, endpoint, "is out of service");
		sa_endpoint_leaving(service->ledger->sa, endpoint,
				    service->ledger->context->now_us);
	}
	published_set_in_service(service->published, endpoint, false);
}

static void set_routes(struct published *published, const struct routes *routes)
{
	struct routes *former = (struct routes *)published->routes;

	published->routes_serial += routes != former;
	published->routes = routes_ref(routes);
	if (former)
		routes_unref(former);
}

/* A manager that is stopping keeps its registrations, to be saved. */
static void stop(struct service *service, bool keeps_registrations)
{
	struct published *published = service->published;
	bool was_serving = published->serving;

	published->serving = published->busy = false;
	if (was_serving && !keeps_registrations)
		sa_refresh(service->ledger->sa, service->ledger->context->now_us);
	if (was_serving)
		emit(service->ledger->context, EVENT_SUBNET_CHANGED, NULL);
	g_array_set_size(published->in_service, 0);
	g_array_set_size(service->rekeyed, 0);
	set_routes(published, NULL);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct service *service = owner;
	struct published *published = service->published;

	published->own_port = published->fabric->own_port;
	if (event->kind == EVENT_PORT_RESET || event->kind == EVENT_LID_CHANGING)
		leave_service(service, event->port);
	else if (event->kind == EVENT_PKEYS_READ &&
		 published_port_in_service(published, event->port))
		g_array_append_val(service->rekeyed,
				   published->fabric->ports[event->port].endpoint);
	else if (event->kind == EVENT_GUEST_PKEYS_READ &&
		 published_in_service(published, event->endpoint))
		g_array_append_val(service->rekeyed, event->endpoint);
	else if (event->kind == EVENT_NODE_RENAMED)
		published->routes_serial++;
	else if (event->kind == EVENT_TRAP && published->serving)
		sa_forward_trap(service->ledger->sa, event->detail,
				service->ledger->context->now_us);
	else if (event->kind == EVENT_WRITING_ENDED)
		stop(service, *(const bool *)event->detail);
}

void service_init(struct service *service, struct ledger *ledger)
{
	*service = (struct service){ ledger, ledger->published, indices_new() };
	context_listen(ledger->context, on_event, service);
}

void service_clear(struct service *service)
{
	set_routes(service->published, NULL);
	g_array_unref(service->rekeyed);
}

static bool carries_traffic(const struct ledger *ledger, uint32_t port)
{
	const struct fabric *fabric = ledger->fabric;
	const struct fabric_port *end = &fabric->ports[port];

	if (!end->number)
		return port == fabric->own_port || survey_switch_is_live(ledger->survey, end->node);
	return end->info.state == LINK_ACTIVE && port_state(fabric, end->peer) == LINK_ACTIVE;
}

static void review_node(void *owner, uint32_t node)
{
	struct service *service = owner;
	const struct ledger *ledger = service->ledger;
	const struct fabric *fabric = ledger->fabric;

	FOR_PORTS(port, fabric, node) {
		const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);

		if (!end->lid || published_port_in_service(service->published, port) ||
		    !plan_covers(ledger->plan, fabric, port) || !carries_traffic(ledger, port))
			continue;
		published_set_in_service(service->published, fabric->ports[port].endpoint, true);
		if (!service->published->serving)
			continue;
		log_info(ledger->context->log,
			 "Discovered new port with GUID:" GUID_FORMAT
			 " LID:%u (%s): GID in service",
			 end->guid, end->lid, fabric_link_label(fabric, port).text);
		sa_endpoint_arrived(ledger->sa, fabric->ports[port].endpoint,
				    ledger->context->now_us);
	}
}

const struct source_kind service_source = { EACH_NODE, .review = review_node };

/* Members cannot be told another SL, so a group whose SL the routes make unsafe starts anew. */
static void end_unsafe_groups(struct ledger *ledger)
{
	g_autoptr(GArray) ports = indices_new();

	sa_end_unsafe_groups(ledger->sa, ports, ledger->context->now_us);
	FOR_INDICES(port, ports) {
		port_info_set_reregister(ledger_table(ledger, &port_info_table), port, true);
		agenda_want_node(ledger->agenda, ledger->fabric->ports[port].node);
		if (fabric_vports_are_managed(ledger->fabric, port))
			vports_ask_to_reregister(ledger->vports, port);
	}
}

void service_publish_routes(struct service *service, const struct routes *routes)
{
	set_routes(service->published, routes);
	if (routes->vls)
		end_unsafe_groups(service->ledger);
}

void service_follow_keys(struct service *service)
{
	struct ledger *ledger = service->ledger;

	FOR_INDICES(endpoint, service->rekeyed)
		if (published_in_service(service->published, endpoint))
			sa_endpoint_rekeyed(ledger->sa, endpoint, ledger->context->now_us);
	g_array_set_size(service->rekeyed, 0);
}

void service_start(struct service *service)
{
	struct ledger *ledger = service->ledger;
	uint64_t now_us = ledger->context->now_us;
	bool first = !service->published->serving;

	if (service->withheld)
		return;
	service->published->serving = true;
	if (first || service->settings_changed)
		sa_refresh(ledger->sa, now_us);
	service_follow_keys(service);
	service->settings_changed = false;
	if (!first)
		return;
	emit(ledger->context, EVENT_SERVICE_BEGAN, NULL);
	end_unsafe_groups(ledger);
}
