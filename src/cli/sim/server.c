/* Accepts the simulator's clients, and keeps the simulated clock in step with real time. */
#include "cli/sim/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* The virtual clock may lead by this much, since sleeping for each hop would cost far more. */
#define LEAD_US 200

enum { READ_SIZE = 16384, FIXED_POLLS = 2 };

static void connection_free(gpointer data)
{
	struct connection *connection = data;

	for (unsigned i = 0; i < SIM_AGENTS_MAX; i++)
		g_clear_pointer(&connection->agents[i].client, sim_detach);
	g_clear_pointer(&connection->issm, sim_detach);
	g_clear_pointer(&connection->raw, raw_port_close);
	close(connection->socket);
	g_byte_array_unref(connection->input);
	g_byte_array_unref(connection->output);
	g_free(connection);
}

/* False if there is no descriptor to spare. */
static bool admit(struct sim_server *server, int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket < 0)
		return errno != EMFILE && errno != ENFILE;

	struct connection *connection = g_new(struct connection, 1);

	*connection = (struct connection){ .server = server,
					   .socket = socket,
					   .handle = ++server->handles_made,
					   .input = g_byte_array_new(),
					   .output = g_byte_array_new(),
					   .port = NO_INDEX };
	g_ptr_array_add(server->connections, connection);
	return true;
}

static void take_input(struct connection *connection)
{
	GByteArray *input = connection->input;
	struct sim_message message;
	uint8_t chunk[READ_SIZE];
	ssize_t got = recv(connection->socket, chunk, sizeof(chunk), 0);

	if (got <= 0) {
		connection->closed = got == 0 || errno != EAGAIN;
		return;
	}
	g_byte_array_append(input, chunk, got);
	while (input->len >= sizeof(message) && !connection->closed) {
		memcpy(&message, input->data, sizeof(message));
		if (message.version != SIM_PROTOCOL_VERSION || message.length > SIM_PAYLOAD_MAX)
			connection->closed = true;
		if (connection->closed || input->len - sizeof(message) < message.length)
			return;
		connection_answer(connection, &message, input->data + sizeof(message));
		g_byte_array_remove_range(input, 0, sizeof(message) + message.length);
	}
}

static void flush_output(struct connection *connection)
{
	GByteArray *output = connection->output;

	if (!output->len)
		return;

	ssize_t sent = send(connection->socket, output->data + connection->output_sent,
			    output->len - connection->output_sent, MSG_NOSIGNAL);

	if (sent < 0) {
		connection->closed |= errno != EAGAIN;
		return;
	}
	connection->output_sent += sent;
	if (connection->output_sent > output->len / 2) {
		g_byte_array_remove_range(output, 0, connection->output_sent);
		connection->output_sent = 0;
	}
}

static void wait_for_work(const struct sim_server *server, GArray *polls, uint64_t now_us)
{
	uint64_t next_us = sim_next_event(server->sim);
	uint64_t wait_us = next_us - MIN(next_us, now_us);
	struct timespec limit = { wait_us / SECONDS(1), wait_us % SECONDS(1) * 1000 };

	g_array_set_size(polls, FIXED_POLLS);
	for (guint i = 0; i < server->connections->len; i++) {
		const struct connection *connection = server->connections->pdata[i];
		struct pollfd entry = { connection->socket,
					POLLIN | (connection->output->len ? POLLOUT : 0) };

		g_array_append_val(polls, entry);
	}
	ppoll((struct pollfd *)polls->data, polls->len, next_us == NEVER ? NULL : &limit, NULL);
}

/* Flushes the rest. Returns whether any had closed. */
static bool drop_closed(struct sim_server *server)
{
	guint before = server->connections->len;

	for (guint i = before; i-- > 0;) {
		struct connection *connection = server->connections->pdata[i];

		if (connection->raw)
			raw_port_report(connection->raw);
		flush_output(connection);
		if (connection->closed)
			g_ptr_array_remove_index(server->connections, i);
	}
	return server->connections->len < before;
}

void sim_server_run(struct sim *sim, int listener, int stop)
{
	g_autoptr(GPtrArray) connections = g_ptr_array_new_with_free_func(connection_free);
	g_autoptr(GArray) polls = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
	struct sim_server server = { sim, connections };
	uint64_t start_us = g_get_monotonic_time();

	g_array_append_vals(polls, (struct pollfd[]){ { stop, POLLIN }, { listener, POLLIN } },
			    FIXED_POLLS);
	for (;;) {
		wait_for_work(&server, polls, g_get_monotonic_time() - start_us);

		struct pollfd *ready = (struct pollfd *)polls->data;
		uint64_t now_us = g_get_monotonic_time() - start_us;

		if (ready[0].revents)
			return;
		sim_run_until(sim, now_us);
		for (guint i = FIXED_POLLS; i < polls->len; i++)
			if (ready[i].revents & ~POLLOUT)
				take_input(connections->pdata[i - FIXED_POLLS]);
		while (sim_step(sim, now_us + LEAD_US))
			continue;
		if (ready[1].revents && !admit(&server, listener))
			ready[1].events = 0;
		if (drop_closed(&server))
			ready[1].events = POLLIN;
	}
}
