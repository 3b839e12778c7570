#include "support/scenario.h"

static struct manager *manager_at(const struct scenario *scenario, guint index)
{
	return g_ptr_array_index(scenario->managers, index);
}

static void check_error(const GError *error)
{
	if (error)
		g_error("%s", error->message);
}

static void manager_free(gpointer data)
{
	struct manager *manager = data;

	manager_kill(manager);
	settings_unref(manager->settings);
	storage_free(manager->host.storage);
	log_capture_clear(&manager->log);
	g_free(manager);
}

struct scenario *scenario_from_topology(const struct topology *topology)
{
	struct scenario *scenario = g_new(struct scenario, 1);

	*scenario = (struct scenario){ sim_new(topology),
				       g_ptr_array_new_with_free_func(manager_free) };
	return scenario;
}

struct scenario *scenario_new(const char *fabric)
{
	GError *error = NULL;
	struct topology *topology = strchr(fabric, '\n') ? topology_parse("fabric", fabric, &error)
							 : topology_load(fabric, &error);

	check_error(error);

	struct scenario *scenario = scenario_from_topology(topology);

	topology_free(topology);
	return scenario;
}

void scenario_free(struct scenario *scenario)
{
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	g_ptr_array_unref(scenario->managers);
	sim_free(scenario->sim);
	g_free(scenario);
}

uint32_t scenario_port(const struct scenario *scenario, const char *name)
{
	GError *error = NULL;
	uint32_t port = sim_find_port(scenario->sim, name, &error);

	check_error(error);
	return port;
}

uint32_t scenario_node(const struct scenario *scenario, const char *name)
{
	return sim_port(scenario->sim, scenario_port(scenario, name))->node;
}

static gboolean insert_guid(const GMatchInfo *match, GString *result, gpointer context)
{
	struct scenario *scenario = context;
	g_autofree char *name = g_match_info_fetch(match, 1);

	g_string_append_printf(result, GUID_FORMAT,
			       sim_port(scenario->sim, scenario_port(scenario, name))->guid);
	return FALSE;
}

char *scenario_expand(struct scenario *scenario, const char *text)
{
	if (!text)
		return NULL;

	g_autoptr(GRegex) names = g_regex_new("@(\\w+)", 0, 0, NULL);

	return g_regex_replace_eval(names, text, -1, 0, 0, insert_guid, scenario, NULL);
}

void scenario_do(struct scenario *scenario, const char *format, ...)
{
	GError *error = NULL;
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *line = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_free(sim_command(scenario->sim, line, &error));
	check_error(error);
}

static void submit(struct job_runner *runner, enum job_queue queue, struct job *job)
{
	struct manager *manager = (struct manager *)runner;

	if (g_queue_is_empty(&manager->jobs[queue]))
		manager->job_done_us[queue] =
			sim_now(manager->scenario->sim) + manager->job_us[queue];
	g_queue_push_tail(&manager->jobs[queue], job);
}

static void complete_job(struct manager *manager, enum job_queue queue)
{
	struct job *job = g_queue_pop_head(&manager->jobs[queue]);

	manager->wake_us = sim_now(manager->scenario->sim);
	manager->job_done_us[queue] = manager->wake_us + manager->job_us[queue];
	manager->in_job = true;
	job->run(job);
	manager->in_job = false;
	job->finish(job);
	job->free(job);
}

static void write_stamped(void *context, enum log_level level, const char *line)
{
	struct manager *manager = context;
	const struct sim *sim = manager->scenario->sim;

	if (g_getenv("WEFT_TEST_LOG"))
		g_printerr("%11.6f %s: ", (double)sim_now(sim) / SECONDS(1),
			   sim_node(sim, sim_port(sim, manager->port)->node)->description);
	manager->log.log.write(manager->log.log.context, level, line);
}

uint64_t manager_configure(struct manager *manager, const struct settings_texts *texts)
{
	GError *error = NULL;
	struct settings *settings = settings_from_texts(texts, NULL, &error);

	check_error(error);
	if (manager->settings)
		settings_unref(manager->settings);
	manager->settings = settings;
	manager->wake_us = 0;
	return manager->sm ? sm_reload(manager->sm, settings) : 0;
}

struct manager *scenario_add(struct scenario *scenario, const char *where,
			     const struct settings_texts *texts)
{
	struct manager *manager = g_new0(struct manager, 1);

	manager->runner.submit = submit;
	manager->scenario = scenario;
	manager->port = where ? scenario_port(scenario, where) : sim_origin(scenario->sim);
	log_capture_init(&manager->log);
	manager->stamped_log = (struct log){ write_stamped, manager, manager->log.log.mask };
	manager->host = (struct sm_host){ .jobs = &manager->runner,
					  .storage = storage_new_memory(),
					  .log = &manager->stamped_log,
					  .routing_threads = 1 };
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++)
		manager->job_us[queue] = MS(1);
	manager_configure(manager, texts);
	g_ptr_array_add(scenario->managers, manager);
	return manager;
}

struct manager *scenario_start(struct scenario *scenario, const char *where, const char *config,
			       const char *partitions)
{
	struct manager *manager = scenario_add(
		scenario, where,
		&(struct settings_texts){ .config = config, .partitions = partitions });

	manager_start(manager);
	return manager;
}

/* If the manager's tap is to see the packet, points it at a copy in `mad`. */
static bool is_tapped(const struct manager *manager, struct packet *packet, uint8_t *mad)
{
	if (!manager->tap || packet->address.qp || packet->length != MAD_SIZE)
		return false;
	packet->mad = memcpy(mad, packet->mad, MAD_SIZE);
	return true;
}

static void receive(void *context, const struct packet *packet)
{
	struct manager *manager = context;
	struct packet passed = *packet;
	uint8_t mad[MAD_SIZE];

	if (is_tapped(manager, &passed, mad))
		manager->tap->incoming(manager->tap, mad);
	manager->wake_us = sim_now(manager->scenario->sim);
	sm_receive(manager->sm, &passed, manager->wake_us);
}

static struct manager *owner_of(struct transport *transport)
{
	return (struct manager *)((char *)transport - offsetof(struct manager, transport));
}

static int send_packet(struct transport *transport, const struct packet *packet,
		       unsigned timeout_ms, unsigned retries)
{
	struct manager *manager = owner_of(transport);
	struct transport *below = sim_transport(manager->client);
	struct packet passed = *packet;
	uint8_t mad[MAD_SIZE];

	if (is_tapped(manager, &passed, mad))
		manager->tap->outgoing(manager->tap, mad);
	return below->send(below, &passed, timeout_ms, retries);
}

static int announce(struct transport *transport, bool is_sm)
{
	struct transport *below = sim_transport(owner_of(transport)->client);

	return below->announce(below, is_sm);
}

void manager_start(struct manager *manager)
{
	struct sim *sim = manager->scenario->sim;
	GError *error = NULL;

	INVARIANT(!manager->sm);
	manager->client = (manager->host.dry_run ? sim_attach : sim_attach_manager)(
		sim, manager->port, receive, manager);
	INVARIANT(manager->client);
	manager->transport = *sim_transport(manager->client);
	manager->transport.send = send_packet;
	manager->transport.announce = announce;
	manager->host.transport = &manager->transport;
	manager->stamped_log.mask = manager->log.log.mask;
	manager->sm = sm_new(&manager->host, manager->settings, sim_now(sim), &error);
	manager->wake_us = 0;
	check_error(error);
}

void manager_kill(struct manager *manager)
{
	if (!manager->sm)
		return;
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++)
		for (struct job *job; (job = g_queue_pop_head(&manager->jobs[queue]));)
			job->free(job);
	g_clear_pointer(&manager->sm, sm_free);
	g_clear_pointer(&manager->client, sim_detach);
}

static bool has_stopped(void *context)
{
	const struct manager *manager = context;

	return !manager->sm || sm_stopped(manager->sm);
}

void manager_stop(struct manager *manager)
{
	sm_stop(manager->sm);
	scenario_run_until(manager->scenario, has_stopped, manager, SECONDS(2));
	manager_kill(manager);
}

void manager_restart(struct manager *manager)
{
	manager_kill(manager);
	manager_start(manager);
}

/* When a manager next has something to do: finish a job of `*queue`, or else run. */
static uint64_t next_turn(const struct manager *manager, unsigned *queue)
{
	uint64_t at_us = manager->sm ? manager->wake_us : NEVER;

	*queue = JOB_QUEUES;
	for (unsigned each = 0; each < JOB_QUEUES; each++) {
		if (manager->jobs[each].length && manager->job_done_us[each] <= at_us) {
			at_us = manager->job_done_us[each];
			*queue = each;
		}
	}
	return at_us;
}

/* One event; packets go first, so a core sees all that arrive together before it runs. */
static bool step(struct scenario *scenario, uint64_t end_us)
{
	struct manager *first = NULL;
	unsigned first_queue = JOB_QUEUES, queue;
	uint64_t at_us = NEVER;

	for (guint i = 0; i < scenario->managers->len; i++) {
		uint64_t turn_us = next_turn(manager_at(scenario, i), &queue);

		if (turn_us < at_us) {
			at_us = turn_us;
			first = manager_at(scenario, i);
			first_queue = queue;
		}
	}
	if (sim_step(scenario->sim, MIN(at_us, end_us)))
		return true;
	sim_run_until(scenario->sim, MIN(at_us, end_us));
	if (!first || at_us > end_us)
		return false;

	uint64_t now_us = sim_now(scenario->sim);

	if (first_queue != JOB_QUEUES) {
		complete_job(first, first_queue);
		return true;
	}
	at_us = sm_run(first->sm, now_us);
	first->wake_us = MAX(at_us, now_us + 1);
	return true;
}

bool scenario_run_until(struct scenario *scenario, bool (*done)(void *context), void *context,
			uint64_t limit_us)
{
	uint64_t end_us = sim_now(scenario->sim) + limit_us;

	for (guint i = 0; i < scenario->managers->len; i++)
		manager_at(scenario, i)->wake_us = 0;
	while (step(scenario, end_us))
		if (done && done(context))
			return true;
	return done && done(context);
}

void scenario_run_for(struct scenario *scenario, uint64_t duration_us)
{
	scenario_run_until(scenario, NULL, NULL, duration_us);
}

struct manager *scenario_master(const struct scenario *scenario)
{
	struct manager *master = NULL;

	for (guint i = 0; i < scenario->managers->len; i++) {
		struct manager *manager = manager_at(scenario, i);

		if (!manager->sm || sm_status(manager->sm).state != SM_MASTER)
			continue;
		if (master)
			return NULL;
		master = manager;
	}
	return master;
}

static bool is_settled(void *context)
{
	const struct scenario *scenario = context;
	unsigned masters = 0;

	for (guint i = 0; i < scenario->managers->len; i++) {
		const struct manager *manager = manager_at(scenario, i);

		if (!manager->sm || manager->host.dry_run)
			continue;
		if (manager->wake_us <= sim_now(scenario->sim))
			return false;

		struct sm_status status = sm_status(manager->sm);

		if (status.state == SM_MASTER ? !status.subnet_up || !status.settled
					      : status.state == SM_DISCOVERING)
			return false;
		masters += status.state == SM_MASTER;
	}
	return masters == 1;
}

bool scenario_settle(struct scenario *scenario, uint64_t limit_us)
{
	scenario_run_for(scenario, MS(10));
	return scenario_run_until(scenario, is_settled, scenario, limit_us);
}

struct view {
	const struct sim *sim;
	const struct routes *routes;
};

unsigned scenario_path_sl(const struct sim *sim, const struct routes *routes, uint32_t source,
			  uint16_t lid)
{
	const struct graph *graph = routes->graph;
	uint16_t source_lid = sim_port(sim, source)->info.lid;

	if (MAX(lid, source_lid) > graph->lid_top || graph->endpoint_of_lid[lid] == NO_INDEX ||
	    graph->endpoint_of_lid[source_lid] == NO_INDEX)
		return 0;
	return routes_path_sl(routes, graph->endpoint_of_lid[source_lid], lid, 0);
}

static unsigned path_sl(void *context, uint32_t source, uint16_t lid)
{
	const struct view *view = context;

	return scenario_path_sl(view->sim, view->routes, source, lid);
}

static bool faces_mute_node(void *context, uint32_t port)
{
	const struct sim *sim = ((const struct view *)context)->sim;

	return sim_node(sim, sim_port(sim, sim_port(sim, port)->peer)->node)->mute;
}

char *scenario_audit(const struct scenario *scenario)
{
	const struct manager *master = scenario_master(scenario);

	if (!master)
		return g_strdup("there is not exactly one master");

	struct view view = { scenario->sim, sm_routes(master->sm) };

	return audit_all(&(struct audit){
		.sim = scenario->sim,
		.origin = master->port,
		.context = &view,
		.path_sl = view.routes && view.routes->vls ? path_sl : NULL,
		.excused = faces_mute_node,
		.manages_guests = master->settings->config->virt_enabled == VIRT_ENABLE });
}

char *scenario_converge(struct scenario *scenario, uint64_t limit_us)
{
	uint64_t end_us = sim_now(scenario->sim) + limit_us;

	for (uint64_t pause_us = MS(10);; pause_us = MIN(2 * pause_us, SECONDS(1))) {
		if (!scenario_settle(scenario, end_us - MIN(end_us, sim_now(scenario->sim)))) {
			const struct manager *master = scenario_master(scenario);

			return master ? g_strdup_printf(
						"the master has not settled; its phase is %s",
						sm_status(master->sm).phase)
				      : g_strdup("there is not exactly one master");
		}

		char *complaint = scenario_audit(scenario);

		if (!complaint || sim_now(scenario->sim) >= end_us)
			return complaint;
		g_free(complaint);
		scenario_run_for(scenario, MIN(pause_us, end_us - sim_now(scenario->sim)));
	}
}
