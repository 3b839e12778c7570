/* Writes the fabric for ibnetdiscover's readers, for Slurm and for Graphviz. Any thread. */
#pragma once

#include "report/snapshot.h"

/* NULL stands for the default format. */
bool export_has_format(const char *name);

snapshot_report report_export;

char *export_ibnetdiscover(const struct snapshot *snapshot);
