#include "commands/call.h"

#include "monitor/monitor.h"

struct call_job {
	struct job job;
	struct call *call; /* a reference, since the caller may leave meanwhile */
	void (*work)(void *state);
};

/* Writing out a result with a list longer than this would hold up the core. */
enum { LONG_LIST = 500, LONG_TEXT_BYTES = 1 << 16 };

struct answer_job {
	struct job job;
	struct call *call; /* a reference */
	struct caller writer;
	enum outcome outcome;
	json_t *result;
};

static void clear_call(void *data)
{
	struct call *call = data;

	call_set_state(call, NULL, NULL);
	json_decref(call->arguments);
}

void call_free(struct call *call)
{
	call->caller = NULL;
	g_rc_box_release_full(call, clear_call);
}

static void write_long_answer(struct job *job)
{
	struct answer_job *self = (struct answer_job *)job;

	self->writer.write_answer(self->writer.output, self->call->command, self->outcome,
				  self->result, NULL);
	g_clear_pointer(&self->result, json_decref);
}

static void pass_long_answer(struct job *job)
{
	struct answer_job *self = (struct answer_job *)job;
	struct caller *caller = self->call->caller;

	self->call->job_running = false;
	if (!caller)
		return;
	g_string_prepend_len(self->writer.output, caller->output->str, (gssize)caller->output->len);
	g_string_free(caller->output, TRUE);
	caller->output = g_steal_pointer(&self->writer.output);
}

static void free_long_answer(struct job *job)
{
	struct answer_job *self = (struct answer_job *)job;

	if (self->writer.output)
		g_string_free(self->writer.output, TRUE);
	json_decref(self->result);
	g_rc_box_release_full(self->call, clear_call);
	g_free(self);
}

static bool is_long(json_t *result)
{
	const char *name;
	json_t *member;

	json_object_foreach(result, name, member)
		if (json_array_size(member) > LONG_LIST ||
		    json_string_length(member) > LONG_TEXT_BYTES)
			return true;
	return json_array_size(result) > LONG_LIST;
}

static void answer(struct call *call, enum outcome outcome, json_t *result, const GError *error)
{
	struct caller *caller = call->caller;

	INVARIANT(!call->answered);
	call->answered = true;
	if (!is_long(result)) {
		caller->write_answer(caller->output, call->command, outcome, result, error);
		json_decref(result);
		return;
	}

	struct answer_job *job = g_new(struct answer_job, 1);

	*job = (struct answer_job){
		.job = { write_long_answer, pass_long_answer, free_long_answer },
		.call = g_rc_box_acquire(call),
		.writer = { .output = g_string_new(NULL), .write_answer = caller->write_answer },
		.outcome = outcome,
		.result = result,
	};
	call->job_running = true;
	call->host->jobs->submit(call->host->jobs, JOB_REPORT, &job->job);
}

bool call_is_over(const struct call *call)
{
	return call->answered && !call->job_running;
}

void call_reply(struct call *call, json_t *result)
{
	/* Jansson gives NULL for a string that is not UTF-8, such as an odd file name. */
	if (result)
		answer(call, OUTCOME_OK, result, NULL);
	else
		call_fail(call, "the answer cannot be written as JSON");
}

void call_reply_bad_news(struct call *call, json_t *result)
{
	if (result)
		answer(call, OUTCOME_FAILED, result, NULL);
	else
		call_reply(call, NULL);
}

void call_fail_with(struct call *call, const GError *error)
{
	answer(call, outcome_of(error_code_of(error)), NULL, error);
}

void call_refuse(struct call *call, enum error_code code, const char *format, ...)
{
	g_autoptr(GError) error = NULL;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	error_set_code(&error, code, "%s", text);
	call_fail_with(call, error);
}

void *call_set_state(struct call *call, void *state, GDestroyNotify free_state)
{
	if (call->state && call->free_state)
		call->free_state(call->state);
	call->free_state = free_state;
	return call->state = state;
}

void call_stream(struct call *call, json_t *item)
{
	if (item)
		call->caller->write_item(call->caller->output, call->command, item);
	json_decref(item);
}

void call_await_turns(struct call *call, uint64_t wake_us, call_step *step)
{
	call->step = step;
	call->wake_us = wake_us;
	call->ticket = 0;
}

void call_await_ticket(struct call *call, uint64_t ticket, call_step *step)
{
	call_await_turns(call, NEVER, step);
	call->ticket = ticket;
}

static void run_job(struct job *job)
{
	struct call_job *self = (struct call_job *)job;

	self->work(self->call->state);
}

static void finish_job(struct job *job)
{
	((struct call_job *)job)->call->job_running = false;
}

static void free_job(struct job *job)
{
	g_rc_box_release_full(((struct call_job *)job)->call, clear_call);
	g_free(job);
}

static void submit(struct call *call, struct job_runner *runner, enum job_queue queue,
		   void (*work)(void *state))
{
	struct call_job *job = g_new(struct call_job, 1);

	*job = (struct call_job){ { run_job, finish_job, free_job }, g_rc_box_acquire(call), work };
	call->job_running = true;
	runner->submit(runner, queue, &job->job);
}

void call_await_job(struct call *call, enum job_queue queue, void (*work)(void *state),
		    call_step *step)
{
	call_await_turns(call, NEVER, step);
	submit(call, call->host->jobs, queue, work);
}

void call_await_history(struct call *call, void (*work)(void *state), call_step *step)
{
	monitor_catch_up(call->host->monitor);
	call_await_turns(call, NEVER, step);
	submit(call, call->host->recorder->jobs, JOB_DISK, work);
}

struct call *call_start(struct control_host *host, struct caller *caller,
			const struct command *command, call_step *handle, const json_t *arguments)
{
	struct call *call = g_rc_box_new0(struct call);
	g_autoptr(GError) error = NULL;

	call->host = host;
	call->caller = caller;
	call->command = command;
	call->arguments = json_incref((json_t *)arguments);
	if (!command_check(command, arguments, &error))
		call_fail_usage(call, "%s", error->message);
	else if (caller->tenants_only && !command->for_tenants)
		call_refuse(call, ERROR_DENIED,
			    "the API's user may use only 'partition' and 'tenants'");
	else if (command->changes && !caller->may_change &&
		 !(command->for_jobs && caller->may_run_jobs))
		call_refuse(call, ERROR_DENIED,
			    "only root and the user that runs weftd may use '%s'", command->name);
	else
		handle(call);
	INVARIANT(call->answered || call->step);
	return call;
}

uint64_t call_advance(struct call *call)
{
	if (call->answered || call->job_running)
		return NEVER;
	if (call->ticket && sm_status(call->host->sm).served < call->ticket)
		return NEVER;

	uint64_t ticket = call->ticket;

	call->step(call);
	if (call->answered)
		return NEVER;
	/* A new ticket means that the step gave the core work. */
	return call->ticket && call->ticket != ticket ? call->host->now_us : call->wake_us;
}
