/*
 * Reads the text commands by which people cut cables and cause other faults in a simulated fabric.
 */
#include "base/text.h"
#include "sim/internal.h"
#include "sim/vports.h"

/* An error is printed as one line, so it cannot hold the list. */
#define SEE_HELP "give 'help' as the fault to list them all"

const char sim_command_help[] =
	"  cut PORT                      pull the cable\n"
	"  restore PORT|all              put it back\n"
	"  reset PORT                    drop the link and let it return in Init\n"
	"  flap PORT [COUNT [MS]]        reset it COUNT times (10), once every MS (1000)\n"
	"  connect PORT PORT             lay or move a cable\n"
	"  degrade PORT RATE             retrain at no more than RATE, such as 1xSDR\n"
	"  unplug NODE, plug NODE        take its power away, or give it back\n"
	"  reboot NODE                   both; it loses every table and key\n"
	"  mute NODE, unmute NODE        its agents stop answering; a switch still forwards\n"
	"  slow NODE|all US [SLOTS]      take US for each SMP, and drop beyond SLOTS waiting\n"
	"  adaptive NODE|all             turn adaptive routing on, as NVIDIA's manager leaves it\n"
	"  add NAME PORT                 cable a new host to a free switch port\n"
	"  twin NODE ORIGINAL            reboot NODE with the GUIDs of ORIGINAL\n"
	"  vport HOST GUID [lid]         start a guest; with lid, it asks for a LID of its own\n"
	"  unvport GUID                  stop it; of two with one GUID, the older\n"
	"  virt NODE|all [READING...]    how its virtual ports behave: index-low, needs-armed,\n"
	"                                refuses-armed, zero-clears, read-clears, nothing-clears,\n"
	"                                hidden-while-off, own-table; and, fitting no manager,\n"
	"                                index-elsewhere, ignores-block, never-active\n"
	"  rename NODE TEXT              change its description\n"
	"  trap PORT NUMBER [COUNT]      send a trap COUNT times\n"
	"  errors PORT RATE              symbol errors a second\n"
	"  ber PORT|all RATE             bits that arrive wrong before correction, such as 1e-6\n"
	"  firmware NODE|all VERSION     what vendstat reads, such as 28.39.1002\n"
	"  traffic PORT|all PERCENT      send at this share of the link's rate\n"
	"  rate PORT COUNTER RATE        any counter's rise a second, such as PortXmitWait\n"
	"  counter PORT COUNTER VALUE    set a counter\n"
	"  stats                         MADs so far, and the last one refused\n"
	"A NODE is a description or a GUID. A PORT is NODE:NUMBER, or a host.\n";

enum { REPEATS_MAX = 100000, PACKET_WORDS = 1024 };

struct call {
	struct sim *sim;
	char **words;  /* after the verb and its subject */
	uint32_t port; /* the subject; NO_INDEX for "all" */
	uint32_t node;
	GError **error;
};

/* Leaves the default in *value if the word is missing. */
static bool take_number(struct call *call, uint64_t max, uint64_t *value)
{
	return !*call->words || text_to_number(*call->words++, max, value) ||
	       error_set(call->error, "expected a number from 0 to %" PRIu64, max);
}

static bool take_socket(struct call *call, uint32_t *port)
{
	*port = sim_find_port(call->sim, *call->words++, call->error);
	return *port != NO_INDEX &&
	       (call->sim->ports[*port].number ||
		error_set(call->error, "name a port of the switch, as NODE:3"));
}

static bool run_restore(struct call *call)
{
	if (call->port == NO_INDEX)
		sim_restore_all(call->sim);
	else
		sim_restore(call->sim, call->port);
	return true;
}

struct flapping {
	struct sim_timer timer;
	uint32_t port;
	uint64_t changes_left, half_period_us;
};

static void flap(struct sim *sim, struct sim_timer *timer)
{
	struct flapping *flapping = (struct flapping *)timer;

	(flapping->changes_left % 2 ? sim_restore : sim_cut)(sim, flapping->port);
	if (--flapping->changes_left)
		sim_timer_start(sim, timer, sim->now_us + flapping->half_period_us);
	else
		g_free(flapping);
}

static bool run_flap(struct call *call)
{
	uint64_t count = 10, period_ms = 1000;

	if (!take_number(call, REPEATS_MAX, &count) || !take_number(call, UINT32_MAX, &period_ms))
		return false;
	if (count) {
		struct flapping *flapping = g_new(struct flapping, 1);

		*flapping = (struct flapping){ { flap }, call->port, 2 * count, MS(period_ms) / 2 };
		flap(call->sim, &flapping->timer);
	}
	return true;
}

static bool run_connect(struct call *call)
{
	uint32_t peer;

	if (!take_socket(call, &peer))
		return false;
	if (peer == call->port || !call->sim->ports[call->port].number)
		return error_set(call->error, "a cable needs two ports, each as NODE:3");
	sim_connect(call->sim, call->port, peer);
	return true;
}

static bool run_degrade(struct call *call)
{
	for (unsigned width = WIDTH_1X; width <= WIDTH_2X; width <<= 1) {
		for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
			g_autofree char *rate = g_strdup_printf("%ux%s", link_width_lanes(width),
								link_speed_name(speed));

			if (g_ascii_strcasecmp(rate, *call->words) == 0) {
				sim_limit_link(call->sim, call->port, width, speed);
				return true;
			}
		}
	}
	return error_set(call->error, "expected a rate such as 1xSDR or 4xEDR");
}

static void mute(struct sim *sim, uint32_t node)
{
	sim->nodes[node].mute = true;
}

static void unmute(struct sim *sim, uint32_t node)
{
	sim->nodes[node].mute = false;
}

static bool run_slow(struct call *call)
{
	uint64_t service_us = 0, slots = 0;

	if (!take_number(call, SECONDS(60), &service_us) || !take_number(call, UINT16_MAX, &slots))
		return false;
	for (uint32_t node = 0; node < call->sim->node_count; node++) {
		if (call->node == NO_INDEX || call->node == node) {
			call->sim->nodes[node].service_us = service_us;
			call->sim->nodes[node].vl15_slots = slots;
		}
	}
	return true;
}

static bool run_adaptive(struct call *call)
{
	bool done = false;

	for (uint32_t node = 0; node < call->sim->node_count; node++)
		if (call->node == NO_INDEX || call->node == node)
			done |= sim_enable_adaptive_routing(call->sim, node);
	return done || error_set(call->error, "only a Quantum-2 switch can route adaptively here; "
					      "give a shape the option --devices ndr");
}

static bool run_add(struct call *call)
{
	const char *name = *call->words++;
	uint32_t socket;

	if (!take_socket(call, &socket))
		return false;
	if (call->sim->ports[socket].peer != NO_INDEX && !call->sim->ports[socket].cut)
		return error_set(call->error, "that port has a cable; cut it first");
	if (call->sim->node_count >= TOPOLOGY_NODES_MAX)
		return error_set(call->error, "the fabric has %d nodes already",
				 TOPOLOGY_NODES_MAX);

	uint32_t port =
		sim_port_of(call->sim, sim_add_node(call->sim, NODE_ADAPTER, 1, 0, name), 1);

	sim_port_support(call->sim, port, WIDTH_4X, call->sim->ports[socket].cable_speed);
	sim_connect(call->sim, socket, port);
	return true;
}

static bool run_twin(struct call *call)
{
	uint32_t original = sim_find_port(call->sim, *call->words, call->error);

	if (original != NO_INDEX)
		sim_duplicate_guid(call->sim, call->node, call->sim->ports[original].node);
	return original != NO_INDEX;
}

static bool run_rename(struct call *call)
{
	sim_set_description(call->sim, call->node, *call->words);
	return true;
}

static bool run_trap(struct call *call)
{
	uint64_t number = 0, count = 1;

	if (!take_number(call, TRAP_SWITCH_BAD_P_KEY, &number) ||
	    !take_number(call, REPEATS_MAX, &count))
		return false;
	while (count--)
		sim_send_trap(call->sim, call->port, number);
	return true;
}

static bool run_errors(struct call *call)
{
	uint64_t rate = 0;

	if (!take_number(call, UINT32_MAX, &rate))
		return false;
	sim_set_counter_rate(call->sim, call->port, COUNTER_SYMBOL_ERRORS, rate);
	return true;
}

static bool run_ber(struct call *call)
{
	char *end;
	double rate = g_ascii_strtod(*call->words, &end);

	if (end == *call->words || *end || !(rate >= 0 && rate <= SIM_BIT_ERROR_RATE_MAX))
		return error_set(call->error, "expected a rate from 0 to %g, such as 1e-6",
				 SIM_BIT_ERROR_RATE_MAX);
	for (uint32_t port = 0; port < call->sim->port_count; port++)
		if ((call->port == NO_INDEX || call->port == port) &&
		    call->sim->ports[port].peer != NO_INDEX)
			sim_set_bit_error_rate(call->sim, port, rate);
	return true;
}

static bool run_firmware(struct call *call)
{
	g_auto(GStrv) parts = g_strsplit(*call->words, ".", 0);
	guint64 numbers[3];

	for (unsigned i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (g_strv_length(parts) != G_N_ELEMENTS(numbers) ||
		    !g_ascii_string_to_unsigned(parts[i], 10, 0, UINT32_MAX, &numbers[i], NULL))
			return error_set(call->error, "expected a version such as 28.39.1002");
	for (uint32_t node = 0; node < call->sim->node_count; node++) {
		struct firmware *firmware = &call->sim->nodes[node].firmware;

		if (call->node == NO_INDEX || call->node == node) {
			firmware->major = numbers[0];
			firmware->minor = numbers[1];
			firmware->patch = numbers[2];
		}
	}
	return true;
}

static void load_link(struct sim *sim, uint32_t port, uint64_t percent)
{
	const struct sim_port *out = &sim->ports[port];
	uint64_t mbps = link_rate_mbps(out->cable_speed, link_width_lanes(out->cable_width));
	uint64_t words = mbps * 1000000 / 32 * percent / 100;

	sim_set_counter_rate(sim, port, COUNTER_XMIT_DATA, words);
	sim_set_counter_rate(sim, out->peer, COUNTER_RCV_DATA, words);
	sim_set_counter_rate(sim, port, COUNTER_XMIT_PACKETS, words / PACKET_WORDS);
	sim_set_counter_rate(sim, out->peer, COUNTER_RCV_PACKETS, words / PACKET_WORDS);
	sim_set_counter_rate(sim, port, COUNTER_UNICAST_XMIT_PACKETS, words / PACKET_WORDS);
	sim_set_counter_rate(sim, out->peer, COUNTER_UNICAST_RCV_PACKETS, words / PACKET_WORDS);
}

static bool run_traffic(struct call *call)
{
	uint64_t percent = 0;

	if (!take_number(call, 100, &percent))
		return false;
	for (uint32_t port = 0; port < call->sim->port_count; port++)
		if ((call->port == NO_INDEX || call->port == port) &&
		    call->sim->ports[port].peer != NO_INDEX)
			load_link(call->sim, port, percent);
	return true;
}

static bool change_counter(struct call *call,
			   void (*change)(struct sim *, uint32_t, enum counter, uint64_t))
{
	const char *name = *call->words++;
	uint64_t value = 0;

	if (!take_number(call, UINT64_MAX, &value))
		return false;
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		if (g_ascii_strcasecmp(name, counter_fields[counter].name) == 0 ||
		    g_ascii_strcasecmp(name, counter_fields[counter].key) == 0) {
			change(call->sim, call->port, counter, value);
			return true;
		}
	}
	return error_set(call->error,
			 "expected a counter as perfquery names it, like PortXmitWait");
}

static bool run_rate(struct call *call)
{
	return change_counter(call, sim_set_counter_rate);
}

static bool run_counter(struct call *call)
{
	return change_counter(call, sim_set_counter);
}

static bool take_guid(struct call *call, uint64_t *guid)
{
	return text_to_number(*call->words++, UINT64_MAX, guid) ||
	       error_set(call->error, "expected a GUID, such as 0x0002c90300aa0001");
}

static bool run_vport(struct call *call)
{
	uint64_t guid;

	if (!take_guid(call, &guid))
		return false;
	if (*call->words && g_ascii_strcasecmp(*call->words, "lid") != 0)
		return error_set(call->error, "expected lid, or nothing, after the GUID");
	return sim_add_vport(call->sim, call->port, guid, *call->words, call->error);
}

static bool run_unvport(struct call *call)
{
	uint64_t guid;

	if (!take_guid(call, &guid))
		return false;
	if (!sim_find_vport(call->sim, guid))
		return error_set(call->error, "no guest has that GUID");
	sim_remove_vport(call->sim, sim_find_vport(call->sim, guid));
	return true;
}

static bool run_virt(struct call *call)
{
	unsigned reading = 0;

	for (; *call->words; call->words++) {
		if (!sim_vport_reading_named(*call->words))
			return error_set(call->error, "that is no reading; see help");
		reading |= sim_vport_reading_named(*call->words);
	}
	for (uint32_t node = 0; node < call->sim->node_count; node++)
		if (call->node == NO_INDEX || call->node == node)
			call->sim->nodes[node].vport_reading = reading;
	return true;
}

enum subject { ANY_PORT, CABLED_PORT, NO_SUBJECT };

static const struct command {
	const char *verb;
	unsigned words_min, words_max; /* after the verb */
	enum subject subject;
	bool takes_all;
	/* One of these. */
	bool (*run)(struct call *call);
	void (*on_port)(struct sim *sim, uint32_t port);
	void (*on_node)(struct sim *sim, uint32_t node);
} commands[] = {
	{ "cut", 1, 1, CABLED_PORT, .on_port = sim_cut },
	{ "restore", 1, 1, CABLED_PORT, true, run_restore },
	{ "reset", 1, 1, CABLED_PORT, .on_port = sim_reset_port },
	{ "flap", 1, 3, CABLED_PORT, .run = run_flap },
	{ "connect", 2, 2, ANY_PORT, .run = run_connect },
	{ "degrade", 2, 2, CABLED_PORT, .run = run_degrade },
	{ "unplug", 1, 1, ANY_PORT, .on_node = sim_unplug },
	{ "plug", 1, 1, ANY_PORT, .on_node = sim_plug },
	{ "reboot", 1, 1, ANY_PORT, .on_node = sim_reboot },
	{ "mute", 1, 1, ANY_PORT, .on_node = mute },
	{ "unmute", 1, 1, ANY_PORT, .on_node = unmute },
	{ "slow", 2, 3, ANY_PORT, true, run_slow },
	{ "adaptive", 1, 1, ANY_PORT, true, run_adaptive },
	{ "add", 2, 2, NO_SUBJECT, .run = run_add },
	{ "twin", 2, 2, ANY_PORT, .run = run_twin },
	{ "vport", 2, 3, ANY_PORT, .run = run_vport },
	{ "unvport", 1, 1, NO_SUBJECT, .run = run_unvport },
	{ "virt", 1, 12, ANY_PORT, true, run_virt },
	{ "rename", 2, 2, ANY_PORT, .run = run_rename },
	{ "trap", 2, 3, ANY_PORT, .run = run_trap },
	{ "errors", 2, 2, CABLED_PORT, .run = run_errors },
	{ "ber", 2, 2, CABLED_PORT, true, run_ber },
	{ "firmware", 2, 2, ANY_PORT, true, run_firmware },
	{ "traffic", 2, 2, CABLED_PORT, true, run_traffic },
	{ "rate", 3, 3, CABLED_PORT, .run = run_rate },
	{ "counter", 3, 3, CABLED_PORT, .run = run_counter },
};

static bool take_subject(struct call *call, const struct command *command)
{
	if (command->subject == NO_SUBJECT)
		return true;

	const char *name = *call->words++;

	if (command->takes_all && g_ascii_strcasecmp(name, "all") == 0)
		return true;
	call->port = sim_find_port(call->sim, name, call->error);
	if (call->port == NO_INDEX)
		return false;

	const struct sim_port *port = &call->sim->ports[call->port];

	call->node = port->node;
	if (command->subject != CABLED_PORT || port->peer != NO_INDEX)
		return true;
	return error_set(call->error, port->number ? "that port has no cable"
						   : "name a port of the switch, as NODE:3");
}

static bool run(const struct command *command, struct call *call)
{
	unsigned count = g_strv_length(call->words);

	if (count < command->words_min || count > command->words_max)
		return error_set(
			call->error,
			"wrong number of words (put a name with spaces in quotes); " SEE_HELP);
	if (!take_subject(call, command))
		return false;
	if (command->run)
		return command->run(call);
	if (command->on_port)
		command->on_port(call->sim, call->port);
	else
		command->on_node(call->sim, call->node);
	return true;
}

static char *describe_stats(const struct sim_stats *stats)
{
	return g_strdup_printf(
		"%" PRIu64 " Gets, %" PRIu64 " Sets, %" PRIu64 " other MADs, %" PRIu64
		" traps, %" PRIu64 " timeouts, %" PRIu64 " dropped from VL15, %" PRIu64
		" key violations, %" PRIu64 " refused%s%s",
		stats->gets, stats->sets, stats->general_mads, stats->traps, stats->timeouts,
		stats->vl15_drops, stats->key_violations, stats->refused,
		stats->refused ? "; the last at " : "", stats->last_refusal);
}

char *sim_command(struct sim *sim, const char *line, GError **error)
{
	g_auto(GStrv) words = NULL;

	if (!g_shell_parse_argv(line, NULL, &words, NULL)) {
		error_set(error, "expected a command, with every quote closed; " SEE_HELP);
		return NULL;
	}
	if (g_ascii_strcasecmp(words[0], "help") == 0)
		return g_strchomp(g_strdup(sim_command_help));
	if (g_ascii_strcasecmp(words[0], "stats") == 0)
		return describe_stats(&sim->stats);

	g_autofree char *joined = g_strjoinv(" ", words);
	g_autofree char *shown = text_printable(joined, 200);
	struct call call = { sim, words + 1, NO_INDEX, NO_INDEX, error };

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_ascii_strcasecmp(words[0], commands[i].verb) == 0)
			return run(&commands[i], &call) ? g_strdup_printf("done: %s", shown) : NULL;
	error_set(error, "\"%s\" is no command of the simulator; " SEE_HELP, shown);
	return NULL;
}
