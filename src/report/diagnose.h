/*
 * Says whether the fabric is slowing some hosts. It looks at their adapters, at each link on the
 * routes between them, and at the links that their leaves have lost, now and in the history.
 */
#pragma once

#include "report/snapshot.h"

/* Needs readings of every port, and uses the history if it is there. The targets are the hosts. */
snapshot_report report_diagnose;

/* The job that the arguments name, or NULL. A job goes before a node of the same name. */
const struct job_spec *diagnose_job(const struct snapshot *snapshot);
