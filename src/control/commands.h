/* Every command that the daemon serves. Each is defined beside its handler and its renderer. */
#pragma once

#include "control/command.h"

/* Looking at the fabric. */

/* Changing it. */
extern const struct command command_reload;
extern const struct command command_inject;

/* The daemon itself. */
extern const struct command command_version;

/* OpenSM's console. */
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
