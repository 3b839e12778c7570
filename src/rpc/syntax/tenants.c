/* These commands concern tenants, the partitions that are made at run time. */
#include "rpc/command.h"

const struct command command_partition = {
	.name = "partition",
	.summary = "Add hosts to a tenant or remove them, and wait until the fabric holds it",
	.details =
		"add     makes the tenant if need be, and adds or changes members\n"
		"set     does the same, and removes all other members\n"
		"remove  removes members; with none named, it deletes the whole tenant\n"
		"A name is turned into port GUIDs once, now. A member may end in =limited or =full.\n"
		"Exits with 1 unless the change is on disk and every port in service holds it.",
	.example = "partition add 0x0101 gpu[01-04] --name blue --index0",
	.arguments = {
		{ "action", ARGUMENT_REQUIRED, "add, set or remove" },
		{ "key", ARGUMENT_REQUIRED, "the P_Key, from 0x0001 to 0x7ffe" },
		{ "members", ARGUMENT_ANY_NAMES, "port GUIDs, present or not; or machines and host lists" },
		{ "name", ARGUMENT_VALUE, "the tenant's name" },
		{ "limited", ARGUMENT_FLAG, "these members may talk only to full ones" },
		{ "index0", ARGUMENT_FLAG, "put the key first in these members' tables" },
		{ "no-ipoib", ARGUMENT_FLAG, "have no IPoIB broadcast group" },
		{ "ipoib", ARGUMENT_FLAG, "have one again" },
		{ "mtu", ARGUMENT_VALUE, "of that group, in bytes (2048)" },
		{ "rate", ARGUMENT_VALUE, "of that group, in Gb/s (10)" },
		{ "sl", ARGUMENT_VALUE, "the tenant's SL while qos is on (0)" },
		{ "dry-run", ARGUMENT_FLAG, "only show what would change" },
		{ "timeout", ARGUMENT_VALUE, "seconds to wait for the disk, the ports and standbys (15)" },
		{ "for", ARGUMENT_VALUE, "on whose behalf, for the log" },
	},
	.changes = true,
	.for_tenants = true,
};

const struct command command_tenants = {
	.name = "tenants",
	.summary = "List the tenants and the partitions of the file, with the GUIDs that they name",
	.details = "It shows what is granted, also to absent ports. 'partitions' shows what ports hold.",
	.example = "tenants 0x0101 --members",
	.arguments = {
		{ "key", ARGUMENT_OPTIONAL, "only the partition with this P_Key" },
		{ "members", ARGUMENT_FLAG, "list the members" },
		{ "ports", ARGUMENT_FLAG, "also list the ports of all adapters" },
	},
	.for_tenants = true,
};
