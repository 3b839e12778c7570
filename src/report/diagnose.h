/*
 * Says whether the fabric is slowing some hosts. It looks at their adapters, at each link on the
 * routes between them, and at the links that their leaves have lost, now and in the history.
 */
#pragma once

#include "report/snapshot.h"

/* Needs readings of every port, and uses the history if it is there. The targets are the hosts. */
snapshot_report report_diagnose;
