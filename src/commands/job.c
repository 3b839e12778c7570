/* `weft job` starts and ends jobs, and answers once the switches hold their routes. */
#include "commands/durability.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "plan/jobs/tenant.h"
#include "report/jobs.h"
#include "routing/routing.h"
#include "sm/sm.h"

enum { WAIT_DEFAULT_S = 60, WAIT_MAX_S = 3600 };

struct job_call {
	const char *name;
	uint64_t deadline_us;
	const char *flows_text;
	struct flows_file *flows;
	struct job_start start; /* holds references */
	json_t *result;
	GError *error;
};

static void free_job_call(void *data)
{
	struct job_call *job = data;

	flows_file_free(job->flows);
	job_spec_unref((struct job_spec *)job->start.spec);
	job_set_unref((struct job_set *)job->start.earlier);
	job_set_unref((struct job_set *)job->start.jobs);
	routes_unref((struct routes *)job->start.before);
	routes_unref((struct routes *)job->start.after);
	json_decref(job->result);
	g_clear_error(&job->error);
	g_free(job);
}

static void work_out_start(void *state)
{
	struct job_call *job = state;

	job->result = report_job_start(&job->start, &job->error);
}

static void answer(struct call *call)
{
	struct job_call *job = call->state;

	if (job->error)
		call_fail_with(call, job->error);
	else if (argument_flag(call->arguments, "dry-run") ||
		 durability_describe(call, job->result))
		call_reply(call, g_steal_pointer(&job->result));
	else
		call_reply_bad_news(call, g_steal_pointer(&job->result));
}

static void set_jobs(struct call *call, call_step *await)
{
	const struct job_call *job = call->state;
	uint64_t now_us = call->host->now_us;

	sm_set_jobs(call->host->sm, job->start.jobs);
	durability_begin(
		call, MIN(MAX(job->deadline_us, now_us) - now_us, SECONDS(DURABILITY_PATIENCE_S)));
	call_await_turns(call, now_us, await);
}

/* Whether the switches, the disk and the standbys have the change. If not, the call waits or fails.
 */
static bool is_installed(struct call *call, bool running, call_step *again)
{
	const struct job_call *job = call->state;
	const struct sm *sm = call->host->sm;

	if (!snapshot_needs_master(call))
		return false;
	if (sm_job_is_installed(sm, job->start.spec, running))
		return !durability_awaits(call, false, again);
	if (call->host->now_us < job->deadline_us)
		call_await_turns(call, job->deadline_us, again);
	else
		call_refuse(call, ERROR_TIMEOUT,
			    "job %s has %s, but its routes are not on every switch yet; see 'weft "
			    "status'",
			    job->name, running ? "started" : "ended");
	return false;
}

static void await_start(struct call *call)
{
	struct job_call *job = call->state;
	const struct sm *sm = call->host->sm;

	if (!job_list_has(sm_jobs(sm)->traffic, job->start.spec->traffic)) {
		call_fail(call, "job %s was ended or replaced before its routes were installed",
			  job->name);
	} else if (is_installed(call, true, await_start)) {
		job->start.after = routes_ref(sm_routes(sm));
		call_await_job(call, JOB_REPORT, work_out_start, answer);
	}
}

static struct job_spec *resolve(const struct call *call, GError **error)
{
	const struct job_call *job = call->state;
	const struct sm *sm = call->host->sm;
	g_autofree const char **hosts = argument_words(call->arguments, "hosts");
	g_autoptr(GArray) tenant_ports = NULL;

	if (!hosts && !job->flows &&
	    !(tenant_ports = job_tenant_ports(sm_fabric(sm), sm_settings(sm), sm_jobs(sm),
					      job->name, error)))
		return NULL;

	struct job_order order = { job->name,
				   hosts,
				   argument_text(call->arguments, "pattern"),
				   job->flows,
				   tenant_ports,
				   job_set_next_time(sm_jobs(sm),
						     (int64_t)call->host->now_us +
							     call->host->wall_offset_us) };

	return job_spec_resolve(sm_fabric(sm), &order, error);
}

static bool plan_start(const struct call *call, struct job_start *start, GError **error)
{
	const struct sm *sm = call->host->sm;
	const char *refusal = routing_refuses_jobs(sm_latest_routes(sm));

	if (refusal)
		return error_set_code(error, ERROR_REFUSED,
				      "the routes of %s cannot be fitted to a job: %s",
				      sm_latest_routes(sm)->engine, refusal);
	start->before = routes_ref(sm_latest_routes(sm));
	start->earlier = job_set_ref(sm_jobs(sm));
	start->spec = resolve(call, error);
	start->jobs = start->spec ? job_set_with(start->earlier, start->spec, error) : NULL;
	return start->jobs;
}

static void start_job(struct call *call)
{
	struct job_call *job = call->state;

	if (!snapshot_needs_master(call))
		return;
	if (job->error || !plan_start(call, &job->start, &job->error)) {
		answer(call);
	} else if (argument_flag(call->arguments, "dry-run")) {
		call_await_job(call, JOB_REPORT, work_out_start, answer);
	} else {
		set_jobs(call, await_start);
	}
}

static void read_flows(void *state)
{
	struct job_call *job = state;

	job->flows = flows_file_parse("flows", job->flows_text, &job->error);
}

static void await_end(struct call *call)
{
	struct job_call *job = call->state;

	if (!is_installed(call, false, await_end))
		return;
	job->result = json_pack("{ss sb}", "name", job->name, "ended", true);
	answer(call);
}

static void end_job(struct call *call)
{
	struct job_call *job = call->state;
	const struct job_set *jobs = sm_jobs(call->host->sm);
	uint32_t index = job_set_find(jobs, job->name);

	if (!snapshot_needs_master(call))
		return;
	if (index == NO_INDEX) {
		call_refuse(call, ERROR_NOT_FOUND, "no job '%s' is running; 'weft jobs' lists them",
			    job->name);
		return;
	}
	job->start.spec = job_spec_ref(job_set_at(jobs, index));
	job->start.jobs = job_set_without(jobs, job->name);
	set_jobs(call, await_end);
}

static bool check_arguments(const json_t *arguments, const char *action, GError **error)
{
	static const char *const for_start[] = { "hosts", "pattern", "flows", "dry-run" };

	if (!g_strv_contains((const char *[]){ "start", "end", "show", NULL }, action))
		return error_set_code(error, ERROR_USAGE, "job does start, end or show, not '%s'",
				      action);
	for (size_t i = 0; !g_str_equal(action, "start") && i < G_N_ELEMENTS(for_start); i++)
		if (json_object_get(arguments, for_start[i]))
			return error_set_code(error, ERROR_USAGE, "job %s takes no %s", action,
					      for_start[i]);
	return job_name_check(argument_text(arguments, "name"), error);
}

void handle_job(struct call *call)
{
	struct job_call *job = call_set_state(call, g_new0(struct job_call, 1), free_job_call);
	const char *action = argument_text(call->arguments, "action");
	uint64_t timeout_s = WAIT_DEFAULT_S;

	job->name = argument_text(call->arguments, "name");
	job->flows_text = argument_text(call->arguments, "flows");
	if (!check_arguments(call->arguments, action, &job->error) ||
	    !argument_number(call->arguments, "timeout", WAIT_MAX_S, &timeout_s, &job->error)) {
		answer(call);
		return;
	}
	job->deadline_us = call->host->now_us + SECONDS(timeout_s);
	if (g_str_equal(action, "show"))
		snapshot_reply(call, 0, report_jobs);
	else if (g_str_equal(action, "end"))
		end_job(call);
	else if (job->flows_text)
		call_await_job(call, JOB_REPORT, read_flows, start_job);
	else
		start_job(call);
}
