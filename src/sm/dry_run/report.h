/* The report of a dry run, as JSON and as the lines that are made from that. */
#pragma once

#include "sm/dry_run/dry_run.h"

json_t *dry_run_report(const struct dry_run *dry_run);

/* An array of strings. */
GPtrArray *dry_run_report_lines(const struct dry_run *dry_run);
