/* These commands look at the fabric and change nothing. */
#include "rpc/command.h"

const struct command command_status = {
	.name = "status",
	.summary = "Show the manager's role, the fabric, and what is wrong",
	.details = "Exits with 1 if a finding is an error, or if the manager is neither a standby\n"
		   "nor a master with the subnet up.",
	.example = "status",
	.arguments = { { "all", ARGUMENT_FLAG,
			 "list up to 2,000 findings instead of the worst 20" } },
};

const struct command command_why = {
	.name = "why",
	.summary = "Explain why a node or port is not Active, or is slow, and what to do",
	.details =
		"A guest is named by its GUID or its own LID. Exits with 1 if anything is wrong.",
	.example = "why node017",
	.arguments = { { "node", ARGUMENT_NAMES, NAMES_HELP } },
};

const struct command command_path = {
	.name = "path",
	.summary = "Show each hop between two nodes, or why there is no path",
	.details = "A guest is named by its GUID or its own LID.\n"
		   "Exits with 1 if the SA would give the two no path.",
	.example = "path node017 storage02 --pkey 0x8010",
	.arguments = { { "from", ARGUMENT_REQUIRED, NAME_HELP },
		       { "to", ARGUMENT_REQUIRED, "the same for the other end" },
		       { "pkey", ARGUMENT_VALUE, "ask for this partition" },
		       { "sl", ARGUMENT_VALUE, "ask for this service level" },
		       { "service-id", ARGUMENT_VALUE,
			 "ask as this service, for the QoS policy" } },
};

const struct command command_nodes = {
	.name = "nodes",
	.summary = "List switches, hosts, guests and routers, with those that have left",
	.example = "nodes --hosts rack12",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only those that fit this name" },
		       { "switches", ARGUMENT_FLAG, "only switches" },
		       { "hosts", ARGUMENT_FLAG, "only hosts" } },
};

const struct command command_links = {
	.name = "links",
	.summary = "List cables with their state, speed and load, and those that were lost",
	.example = "links --problems",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only the links of this node or port" },
		       { "problems", ARGUMENT_FLAG,
			 "only those that are not active or have a finding; exit with 1 if any" } },
};

const struct command command_map = {
	.name = "map",
	.summary = "Give the whole fabric in compact JSON, for programs that draw it",
	.details =
		"A node is [name, guid, kind, lid, level, present]. A link is [node, port, node,\n"
		"port, state, worst severity, load, errors a second], with nodes by their place.\n"
		"raw_bers has each link's raw bit error rate, in the same order.",
	.example = "map --json",
};

const struct command command_partitions = {
	.name = "partitions",
	.summary = "List partitions, and the ports that really hold their keys",
	.example = "partitions --members",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only those of this node or port" },
		       { "members", ARGUMENT_FLAG, "list the members too" } },
};

const struct command command_groups = {
	.name = "groups",
	.summary = "List multicast groups",
	.example = "groups node017",
	.arguments = { { "node", ARGUMENT_ANY_NAMES,
			 "only those that this node or port has joined" },
		       { "members", ARGUMENT_FLAG, "list the members too" } },
};

const struct command command_wait = {
	.name = "wait",
	.summary = "Wait until the subnet is up and settled, for scripts",
	.details = "Exits with 1, saying what is missing, if the time runs out.",
	.example = "wait --hosts 512 --timeout 300",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "and until this node or port is active" },
		       { "hosts", ARGUMENT_VALUE, "and at least so many hosts are in service" },
		       { "switches", ARGUMENT_VALUE, "and at least so many switches" },
		       { "healthy", ARGUMENT_FLAG, "and no finding is a warning or an error" },
		       { "gone", ARGUMENT_FLAG, "until the named nodes or links are gone instead" },
		       { "standby", ARGUMENT_FLAG, "instead, until this manager is a standby" },
		       { "timeout", ARGUMENT_VALUE, "give up after so many seconds (60)" } },
};

const struct command command_export = {
	.name = "export",
	.summary = "Write the topology for ibnetdiscover's readers, Slurm or Graphviz",
	.example = "export slurm > topology.conf",
	.arguments = { { "format", ARGUMENT_OPTIONAL,
			 "ibnetdiscover (the default), slurm, slurm-block, graphviz or csv" } },
};

const struct command command_machines = {
	.name = "machines",
	.summary = "List machines with their rails, and say which are dead, lacking or swapped",
	.example = "machines --problems",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only these machines" },
		       { "problems", ARGUMENT_FLAG, "only those with one; exit with 1 if any" } },
};

const struct command command_diagnose = {
	.name = "diagnose",
	.summary = "Say whether the fabric is slowing some hosts or a job, and what to do",
	.details = "It looks at their rails, and at every link on the routes between them.\n"
		   "Exits with 1 if it finds anything.",
	.example = "diagnose 'gpu[001-064]' --since 2h",
	.arguments = { { "hosts", ARGUMENT_ANY_NAMES, "host lists or other names, or a job" },
		       { "tenant", ARGUMENT_VALUE, "instead, the hosts that hold this P_Key" },
		       { "routes", ARGUMENT_FLAG,
			 "with --json, list the hosts and the links that their routes cross" },
		       { "since", ARGUMENT_VALUE, "how far back to look, as for 'events' (1h)" },
		       { "all", ARGUMENT_FLAG,
			 "list up to 2,000 problems instead of the worst 20" } },
};

const struct command command_risks = {
	.name = "risks",
	.summary = "Rank single failures of a switch or cable by hosts cut off and bandwidth lost",
	.details = "A host's own cable is left out. Bandwidth is estimated from the cabling.",
	.example = "risks --cables --top 20",
	.arguments = { { "switches", ARGUMENT_FLAG, "only switches" },
		       { "cables", ARGUMENT_FLAG, "only cables" },
		       { "top", ARGUMENT_VALUE,
			 "how many of each kind to show (10, and 100 at most)" } },
};
