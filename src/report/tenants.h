/* Describes what the partition file and the tenant store grant, whether or not a port is there. */
#pragma once

#include "report/snapshot.h"
#include "settings/settings.h"

/* P_Key 0 stands for all. It says what kind of key each secret is, and never the key. */
json_t *report_tenants(const struct settings *settings, uint16_t pkey, bool list_members,
		       bool authoritative);

/* A list of the ports that could be members. */
json_t *report_adapter_ports(const struct snapshot *snapshot);
