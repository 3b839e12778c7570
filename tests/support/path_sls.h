/*
 * The SLs that hosts send on. Each host keeps those of the last master that routed it, through that
 * master's death and until another answers for it. They are the one thing that an audit of credit
 * loops has to take from a manager, as real hosts do.
 */
#pragma once

#include "support/scenario.h"

struct path_sls;

struct path_sls *path_sls_new(const struct scenario *scenario);
void path_sls_free(struct path_sls *sls);

/* Gives the hosts the SLs that the manager at this port of the simulator answers with now. */
void path_sls_refresh(struct path_sls *sls, uint32_t manager_port);

/* An audit of the whole fabric, with these SLs. */
struct audit path_sls_audit(struct path_sls *sls);
