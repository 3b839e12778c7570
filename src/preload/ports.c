/* libibumad's open ports. A port's id is a real descriptor, so poll, select and epoll all work. */
#include <errno.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload/calls.h"

enum { MAD_SIZE = 256 };

struct open_port {
	bool used;
	int mads, calls;
	pthread_mutex_t receiving, calling;
};

/* libibumad's interface names a port by a number alone, so the table has to be global. */
static struct open_port ports[UMAD_MAX_PORTS];
static pthread_mutex_t ports_lock = PTHREAD_MUTEX_INITIALIZER;

static int fail(int result, int cause)
{
	errno = cause;
	return -result;
}

static struct open_port *find(int portid)
{
	struct open_port *found = NULL;

	pthread_mutex_lock(&ports_lock);
	for (struct open_port *port = ports; port < ports + UMAD_MAX_PORTS && !found; port++)
		if (port->used && port->mads == portid)
			found = port;
	pthread_mutex_unlock(&ports_lock);
	return found;
}

static bool remember(int mads, int calls)
{
	struct open_port *port = ports;

	pthread_mutex_lock(&ports_lock);
	while (port < ports + UMAD_MAX_PORTS && port->used)
		port++;
	if (port < ports + UMAD_MAX_PORTS)
		*port = (struct open_port){ true, mads, calls, PTHREAD_MUTEX_INITIALIZER,
					    PTHREAD_MUTEX_INITIALIZER };
	pthread_mutex_unlock(&ports_lock);
	return port < ports + UMAD_MAX_PORTS;
}

/* A thread may be cancelled while it waits in poll, but not halfway through a message. */
static int hold(pthread_mutex_t *lock)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(lock);
	return cancel_state;
}

static void release(pthread_mutex_t *lock, int cancel_state)
{
	pthread_mutex_unlock(lock);
	pthread_setcancelstate(cancel_state, NULL);
}

static int ask(int portid, enum sim_verb verb, int value, const void *payload, size_t length)
{
	struct open_port *port = find(portid);

	if (!port)
		return -EINVAL;

	int cancel_state = hold(&port->calling);
	int result = calls_ask(port->calls, (struct sim_message){ 0, verb, value, length }, payload,
			       NULL, 0);

	release(&port->calling, cancel_state);
	return result;
}

int umad_open_port(const char *ca_name, int portnum)
{
	int mads = calls_connect(), calls = calls_connect();
	int result = mads < 0 || calls < 0
			     ? -ENODEV
			     : calls_ask_about_port(mads, SIM_OPEN, ca_name, portnum, NULL);

	if (result >= 0)
		result = calls_ask(calls, (struct sim_message){ 0, SIM_CONTROL, result }, NULL,
				   NULL, 0);
	if (result >= 0 && remember(mads, calls))
		return mads;
	if (mads >= 0)
		close(mads);
	if (calls >= 0)
		close(calls);
	return result < 0 ? result : -EMFILE;
}

int umad_close_port(int portid)
{
	struct open_port *port = find(portid);

	if (!port)
		return -EINVAL;
	pthread_mutex_lock(&ports_lock);
	port->used = false;
	close(port->calls);
	close(port->mads);
	pthread_mutex_unlock(&ports_lock);
	return 0;
}

static int register_agent(int portid, int mgmt_class, uint8_t rmpp_version, const void *mask)
{
	struct sim_registration wanted = { 0, mgmt_class, rmpp_version };

	if (mask)
		memcpy(&wanted.methods, mask, sizeof(wanted.methods));

	int agent = ask(portid, SIM_REGISTER, 0, &wanted, sizeof(wanted));

	return agent < 0 ? fail(EPERM, -agent) : agent;
}

int umad_register(int portid, int mgmt_class, __attribute__((unused)) int mgmt_version,
		  uint8_t rmpp_version, long method_mask[16 / sizeof(long)])
{
	return register_agent(portid, mgmt_class, rmpp_version, method_mask);
}

int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version,
		      __attribute__((unused)) uint8_t oui[3], long method_mask[16 / sizeof(long)])
{
	return register_agent(portid, mgmt_class, rmpp_version, method_mask);
}

int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	if (attr->flags)
		return EINVAL;

	int agent =
		register_agent(port_fd, attr->mgmt_class, attr->rmpp_version, attr->method_mask);

	if (agent < 0)
		return errno;
	*agent_id = agent;
	return 0;
}

int umad_unregister(int portid, int agentid)
{
	return ask(portid, SIM_UNREGISTER, agentid, NULL, 0);
}

/* libibumad uses an older, shorter header until it has opened a real port. */
size_t umad_size(void)
{
	return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
	return ((struct ib_user_mad *)umad)->data;
}

int umad_set_pkey(void *umad, int pkey_index)
{
	((struct ib_user_mad *)umad)->addr.pkey_index = pkey_index;
	return 0;
}

int umad_get_pkey(void *umad)
{
	return ((struct ib_user_mad *)umad)->addr.pkey_index;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct ib_user_mad *header = umad;

	if (length < 0)
		return fail(EIO, EINVAL);
	header->agent_id = agentid;
	header->timeout_ms = timeout_ms;
	header->retries = retries;

	int result = ask(portid, SIM_SEND, 0, umad, sizeof(*header) + length);

	return result < 0 ? fail(EIO, -result) : 0;
}

int umad_poll(int portid, int timeout_ms)
{
	int ready = poll(&(struct pollfd){ portid, POLLIN }, 1, timeout_ms);

	return ready == 1 ? 0 : ready == 0 ? -ETIMEDOUT : -EIO;
}

/* A message that does not fit stays where it is, as in Linux, and only its start is shown. */
static int take(int socket, struct ib_user_mad *umad, int *length)
{
	if (umad_poll(socket, 0) < 0)
		return -EWOULDBLOCK;
	if (calls_receive(socket, umad, sizeof(*umad), MSG_PEEK))
		return -EIO;

	int room = *length;

	*length = (int)(umad->length - sizeof(*umad));
	if (*length <= room)
		return calls_receive(socket, umad, umad->length, 0) ? -EIO : (int)umad->agent_id;
	if (room < MAD_SIZE)
		return -EINVAL;
	return calls_receive(socket, umad, sizeof(*umad) + MAD_SIZE, MSG_PEEK) ? -EIO : -ENOSPC;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct open_port *port = find(portid);
	int result = !port || !umad || !length ? -EINVAL
		     : timeout_ms	       ? umad_poll(portid, timeout_ms)
					       : 0;

	if (result < 0)
		return fail(-result, -result);

	int cancel_state = hold(&port->receiving);

	result = take(portid, umad, length);
	release(&port->receiving, cancel_state);
	return result < 0 ? fail(-result, -result) : result;
}
