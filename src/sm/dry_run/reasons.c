#include "sm/dry_run/reasons.h"

#include "wire/attributes.h"

#define KEY(names) "the devices hold another value than " names " asks for"

/* A field matches by its beginning, and the first row that matches counts. */
static const struct reason {
	uint16_t attribute;
	const char *field, *text;
} reasons[] = {
	{ ATTR_PORT_INFO, "lid",
	  "these ports have no LID, or one that clashes with another or does not fit lmc" },
	{ ATTR_PORT_INFO, "reset",
	  "a link takes other VLs or another MTU only when it trains, and a mute or duplicate "
	  "device "
	  "is taken out of service" },
	{ ATTR_PORT_INFO, "state", "their links are up, but not Active" },
	{ ATTR_PORT_INFO, "sm_lid",
	  "ports send traps and SA queries to the master that they name" },
	{ ATTR_PORT_INFO, "client_reregister", "a new SA has to hear of each host's groups" },
	{ ATTR_PORT_INFO, "m_key", KEY("m_key, m_key_lease_period or m_key_protection_level") },
	{ ATTR_PORT_INFO, "gid_prefix", KEY("subnet_prefix") },
	{ ATTR_PORT_INFO, "lmc", KEY("lmc") },
	{ ATTR_PORT_INFO, "sm_sl", KEY("sm_sl, or the routes' SL to the master,") },
	{ ATTR_PORT_INFO, "subnet_timeout", KEY("subnet_timeout") },
	{ ATTR_PORT_INFO, "operational_vls",
	  "max_op_vls says so, or the link is not Active, or its ends disagree" },
	{ ATTR_PORT_INFO, "neighbor_mtu", "the link is not Active, or its ends disagree" },
	{ ATTR_PORT_INFO, "enforce_", KEY("part_enforce") },
	{ ATTR_PORT_INFO, "hoq_life", KEY("head_of_queue_lifetime or its leaf_ form") },
	{ ATTR_PORT_INFO, "vl_stall_count", KEY("vl_stall_count or its leaf_ form") },
	{ ATTR_PORT_INFO, "vl_high_limit", KEY("qos_high_limit") },
	{ ATTR_PORT_INFO, "phy_error_threshold", KEY("local_phy_errors_threshold") },
	{ ATTR_PORT_INFO, "overrun_threshold", KEY("overrun_errors_threshold") },
	{ ATTR_PORT_INFO, "width_enabled", KEY("force_link_width") },
	{ ATTR_PORT_INFO, "speed_enabled", KEY("force_link_speed") },
	{ ATTR_PORT_INFO, "ext_speed_enabled", KEY("force_link_speed_ext") },
	{ ATTR_PORT_INFO, "link_down_default", "a link that falls should train again by itself" },
	{ ATTR_SWITCH_INFO, "lft_top", "a switch has to forward up to the highest LID" },
	{ ATTR_SWITCH_INFO, "life_time", KEY("packet_life_time") },
	{ ATTR_PKEY_TABLE, NULL,
	  "the keys on these ports are not those that the policy in force gives them; the master's "
	  "own port is always a full member of the default partition" },
	{ ATTR_SL2VL, NULL, "qos is on, or the routes use several VLs" },
	{ ATTR_VL_ARBITRATION, NULL, "qos is on, or the routes use several VLs" },
	{ ATTR_VENDOR_PORT_INFO, NULL, KEY("fdr10") },
	{ ATTR_GUID_INFO, NULL, "hosts have registered alias GUIDs" },
};

const char *reason_for_change(uint16_t attribute, const char *field)
{
	for (const struct reason *row = reasons; row < reasons + G_N_ELEMENTS(reasons); row++)
		if (row->attribute == attribute &&
		    (!row->field || (field && g_str_has_prefix(field, row->field))))
			return row->text;
	return "the devices hold another value than the settings give";
}
