#include "election/archive.h"

#include "config/security.h"
#include "election/moves.h"

enum { LAG_MAX_S = 3, REPORT_AFTER_S = 5 };

static const struct finding_kind documents_unsaved = {
	"documents_unsaved", SEVERITY_ERROR,
	"Make room in the cache folder; the write is tried again until it holds"
};
static const struct finding_kind no_copy = {
	"no_copy", SEVERITY_WARNING,
	"Run Weft there, and give all managers allowed_sm_guids or one sm_key that is not the "
	"default"
};

static void on_event(void *owner, const struct fabric_event *event)
{
	struct archive *archive = owner;

	if (event->kind == EVENT_MASTER_SEEN)
		archive->is_current &= *(const uint64_t *)event->detail == archive->followed_guid;
	else if (event->kind == EVENT_WRITING_BEGAN)
		archive->followed_guid = 0;
}

struct archive *archive_open(struct context *context, struct storage *storage,
			     struct job_runner *jobs, uint64_t run, GError **error)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct archive *archive = g_new(struct archive, 1);

	*archive = (struct archive){ context, documents_new(run), .is_current = true };
	archive->file = document_file_open(archive->documents, storage, jobs, notices, error);
	for (unsigned i = 0; i < notices->len; i++)
		log_error(context->log, "%s", (const char *)notices->pdata[i]);
	if (!archive->file)
		g_clear_pointer(&archive, archive_close);
	return archive;
}

void archive_connect(struct archive *archive, struct election *election,
		     struct requester *requester)
{
	archive->election = election;
	archive->replication =
		replication_new(requester, archive->documents, archive->context->own_guid);
	context_listen(archive->context, on_event, archive);
}

void archive_close(struct archive *archive)
{
	replication_free(archive->replication);
	document_file_free(archive->file);
	documents_free(archive->documents);
	g_free(archive);
}

static uint16_t default_key_index(const struct election *election)
{
	const struct fabric *fabric = election->context->fabric;
	const struct pkey_list *held = fabric_port_pkeys(fabric, fabric->own_port);

	if (election->role.state == SM_STANDBY)
		return election->standby.last_pkey_index;
	for (unsigned i = 0; i < held->count; i++)
		if (held->keys[i] == (PKEY_FULL | PKEY_DEFAULT))
			return i;
	return 0;
}

/* A master copies to every other manager, and a standby to its master. */
static bool is_partner(const struct election *election, const struct remote_sm *remote)
{
	if (!remote->heard || election->role.dry_run)
		return false;
	if (election->role.state == SM_STANDBY)
		return remote == remote_sms_master(&election->sms);
	return election->role.state == SM_MASTER;
}

static void choose_targets(struct archive *archive)
{
	const struct election *election = archive->election;
	const struct config *config = archive->context->config;
	const struct fabric *fabric = archive->context->fabric;
	struct replica_target targets[REPLICAS_MAX];
	unsigned count = 0;

	FOR_REMOTE_SMS(remote, &election->sms) {
		if (count == REPLICAS_MAX || fabric->own_port == NO_INDEX ||
		    !is_partner(election, remote))
			continue;
		targets[count++] = (struct replica_target){
			remote->info.guid,
			{ fabric->ports[remote->port].info.lid, .qp = 1,
			  .sl = fabric->ports[election->role.state == SM_MASTER ? remote->port
										: fabric->own_port]
					.info.sm_sl,
			  .pkey_index = default_key_index(election) },
			!remote->foreign &&
				config_trusts_sm(config, remote->info.guid, remote->info.sm_key),
		};
	}
	if (count || replication_count(archive->replication))
		replication_set_targets(archive->replication, targets, count, config->sm_key);
}

/* A standby is not handed mastership before it has the master's documents. */
static void follow_master(struct archive *archive)
{
	struct election *election = archive->election;
	const struct remote_sm *master = remote_sms_master(&election->sms);
	uint64_t now_us = archive->context->now_us;

	if (election->own_port_down && archive->followed_guid)
		archive->is_current = false;
	if (!master || !replication_count(archive->replication))
		return;

	enum replica_state state = replication_replica(archive->replication, 0).state;

	if (state == REPLICA_CURRENT) {
		archive->is_current = true;
		archive->followed_guid = master->info.guid;
		archive->followed_us = now_us;
	} else if (master->heard_us > archive->followed_us + SECONDS(LAG_MAX_S)) {
		archive->is_current = false;
	}
	election->role.warming |= state == REPLICA_STARTING &&
				  now_us < election->standby.warm_by_us &&
				  !remote_sm_outranks_us(&election->sms, master);
}

static bool has_something_to_lose(const struct archive *archive)
{
	return tenants_count(archive->context->settings->tenants) ||
	       archive->election->standby.store->drains->drained->len ||
	       archive->context->config->m_key_per_port;
}

static void report_copies(struct archive *archive)
{
	struct context *context = archive->context;
	const struct remote_sms *sms = &archive->election->sms;
	const struct remote_sm *lacking = NULL;

	for (unsigned i = 0; i < replication_count(archive->replication); i++) {
		struct replica replica = replication_replica(archive->replication, i);
		const struct remote_sm *remote =
			remote_sms_find(sms, fabric_find_port(context->fabric, replica.guid));

		if (remote && remote->info.state == SM_STANDBY && has_something_to_lose(archive) &&
		    (replica.state == REPLICA_UNTRUSTED ||
		     (replica.state == REPLICA_SILENT &&
		      context->now_us - replica.silent_since_us > SECONDS(REPORT_AFTER_S))))
			lacking = remote;
	}
	if (lacking)
		findings_raise(context->findings, &no_copy, NO_INDEX, context->now_us,
			       "the standby on %s has no copy of the tenants and drains",
			       fabric_port_label(context->fabric, lacking->port).text);
	else
		findings_close(context->findings, &no_copy, NO_INDEX);
}

uint64_t archive_run(struct archive *archive)
{
	struct context *context = archive->context;
	uint64_t due_us = document_file_run(archive->file, context->now_us);
	const char *failure = document_file_failure(archive->file);

	if (failure)
		findings_raise(
			context->findings, &documents_unsaved, NO_INDEX, context->now_us,
			"changes to tenants or drains are in force, but a restart would undo "
			"them: %s",
			failure);
	else
		findings_close(context->findings, &documents_unsaved, NO_INDEX);
	choose_targets(archive);
	due_us = earliest(due_us,
			  replication_run(archive->replication, document_file_serial(archive->file),
					  context->now_us));
	follow_master(archive);
	report_copies(archive);
	archive->run_serial = documents_serial(archive->documents);
	return due_us;
}

bool archive_is_saving(const struct archive *archive)
{
	return document_file_serial(archive->file) < documents_serial(archive->documents) &&
	       !document_file_failure(archive->file);
}
