/* Finds the adapters of a tenant or partition that is to be routed as a job. Pure. */
#pragma once

#include "plan/jobs/set.h"
#include "settings/settings.h"

/*
 * The hosts' ports (uint32_t) that hold the P_Key with this name or number. A port that another
 * tenant's job in `jobs` has, such as shared storage, stays there. The error has a code.
 */
GArray *job_tenant_ports(const struct fabric *fabric, const struct settings *settings,
			 const struct job_set *jobs, const char *name, GError **error);
