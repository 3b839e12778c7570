#include "sm/serving.h"

#include "sm/core.h"
#include "sm/install.h"
#include "sm/lft.h"
#include "sm/mastership/election.h"
#include "sm/mastership/standby.h"
#include "sm/pass.h"

void serving_end(struct sm *sm, uint32_t port)
{
	struct fabric_port *end = port_at(sm, port);

	if (sm->published.serving && published_port_in_service(&sm->published, port))
		log_info(sm->host.log,
			 "Removed port with GUID:" GUID_FORMAT " LID:%u (%s): GID out of service",
			 endpoint_at(sm, port)->guid, endpoint_at(sm, port)->lid,
			 fabric_port_label(sm->fabric, port).text);
	if (sm->published.serving && endpoint_at(sm, port)->guid && end->known)
		sa_endpoint_leaving(sm->sa, end->endpoint, sm->now_us);
	if (end->endpoint != NO_INDEX)
		published_set_in_service(&sm->published, end->endpoint, false);
}

static bool carries_traffic(const struct sm *sm, uint32_t port)
{
	const struct fabric_port *end = port_at(sm, port);

	if (!end->number)
		return port == sm->fabric->own_port || lft_is_live(sm, end->node);
	return end->info.state == LINK_ACTIVE && port_at(sm, end->peer)->info.state == LINK_ACTIVE;
}

static void review_service(struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);
		struct fabric_port *end = port_at(sm, port);

		if (published_port_in_service(&sm->published, port) ||
		    !endpoint_at(sm, port)->lid || !install_covers(sm, port) ||
		    !carries_traffic(sm, port))
			continue;
		published_set_in_service(&sm->published, end->endpoint, true);
		if (!sm->published.serving)
			continue;
		log_info(sm->host.log,
			 "Discovered new port with GUID:" GUID_FORMAT
			 " LID:%u (%s): GID in service",
			 endpoint_at(sm, port)->guid, endpoint_at(sm, port)->lid,
			 fabric_link_label(sm->fabric, port).text);
		sa_endpoint_arrived(sm->sa, end->endpoint, sm->now_us);
	}
}

const struct source serving_source = { .review = review_service };

void serving_end_unsafe_groups(struct sm *sm)
{
	g_autoptr(GArray) ports = index_list_new();

	sa_end_unsafe_groups(sm->sa, ports, sm->now_us);
	for (unsigned i = 0; i < ports->len; i++) {
		sm->ports[index_at(ports, i)].reregister = true;
		pass_want_node(sm, port_at(sm, index_at(ports, i))->node);
	}
}

static void restore_saved(struct sm *sm)
{
	g_autoptr(GError) error = NULL;
	const char *file = sm->config->sa_db_file ? sm->config->sa_db_file : "sa_db_file";

	if (sm->host.saved_sa && !sa_restore(sm->sa, file, sm->host.saved_sa, sm->now_us, &error))
		log_error(sm->host.log, "%s; hosts will register again", error->message);
}

void serving_start(struct sm *sm)
{
	bool first = !sm->published.serving;

	if (sm->host.dry_run || (!first && !sm->pkeys_rewritten))
		return;
	sm->published.serving = true;
	sm->pkeys_rewritten = false;
	sa_refresh(sm->sa, sm->now_us);
	if (!first)
		return;
	/* What the former master held is newer than any file. */
	if (!sm->standby->mirror)
		restore_saved(sm);
	sm->host.saved_sa = NULL;
	standby_hand_over(sm);
	serving_end_unsafe_groups(sm);
}

void serving_stop(struct sm *sm)
{
	if (sm->published.serving) {
		sm->published.serving = false;
		/* A manager that is stopping keeps its registrations, to be saved. */
		if (!sm->election->stopping)
			sa_refresh(sm->sa, sm->now_us);
		perf_refresh(sm->perf);
	}
	g_array_set_size(sm->published.in_service, 0);
}
