#include "cli/job.h"

#include "config/flows_file.h"
#include "rpc/table.h"

const struct command *job_prepare(json_t *arguments, GError **error)
{
	const char *path = argument_text(arguments, "flows");

	if (g_str_equal(argument_text(arguments, "action"), "show") &&
	    json_object_size(arguments) == 2) {
		json_object_del(arguments, "action");
		return &command_jobs;
	}
	if (!path)
		return &command_job;

	struct flows_file *flows = flows_file_load(path, error);

	if (!flows)
		return NULL;

	g_autofree char *packed = flows_file_pack(flows);

	json_object_set_new(arguments, "flows", json_string(packed));
	flows_file_free(flows);
	return &command_job;
}
