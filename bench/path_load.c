/*
 * Asks any SA for the paths between random ports through libibumad, and prints the rate and the
 * slowest answer as JSON. SIGTERM ends the asking early.
 *
 *	path_load gid|lid PORTS_FILE SECONDS WINDOW
 *
 * Each line of PORTS_FILE is a port's GUID and its LID.
 */
#include "base/rng.h"
#include "base/text.h"
#include "wire/sa_records.h"
#include "wire/sa_values.h"

#include <infiniband/umad.h>
#include <signal.h>
#include <stdio.h>

enum { WINDOW_MAX = 1024, PATIENCE_S = 120, POLL_MS = 100, PORTS_FILE_MAX = 16 << 20 };

struct end {
	uint64_t guid, lid;
};

struct load {
	int port, agent;
	unsigned sm_lid;
	uint64_t prefix, mask;
	GArray *ends;
	struct rng rng;
	void *buffer;
	int64_t asked_us[WINDOW_MAX]; /* by the TID's remainder; 0 where no query is out */
	unsigned out;
	uint32_t serial;
	uint64_t answered, refused, lost;
	int64_t slowest_us;
};

static volatile sig_atomic_t stopping;

static void stop(G_GNUC_UNUSED int signal_number)
{
	stopping = 1;
}

static bool read_ends(const char *path, GArray *ends, GError **error)
{
	g_autofree char *text = text_read_file(path, PORTS_FILE_MAX, error);
	AUTO_LINES lines = { 0 };

	if (!text)
		return false;
	lines_init(&lines, path, text);
	for (char *line; (line = lines_next(&lines));) {
		g_auto(GStrv) words = g_strsplit(line, " ", 2);
		struct end end;

		if (g_strv_length(words) != 2 || !text_to_number(words[0], UINT64_MAX, &end.guid) ||
		    !text_to_number(words[1], LID_UNICAST_MAX, &end.lid))
			return error_at(error, path, lines.number, "expected a GUID and a LID");
		g_array_append_val(ends, end);
	}
	return ends->len || error_set(error, "%s: names no port", path);
}

static bool open_port(struct load *load, GError **error)
{
	umad_port_t port;

	if (umad_init() < 0 || umad_get_port(NULL, 0, &port) < 0)
		return error_set(error, "there is no InfiniBand port");
	load->sm_lid = port.sm_lid;
	load->prefix = GUINT64_FROM_BE(port.gid_prefix);
	umad_release_port(&port);
	load->port = umad_open_port(NULL, 0);
	load->agent = umad_register(load->port, MAD_CLASS_SA, SA_CLASS_VERSION, 0, NULL);
	return load->agent >= 0 || error_set(error, "cannot open the port");
}

static struct end random_end(struct load *load)
{
	return g_array_index(load->ends, struct end, rng_below(&load->rng, load->ends->len));
}

static void ask(struct load *load, unsigned slot)
{
	struct end from = random_end(load), to = random_end(load);
	struct path_record path = {
		.slid = from.lid, .dlid = to.lid, .path_count = 1, .pkey = 0xffff
	};
	uint8_t *mad = umad_get_mad(load->buffer);

	memset(load->buffer, 0, umad_size() + MAD_SIZE);
	gid_make(path.sgid, load->prefix, from.guid);
	gid_make(path.dgid, load->prefix, to.guid);
	sa_header_encode(&(struct sa_header){ MAD_BASE_VERSION, MAD_CLASS_SA, SA_CLASS_VERSION,
					      MAD_GET,
					      .tid = (uint32_t)(++load->serial * WINDOW_MAX + slot),
					      .attribute = SA_PATH_RECORD, .mask = load->mask },
			 mad);
	path_record_encode(&path, mad + SA_HEADER_SIZE);
	umad_set_addr(load->buffer, (int)load->sm_lid, 1, 0, (int)GSI_Q_KEY);
	load->asked_us[slot] = g_get_monotonic_time();
	load->out++;
	umad_send(load->port, load->agent, load->buffer, MAD_SIZE, PATIENCE_S * 1000, 0);
}

/* Returns the slot that an answer freed, or -1. */
static int receive(struct load *load)
{
	int length = MAD_SIZE;
	struct mad_header header;

	if (umad_recv(load->port, load->buffer, &length, POLL_MS) < 0)
		return -1;
	mad_header_decode(&header, umad_get_mad(load->buffer));

	int slot = (int)(header.tid % WINDOW_MAX);
	int64_t waited_us = g_get_monotonic_time() - load->asked_us[slot];

	if (!load->asked_us[slot])
		return -1;
	load->asked_us[slot] = 0;
	load->out--;
	if (umad_status(load->buffer)) {
		load->lost++;
		return slot;
	}
	*(header.status ? &load->refused : &load->answered) += 1;
	load->slowest_us = MAX(load->slowest_us, waited_us);
	return slot;
}

static void run(struct load *load, unsigned duration_s, unsigned window)
{
	int64_t started_us = g_get_monotonic_time(), last_us = started_us;

	for (unsigned slot = 0; slot < window; slot++)
		ask(load, slot);
	while (load->out && g_get_monotonic_time() - last_us < (int64_t)SECONDS(PATIENCE_S)) {
		int slot = receive(load);

		if (slot < 0)
			continue;
		last_us = g_get_monotonic_time();
		if (!stopping && last_us - started_us < (int64_t)SECONDS(duration_s))
			ask(load, slot);
	}
	printf("{\"answered\": %" PRIu64 ", \"refused\": %" PRIu64 ", \"lost\": %" PRIu64
	       ", \"per_second\": %.0f, \"slowest_s\": %.6f}\n",
	       load->answered, load->refused, load->lost + load->out,
	       (double)load->answered * 1e6 / (double)MAX(last_us - started_us, 1),
	       (double)load->slowest_us / 1e6);
}

int main(int argc, char **argv)
{
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(struct end));
	g_autoptr(GError) error = NULL;
	struct load load = { .ends = ends, .mask = PATH_MASK_PATH_COUNT | PATH_MASK_PKEY };
	uint64_t duration_s, window;

	if (argc != 5 || (strcmp(argv[1], "gid") != 0 && strcmp(argv[1], "lid") != 0) ||
	    !text_to_number(argv[3], UINT32_MAX, &duration_s) ||
	    !text_to_number(argv[4], WINDOW_MAX, &window)) {
		fprintf(stderr, "usage: path_load gid|lid PORTS_FILE SECONDS WINDOW\n");
		return 2;
	}
	load.mask |= strcmp(argv[1], "gid") == 0 ? PATH_MASK_SGID | PATH_MASK_DGID
						 : PATH_MASK_SLID | PATH_MASK_DLID;
	if (!read_ends(argv[2], ends, &error) || !open_port(&load, &error)) {
		fprintf(stderr, "path_load: %s\n", error->message);
		return 1;
	}
	signal(SIGTERM, stop);
	load.buffer = g_malloc(umad_size() + MAD_SIZE);
	run(&load, duration_s, window);
	g_free(load.buffer);
	umad_close_port(load.port);
	return 0;
}
