/* Every command that the daemon serves. Each is defined beside its handler and its renderer. */
#pragma once

#include "control/command.h"

/* Looking at the fabric. */
extern const struct command command_status;
extern const struct command command_why;
extern const struct command command_path;
extern const struct command command_nodes;
extern const struct command command_links;
extern const struct command command_counters;
extern const struct command command_partitions;
extern const struct command command_groups;
extern const struct command command_events;
extern const struct command command_wait;
extern const struct command command_export;
extern const struct command command_map;
extern const struct command command_samples;

/* Changing it. */
extern const struct command command_reload;
extern const struct command command_drain;
extern const struct command command_undrain;
extern const struct command command_reroute;
extern const struct command command_release;
extern const struct command command_perfmgr;
extern const struct command command_inject;

/* The daemon itself. */
extern const struct command command_version;

/* OpenSM's console. */
extern const struct command console_pm;
extern const struct command console_status;
extern const struct command console_priority;
extern const struct command console_resweep;
extern const struct command console_sweep;
extern const struct command console_loglevel;
extern const struct command console_logflush;
extern const struct command console_permodlog;
extern const struct command console_update_desc;
extern const struct command console_dump_conf;
extern const struct command console_querylid;
extern const struct command console_portstatus;
extern const struct command console_switchbalance;
extern const struct command console_lidbalance;
extern const struct command console_dump_portguid;
