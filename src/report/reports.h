/*
 * A report is a pure function from a snapshot to the JSON that a command answers with. These are
 * the reports that need no header of their own.
 */
#pragma once

#include "report/snapshot.h"

snapshot_report report_why, report_nodes, report_links, report_map;
snapshot_report report_machines, report_firmware, report_risks, report_batches;

/* These need the history. */
snapshot_report report_cables, report_counter_history;

snapshot_report report_partitions, report_groups;

/* What reading the files again would change. It reads them, so it may wait for the disk. */
snapshot_report report_reload_preview;

/* What fresh routes would change; what they did change; and which links are still held out. */
snapshot_report report_reroute_preview, report_reroute, report_release;

/* The counters in the text of OpenSM's console, and written to its dump file. */
snapshot_report report_counters_text, report_counters_dump;
