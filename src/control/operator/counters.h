/* Port counters as reports show them. Needs a survey with readings. */
#pragma once

#include "control/operator/survey.h"

/* {"ports": [...]}: the survey's ports that were read, or only those that ever counted an error. */
json_t *counters_report(const struct survey *survey, bool only_errors);
void counters_show(const json_t *result, struct output *out);
