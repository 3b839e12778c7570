#include "daemon/dry_run_bundle.h"

#include "base/tarball.h"
#include "report/bundle.h"
#include "report/findings.h"
#include "routing/routing.h"

static void keep_pkeys(struct snapshot *snapshot, const struct fabric *fabric, uint32_t port)
{
	if (port >= snapshot->fabric.port_count || !fabric_is_end_port(fabric, port))
		return;

	struct pkey_list *kept = fabric_port_pkeys(&snapshot->fabric, port);

	g_free(kept->keys);
	*kept = *fabric_port_pkeys(fabric, port);
	kept->keys = g_memdup2(kept->keys, kept->count * sizeof(*kept->keys));
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct dry_run_bundle *bundle = owner;
	const struct routing_request *request = event->detail;

	/* P_Keys are the first thing that a pass reads, once discovery has ended. */
	if (event->kind == EVENT_PKEYS_READ && !sm_context(bundle->sm)->counters.sets) {
		if (!bundle->snapshot)
			bundle->snapshot = snapshot_new(bundle->sm, NULL, BUNDLE_PARTS);
		keep_pkeys(bundle->snapshot, sm_fabric(bundle->sm), event->port);
	}
	if (event->kind == EVENT_ROUTING_BEGAN && !bundle->tables.rows)
		bundle->tables = lft_set_share(request->installed, request->installed->count);
}

void dry_run_bundle_init(struct dry_run_bundle *bundle, struct sm *sm)
{
	*bundle = (struct dry_run_bundle){ sm };
	context_listen(sm_context(sm), on_event, bundle);
}

void dry_run_bundle_clear(struct dry_run_bundle *bundle)
{
	g_clear_pointer(&bundle->snapshot, snapshot_free);
	lft_set_clear(&bundle->tables);
}

bool dry_run_bundle_write(struct dry_run_bundle *bundle, GError **error)
{
	struct snapshot *snapshot = bundle->snapshot;
	const struct context *context = sm_context(bundle->sm);

	if (!snapshot)
		return error_set(error, "no port could be read");
	if (snapshot->fabric.port_count == context->fabric->port_count) {
		g_array_unref(snapshot->findings);
		snapshot->findings = findings_report(bundle->sm);
	}
	snapshot->now_us = context->now_us;
	snapshot->wall_offset_us = g_get_real_time() - (int64_t)context->now_us;

	g_autoptr(GBytes) archive =
		bundle_write(snapshot, &bundle->tables, context->config->hide_names);

	return tarball_save(context->config->bundle, g_bytes_get_data(archive, NULL),
			    g_bytes_get_size(archive), error);
}
