#include "sm/sm.h"

#include "apply/apply.h"
#include "apply/link_uses.h"
#include "base/error.h"
#include "base/rng.h"
#include "election/sminfo.h"
#include "perf/perf.h"
#include "sm/dry_run/report.h"
#include "sm/job_keeper.h"
#include "sm/summary.h"
#include "sm/tenancy.h"
#include "sm/trial.h"

static const struct finding_kind stored_policy = { "stored_policy", SEVERITY_ERROR,
						   "Mend the file, then run `weft reload`" };

static const struct finding_kind settings_conflict = {
	"settings_conflict", SEVERITY_NOTICE, "Change one of the settings, then run `weft reload`"
};

struct sm {
	struct sm_host host;
	struct context context;
	struct published published;
	struct store *store;
	struct archive *archive;
	struct tenancy tenancy;
	uint64_t tenancy_due_us;
	struct requester *requester;
	struct sender *sender;
	struct walkers *walkers;
	struct discovery *discovery;
	struct sa *sa;
	struct perf *perf;
	struct apply *apply;
	struct election *election;
	struct sm_trial *trial;
	struct job_keeper job_keeper;
	struct stand_in *stand_in; /* these two only in a dry run */
	struct dry_run *dry_run;
};

static void use_settings(struct context *context, const struct settings *settings)
{
	context->settings = settings_ref(settings);
	context->config = settings->config;
	if (settings->fallback)
		findings_raise(context->findings, &stored_policy, NO_INDEX, context->now_us, "%s",
			       settings->fallback);
	else
		findings_close(context->findings, &stored_policy, NO_INDEX);
	findings_raise_list(context->findings, &settings_conflict, context->now_us,
			    settings->warnings);
}

/* What the former master held is newer than any file. */
static void restore_registrations(struct sm *sm)
{
	const char *file = sm->context.config->sa_db_file;
	const char *saved = g_steal_pointer(&sm->host.saved_sa);
	g_autoptr(GError) error = NULL;

	if (!standby_hand_over(&sm->election->standby, sm->sa) && saved &&
	    !sa_restore(sm->sa, file ? file : "sa_db_file", saved, sm->context.now_us, &error))
		log_error(sm->context.log, "%s; hosts will register again", error->message);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct sm *sm = owner;

	if (event->kind == EVENT_SERVICE_BEGAN)
		restore_registrations(sm);
	else if (event->kind == EVENT_SUBNET_UP)
		summary_log(&sm->context, sm->published.routes->engine);
	else if (event->kind == EVENT_SUBNET_CHANGED)
		perf_refresh(sm->perf);
}

static void create_parts(struct sm *sm)
{
	struct context *context = &sm->context;

	sm->published = (struct published){ context->fabric, context->settings,

					    .own_port = NO_INDEX,
					    .in_service = g_array_new(FALSE, TRUE, sizeof(bool)),
					    .mlid_top = LID_MULTICAST_MAX };
	sm->requester = requester_new(sm->host.transport);
	sm->sender = sender_new(context, sm->requester, sm->store);
	sm->sender->keys.documents = sm->archive->documents;
	sm->sender->keys.document_file = sm->archive->file;
	sm->walkers = walkers_new(sm->sender);
	sm->discovery = discovery_new(sm->sender, sm->walkers);
	sm->sa = sa_new(&sm->published, sm->requester, context->log, context->findings);
	sm->perf = perf_new(&sm->published, sm->requester, context->log, context->findings);
	sm->apply = apply_new(&(struct apply_host){ sm->discovery, sm->requester, sm->store,
						    &sm->published, sm->sa, sm->host.jobs,
						    sm->host.routing_threads });
	sm->election = election_new(sm->discovery, sm->requester, sm->store);
	sm->tenancy.apply = sm->apply;
	archive_connect(sm->archive, sm->election, sm->requester);
	sm->trial = sm_trial_new(sm->election, sm->stand_in ? 0 : context->config->trial);
	job_keeper_init(&sm->job_keeper, sm->archive->documents, &sm->published,
			&sm->apply->parts.improver);
	context_listen(context, on_event, sm);
	if (sm->stand_in) {
		sm->dry_run = dry_run_new(sm->stand_in, sm->election, sm->host.jobs);
		sm->apply->parts.service.withheld = true;
	}
}

static void free_parts(struct sm *sm)
{
	g_clear_pointer(&sm->dry_run, dry_run_free);
	tenancy_clear(&sm->tenancy);
	g_clear_pointer(&sm->archive, archive_close);
	sm_trial_free(sm->trial);
	election_free(sm->election);
	apply_free(sm->apply);
	perf_free(sm->perf);
	sa_free(sm->sa);
	discovery_free(sm->discovery);
	walkers_free(sm->walkers);
	sender_free(sm->sender);
	requester_free(sm->requester);
	g_array_unref(sm->published.in_service);
	job_keeper_clear(&sm->job_keeper);
}

static bool announce(struct transport *transport, GError **error)
{
	int failure = transport->announce(transport, true);

	return !failure || error_set(error,
				     "cannot act as subnet manager on port " GUID_FORMAT
				     ": %s. Is another one running on this port?",
				     transport->port_guid, g_strerror(failure));
}

static void set_time(struct sm *sm, uint64_t now_us)
{
	const int64_t *offset_us = sm->host.wall_offset_us;

	sm->context.now_us = now_us;
	documents_set_time(sm->archive->documents, now_us + (offset_us ? *offset_us : 0));
}

struct sm *sm_new(const struct sm_host *host, const struct settings *settings, uint64_t now_us,
		  GError **error)
{
	struct sm *sm = g_new0(struct sm, 1);

	sm->host = *host;
	if (host->dry_run) {
		sm->stand_in =
			stand_in_new(host->transport, host->storage, host->log, &sm->context);
		sm->host.transport = &sm->stand_in->transport;
		sm->host.storage = &sm->stand_in->storage;
		sm->host.log = &sm->stand_in->log;
	}
	context_init(&sm->context, sm->host.log, host->transport->port_guid, now_us);
	use_settings(&sm->context, settings);
	sm->store = store_load(&sm->context, sm->host.storage, host->jobs, error);
	if (sm->store)
		sm->archive = archive_open(
			&sm->context, sm->host.storage, host->jobs,
			rng_mix(host->seed ^ rng_mix(sm->context.own_guid) ^ now_us) | 1, error);
	if (!sm->archive || !announce(sm->host.transport, error)) {
		sm_free(sm);
		return NULL;
	}
	set_time(sm, now_us);
	tenancy_init(&sm->tenancy, sm->archive, sm->store);
	store_follow_policy(sm->store);
	create_parts(sm);
	m_keys_store(&sm->sender->keys);
	election_start(sm->election);
	return sm;
}

void sm_free(struct sm *sm)
{
	if (sm->election)
		free_parts(sm);
	g_clear_pointer(&sm->archive, archive_close);
	g_clear_pointer(&sm->store, store_free);
	settings_unref((struct settings *)sm->context.settings);
	context_clear(&sm->context);
	g_clear_pointer(&sm->stand_in, stand_in_free);
	g_free(sm);
}

static void receive_smp(struct sm *sm, const struct packet *packet, const struct mad_header *header)
{
	struct smp smp;

	if (packet->timed_out || header->method & MAD_RESPONSE)
		return;
	if (packet->length < MAD_SIZE || header->base_version != MAD_BASE_VERSION ||
	    header->class_version != SMP_CLASS_VERSION || header->hop_count > SMP_HOPS_MAX) {
		sm->context.counters.bad_packets++;
		return;
	}
	smp_decode(&smp, packet->mad);
	if (smp.method == MAD_GET || smp.method == MAD_SET)
		sminfo_receive(sm->election, &smp, &packet->address);
	else if (smp.method == MAD_TRAP && smp.attribute == ATTR_NOTICE &&
		 smp.mgmt_class == MAD_CLASS_SM)
		traps_receive(&sm->discovery->traps, &smp, &packet->address);
	else if (smp.method != MAD_TRAP_REPRESS)
		sm->context.counters.bad_packets++;
}

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now_us)
{
	struct mad_header header;

	sm->context.now_us = now_us;
	if (requester_receive(sm->requester, packet, now_us))
		return;
	mad_header_decode(&header, packet->mad);
	switch (header.mgmt_class) {
	case MAD_CLASS_SM:
	case MAD_CLASS_SM_DIRECTED:
		receive_smp(sm, packet, &header);
		break;
	case MAD_CLASS_SA:
		sm->published.self = role_own_info(&sm->election->role);
		if (!replication_receive(sm->archive->replication, packet))
			sa_receive(sm->sa, packet, now_us);
		break;
	case MAD_CLASS_PERF:
	case MAD_CLASS_MELLANOX:
	case MAD_CLASS_CONGESTION:
		break; /* a reply that came too late */
	default:
		sm->context.counters.bad_packets++;
	}
}

static enum pass_leave leave_to_write(const struct election *election)
{
	if (election_is_contested(election))
		return PASS_CONTESTED;
	return remote_sms_are_known(&election->sms) ? PASS_ALLOWED : PASS_NOT_YET;
}

/* Each part may give another something to do, so they take turns until none moves. */
static void reconcile(struct sm *sm)
{
	do {
		walkers_pump(sm->walkers);
		discovery_conclude(sm->discovery);
		sm_trial_guard(sm->trial);
		election_run(sm->election);
		sm->tenancy_due_us =
			tenancy_run(&sm->tenancy, sm->election->role.state == SM_STANDBY);
		job_keeper_run(&sm->job_keeper);
		if (sm->dry_run)
			dry_run_run(sm->dry_run);
	} while (apply_run(sm->apply, leave_to_write(sm->election)) ||
		 (sm->stand_in && stand_in_answer(sm->stand_in, sm->requester)));
}

static bool is_active(const struct sm *sm)
{
	return sm->election->role.state != SM_NOT_ACTIVE;
}

static bool is_settled(const struct sm *sm)
{
	const struct election *election = sm->election;

	if (!is_active(sm) || election->own_port_down || sm->sender->outage_tries > 1)
		return true;
	if (sm->context.fabric->own_port == NO_INDEX)
		return probes_are_failing(&sm->discovery->probes) &&
		       !failing_is_patient(&sm->sender->failing);
	return (role_may_write(&election->role) || election->role.state == SM_STANDBY) &&
	       discovery_is_complete(sm->discovery) && apply_is_settled(sm->apply) &&
	       !store_is_busy(sm->store) && !election->handover.offering &&
	       !(sm->dry_run && dry_run_is_busy(sm->dry_run));
}

static uint64_t judge_trial(struct sm *sm)
{
	uint64_t due_us = sm_trial_deadline(sm->trial);

	sm_trial_judge(sm->trial, due_us != NEVER && sm->apply->pass.subnet_up && is_settled(sm) &&
					  sm_tables_installed(sm));
	return sm_trial_deadline(sm->trial);
}

uint64_t sm_run(struct sm *sm, uint64_t now_us)
{
	set_time(sm, now_us);
	requester_run(sm->requester, now_us);
	discovery_run(sm->discovery, is_active(sm));
	reconcile(sm);

	/* The SA has the pass's news to report, and may in turn have tables to be written. */
	uint64_t due_us = sa_run(sm->sa, now_us);

	reconcile(sm);
	due_us = earliest(due_us, standby_run(&sm->election->standby));
	due_us = earliest(due_us, earliest(archive_run(sm->archive), sm->tenancy_due_us));
	due_us = earliest(due_us, perf_run(sm->perf, now_us));
	due_us = earliest(due_us, apply_finish_turn(sm->apply));
	due_us = earliest(due_us, judge_trial(sm));
	due_us = earliest(due_us, store_run(sm->store));
	due_us = earliest(due_us, discovery_deadline(sm->discovery, is_active(sm)));
	due_us = earliest(due_us, election_deadline(sm->election));
	due_us = earliest(due_us, walkers_deadline(sm->walkers));
	return earliest(due_us, requester_deadline(sm->requester));
}

uint64_t sm_reload(struct sm *sm, const struct settings *settings)
{
	const struct settings *former = sm->context.settings;

	use_settings(&sm->context, settings);
	tenancy_follow_reload(&sm->tenancy);
	store_follow_policy(sm->store);
	if (settings->config->sm_priority != former->config->sm_priority)
		sm_set_priority(sm, settings->config->sm_priority);
	sender_configure(sm->sender);
	m_keys_store(&sm->sender->keys);
	discovery_configure(sm->discovery);
	apply_configure(sm->apply, former);
	settings_unref((struct settings *)former);
	return sm_check(sm, true);
}

uint64_t sm_check(struct sm *sm, bool everything)
{
	if (role_may_write(&sm->election->role))
		periodic_check_start(&sm->discovery->periodic, everything);
	return pass_ticket(&sm->apply->pass);
}

uint64_t sm_reroute(struct sm *sm)
{
	sm->apply->parts.router.rebalance = true;
	return pass_ticket(&sm->apply->pass);
}

uint64_t sm_drain(struct sm *sm, uint32_t port, bool drained)
{
	tenancy_drain(&sm->tenancy, port, drained);
	return pass_ticket(&sm->apply->pass);
}

bool sm_change_tenant(struct sm *sm, const struct tenant_change *change, bool dry_run,
		      struct tenant_effect *effect, GError **error)
{
	if (sm->election->role.state != SM_MASTER)
		return error_set_code(
			error, ERROR_NOT_MASTER,
			"this manager is not the master; change tenants on the one that is");
	if (!sm->published.serving)
		return error_set_code(error, ERROR_NOT_READY,
				      "the subnet is not up yet; try 'weft wait' first");

	/* While discovery is at work a cable may have moved, and the keys would reach another port.
	 */
	bool at_once = leave_to_write(sm->election) == PASS_ALLOWED &&
		       discovery_is_complete(sm->discovery) && !sm->sender->outage;

	return tenancy_change(&sm->tenancy, change, dry_run, at_once, effect, error);
}

uint64_t sm_release(struct sm *sm, uint32_t port)
{
	flaps_release(&sm->discovery->flaps, port);
	return pass_ticket(&sm->apply->pass);
}

void sm_order_port(struct sm *sm, uint32_t port, enum port_order order)
{
	takedown_order(&sm->apply->parts.takedown, port, order);
}

bool sm_port_order_waits(const struct sm *sm, uint32_t port)
{
	return sm->apply->parts.takedown.ports[port].order != PORT_ORDER_NONE;
}

bool sm_confirm(struct sm *sm, GError **error)
{
	return sm_trial_confirm(sm->trial, error);
}

void sm_remember_node(struct sm *sm, const struct node_info *info, const uint8_t *description)
{
	presence_remember_node(&sm->discovery->presence, info, description);
}

void sm_set_priority(struct sm *sm, uint8_t priority)
{
	election_set_priority(sm->election, priority);
}

void sm_enable_checks(struct sm *sm, bool enabled)
{
	sm->discovery->periodic.disabled = !enabled;
}

void sm_stop(struct sm *sm)
{
	if (role_may_write(&sm->election->role))
		store_save(sm->store);
	election_stop(sm->election);
}

bool sm_stopped(const struct sm *sm)
{
	return election_has_stopped(sm->election) &&
	       (!archive_is_saving(sm->archive) || sm->context.now_us >= sm->election->stop_us);
}

struct sm_status sm_status(const struct sm *sm)
{
	const struct election *election = sm->election;
	const struct pass *pass = &sm->apply->pass;
	struct sm_status status = {
		.state = election->role.state,
		.priority = role_priority(&election->role),
		.phase = walker_is_idle(sm->discovery->survey.walker) ? "idle" : "discovering",
		.subnet_up = pass->subnet_up,
		.settled = is_settled(sm),
		.credit_loop = sm->apply->parts.transition.result.credit_loop,
		.own_port_down = election->own_port_down,
		.generation = pass->generation,
		.served = pass->served,
		.role_note = election->role.note,
		.failed_trial = sm_trial_outcome(sm->trial),
		.counters = sm->context.counters,
	};

	status.complete = status.settled && !status.own_port_down && !election->owed_doubt &&
			  discovery_has_no_failures(sm->discovery) &&
			  congestion_sender_is_complete(&sm->apply->congestion) &&
			  store_is_saved(sm->store) && !document_file_failure(sm->archive->file) &&
			  (status.subnet_up || !role_may_write(&election->role));
	if (pass->phase)
		status.phase = pass->phase->name;
	if (status.state == SM_MASTER)
		status.master_guid = sm->context.own_guid;
	else if (remote_sms_master(&election->sms))
		status.master_guid = election->role.leader_guid;
	return status;
}

const struct fabric *sm_fabric(const struct sm *sm)
{
	return sm->context.fabric;
}

const struct routes *sm_routes(const struct sm *sm)
{
	return sm->published.routes;
}

const struct job_set *sm_jobs(const struct sm *sm)
{
	return sm->published.jobs;
}

void sm_set_jobs(struct sm *sm, const struct job_set *jobs)
{
	job_keeper_set(&sm->job_keeper, jobs);
}

const struct routes *sm_latest_routes(const struct sm *sm)
{
	return router_routes(&sm->apply->parts.router);
}

bool sm_job_is_installed(const struct sm *sm, const struct job_spec *spec, bool running)
{
	return sm_latest_routes(sm) &&
	       routing_has_followed_job(sm_latest_routes(sm), spec->traffic, running) &&
	       sm_tables_installed(sm);
}

const struct settings *sm_settings(const struct sm *sm)
{
	return sm->context.settings;
}

struct findings *sm_findings(const struct sm *sm)
{
	return sm->context.findings;
}

struct context *sm_context(struct sm *sm)
{
	return &sm->context;
}

struct sa *sm_sa(const struct sm *sm)
{
	return sm->sa;
}

const struct published *sm_published(const struct sm *sm)
{
	return &sm->published;
}

struct perf *sm_perf(const struct sm *sm)
{
	return sm->perf;
}

struct archive *sm_archive(const struct sm *sm)
{
	return sm->archive;
}

const struct rekeying *sm_rekeying(const struct sm *sm)
{
	return &sm->apply->parts.rekeying;
}

const struct mirror *sm_mirror(const struct sm *sm)
{
	return sm->election->standby.mirror;
}

bool sm_has_all_tenants(const struct sm *sm)
{
	return sm->election->role.state == SM_MASTER && sm->published.serving &&
	       (!sm->published.keys_inherited || sm->store->inherited->except_tenants);
}

bool sm_is_drained(const struct sm *sm, uint32_t port)
{
	return link_uses_drained(sm->context.fabric, sm->store->drains, port);
}

bool sm_is_held(const struct sm *sm, uint32_t port)
{
	return flaps_hold(&sm->discovery->flaps, port);
}

GPtrArray *sm_dry_run_report(const struct sm *sm)
{
	return dry_run_report_lines(sm->dry_run);
}

json_t *sm_dry_run_json(const struct sm *sm)
{
	return dry_run_report(sm->dry_run);
}

bool sm_tables_installed(const struct sm *sm)
{
	return transition_is_confirmed(&sm->apply->parts.transition);
}
