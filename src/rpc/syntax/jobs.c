/* The commands that fit routes to jobs. */
#include "rpc/table.h"

const struct command command_job = {
	.name = "job",
	.summary = "Start, end or show a job, and fit the routes to its hosts to its traffic",
	.details =
		"A machine stands for all its adapters, rail by rail. With no hosts and no flows,\n"
		"NAME is a tenant or partition, which then shares as few links as it can.\n"
		"A job ends when one of its hosts joins another. Its speed is one over the load "
		"on\n"
		"its fullest link, computed from the forwarding tables.",
	.example = "job start train 'gpu[001-064]' --pattern ring",
	.arguments = { { "action", ARGUMENT_REQUIRED, "start, end or show" },
		       { "name", ARGUMENT_REQUIRED, "the job's name" },
		       { "hosts", ARGUMENT_ANY_NAMES, "a Slurm host list, in the order of ranks" },
		       { "pattern", ARGUMENT_VALUE,
			 "ring, ring:STRIDE, grid:DATAxPIPELINE or all-to-all (the default); "
			 "several as ring=3,all-to-all=1" },
		       { "flows", ARGUMENT_VALUE,
			 "a file with SOURCE TARGET [WEIGHT] on each line" },
		       { "dry-run", ARGUMENT_FLAG, "only show the speed that the job would have" },
		       { "timeout", ARGUMENT_VALUE,
			 "seconds to wait for the routes (default 60)" } },
	.changes = true,
	.for_jobs = true,
};

const struct command command_jobs = {
	.name = "jobs",
	.summary = "List the running jobs, and how fast the routes let them run",
	.example = "jobs",
	.arguments = { { "name", ARGUMENT_OPTIONAL, "show this job in full" } },
};
