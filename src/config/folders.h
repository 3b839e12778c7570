/*
 * Where OpenSM's files lie unless an option says: in /etc/opensm, or in /etc/rdma, for which Red
 * Hat builds it. The folder that holds any of them is chosen, and /etc/opensm if both or neither
 * do.
 */
#pragma once

#include "config/config.h"

/* Sets *passed_over to the other folder if that holds such files too. The caller frees both. */
char *folders_choose(const char *etc_dir, char **passed_over);

/* Points the defaults of a new config at the folder. They still count as not set. */
void folders_set_defaults(struct config *config, const char *folder);

/* What to tell the operator, or NULL if no file that was passed over would have been read. */
char *folders_warning(const struct config *config, const char *folder, const char *passed_over);
