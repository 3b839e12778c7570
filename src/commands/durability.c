#include "commands/durability.h"

#include "commands/reporting.h"
#include "election/archive.h"
#include "sm/sm.h"

static bool is_pending(const struct archive *archive, uint64_t serial)
{
	if (document_file_serial(archive->file) < serial && !document_file_failure(archive->file))
		return true;
	for (unsigned i = 0; i < replication_count(archive->replication); i++) {
		struct replica replica = replication_replica(archive->replication, i);

		if (!replica_holds(&replica, serial) && replica.state != REPLICA_UNTRUSTED &&
		    replica.state != REPLICA_SILENT)
			return true;
	}
	return false;
}

void durability_begin(struct call *call, uint64_t patience_us)
{
	call->change_serial = documents_serial(sm_archive(call->host->sm)->documents);
	call->change_give_up_us = call->host->now_us + patience_us;
}

bool durability_awaits(struct call *call, bool other_reason, call_step *step)
{
	const struct archive *archive = sm_archive(call->host->sm);
	bool core_has_run = archive->run_serial >= call->change_serial;

	if (call->host->now_us >= call->change_give_up_us ||
	    (!other_reason && !is_pending(archive, call->change_serial)))
		return false;
	call_await_turns(call, core_has_run ? call->change_give_up_us : call->host->now_us, step);
	return true;
}

static const char *state_name(const struct replica *replica, uint64_t serial)
{
	if (replica_holds(replica, serial))
		return "stored";
	if (replica->state == REPLICA_UNTRUSTED)
		return "untrusted";
	return replica->state == REPLICA_SILENT ? "silent" : "behind";
}

bool durability_describe(const struct call *call, json_t *result)
{
	uint64_t serial = call->change_serial;
	const struct archive *archive = sm_archive(call->host->sm);
	const char *failure = document_file_failure(archive->file);
	bool stored = document_file_serial(archive->file) >= serial;
	json_t *standbys = json_array();

	for (unsigned i = 0; i < replication_count(archive->replication); i++) {
		struct replica replica = replication_replica(archive->replication, i);

		json_array_append_new(standbys,
				      json_pack("{so ss}", "guid", describe_guid(replica.guid),
						"state", state_name(&replica, serial)));
	}
	json_object_update_new(result,
			       json_pack("{sb so so}", "stored", stored, "store_failure",
					 !stored && failure ? describe_text(failure) : json_null(),
					 "standbys", standbys));
	return stored;
}

void durability_answer(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (durability_awaits(call, false, durability_answer))
		return;
	if (snapshot->result && !durability_describe(call, snapshot->result))
		snapshot->bad_news = true;
	snapshot_answer(call);
}
