/* A job's label is "name", since Prometheus keeps "job" for what it scrapes. */
#include "web/job_metrics.h"

#include "web/exposition.h"

static const struct {
	const char *name, *key, *help;
} families[] = {
	{ "weft_job_adapters", "adapters", "Adapters of a job." },
	{ "weft_job_absent_adapters", "absent_adapters",
	  "Those of them that are not in the fabric." },
	{ "weft_job_speed_ratio", "speed",
	  "The share of a link that a job's slowest flow gets, computed from the routes." },
	{ "weft_job_best_speed_ratio", "best_speed",
	  "What the links of its own adapters would allow." },
	{ "weft_job_links", "links", "Directions of inter-switch links that a job uses." },
	{ "weft_job_shared_links", "shared_links", "Those of them that other jobs use too." },
};

void job_metrics_write(const json_t *jobs, GString *out)
{
	const json_t *list = json_object_get(jobs, "jobs");

	exposition_gauge(out, "weft_jobs", "Jobs that Weft has been told are running.",
			 (double)json_array_size(list));
	for (unsigned i = 0; i < G_N_ELEMENTS(families); i++) {
		exposition_family(out, families[i].name, families[i].help);
		FOR_ITEMS(job, list)
			if (json_is_number(json_object_get(job, families[i].key)))
				exposition_labelled(out, families[i].name, "name",
						    member_text(job, "name"),
						    member_number(job, families[i].key));
	}
}
