/*
 * Drives the kernel's rdma_cm through its device file, since the guest's adapters have no verbs
 * library. The connection manager's messages are real; no queue pair stands behind them.
 *
 *   rdma_cm serve OWN-ADDRESS            prints the ID of a child that accepts one connection
 *   rdma_cm connect OWN-ADDRESS PEER     connects, and prints the path that the SA gave
 *   rdma_cm join OWN-ADDRESS GROUP       joins as a full member, and prints the group's MLID
 *   rdma_cm join-to-send OWN-ADDRESS GROUP
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SERVICE_PORT = 4420, STEP_MS = 10000, LIFE_S = 120, QP_RC = 2, QP_UD = 4, SOME_QP = 0x100 };

/* The kernel's enum rdma_cm_event_type, which its public headers leave out. */
enum event {
	ADDRESS_RESOLVED = 0,
	ROUTE_RESOLVED = 2,
	CONNECT_REQUEST = 4,
	CONNECT_RESPONSE = 5,
	ESTABLISHED = 9,
	MULTICAST_JOINED = 12,
};

static const struct rdma_ucm_conn_param parameters = { .qp_num = SOME_QP, .valid = 1 };

static void command(int device, uint32_t code, const void *in, size_t in_size, size_t out_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[1024];
	} message = { { code, in_size, out_size } };

	memcpy(message.body, in, in_size);
	if (write(device, &message, sizeof(message.header) + in_size) < 0)
		err(1, "command %u", code);
}

static struct rdma_ucm_event_resp expect(int device, enum event wanted)
{
	struct rdma_ucm_event_resp event = { 0 };
	struct rdma_ucm_get_event get = { (uintptr_t)&event };

	command(device, RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get), sizeof(event));
	if (event.event != wanted || event.status)
		errx(1, "event %u with status %d came in place of event %u", event.event,
		     (int)event.status, wanted);
	return event;
}

static void put_address(void *to, const char *text, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port) };

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		errx(2, "%s is no IPv4 address", text);
	memcpy(to, &address, sizeof(address));
}

static uint32_t create(int device, uint16_t port_space, uint8_t qp_type)
{
	struct rdma_ucm_create_id_resp made = { 0 };
	struct rdma_ucm_create_id wanted = { 1, (uintptr_t)&made, port_space, qp_type };

	command(device, RDMA_USER_CM_CMD_CREATE_ID, &wanted, sizeof(wanted), sizeof(made));
	return made.id;
}

static void resolve_address(int device, uint32_t id, const char *own, const char *peer)
{
	struct rdma_ucm_resolve_ip wanted = { .id = id, .timeout_ms = STEP_MS };

	put_address(&wanted.src_addr, own, 0);
	put_address(&wanted.dst_addr, peer, SERVICE_PORT);
	command(device, RDMA_USER_CM_CMD_RESOLVE_IP, &wanted, sizeof(wanted), 0);
	expect(device, ADDRESS_RESOLVED);
}

static int open_device(void)
{
	int device = open("/dev/infiniband/rdma_cm", O_RDWR);

	if (device < 0)
		err(1, "/dev/infiniband/rdma_cm");
	alarm(LIFE_S);
	return device;
}

/* Only the process that opened the device may use it, so the child does all the work. */
static void serve(const char *own)
{
	int listening[2];
	pid_t server;

	if (pipe(listening) != 0 || (server = fork()) < 0)
		err(1, "fork");
	if (server) {
		close(listening[1]);
		if (read(listening[0], &(char){ 0 }, 1) != 1)
			errx(1, "the server did not start");
		printf("%d\n", server);
		return;
	}

	int device = open_device();
	struct rdma_ucm_bind_ip place = { .id = create(device, RDMA_PS_TCP, QP_RC) };
	struct rdma_ucm_listen backlog = { place.id, 1 };

	put_address(&place.addr, own, SERVICE_PORT);
	command(device, RDMA_USER_CM_CMD_BIND_IP, &place, sizeof(place), 0);
	command(device, RDMA_USER_CM_CMD_LISTEN, &backlog, sizeof(backlog), 0);
	if (write(listening[1], "", 1) != 1)
		err(1, "pipe");

	struct rdma_ucm_accept answer = { 2, parameters, expect(device, CONNECT_REQUEST).id };

	command(device, RDMA_USER_CM_CMD_ACCEPT, &answer, sizeof(answer), 0);
	expect(device, ESTABLISHED);
}

static void connect_to(int device, const char *own, const char *peer)
{
	uint32_t id = create(device, RDMA_PS_TCP, QP_RC);
	struct rdma_ucm_resolve_route resolve = { id, STEP_MS };
	struct rdma_ucm_query_route_resp route = { 0 };
	struct rdma_ucm_query query = { (uintptr_t)&route, id };
	struct rdma_ucm_connect request = { parameters, id };
	struct rdma_ucm_accept ready = { .id = id };
	const struct ib_user_path_rec *path = route.ib_route;

	resolve_address(device, id, own, peer);
	command(device, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &resolve, sizeof(resolve), 0);
	expect(device, ROUTE_RESOLVED);
	command(device, RDMA_USER_CM_CMD_QUERY_ROUTE, &query, sizeof(query), sizeof(route));
	command(device, RDMA_USER_CM_CMD_CONNECT, &request, sizeof(request), 0);
	expect(device, CONNECT_RESPONSE);
	command(device, RDMA_USER_CM_CMD_ACCEPT, &ready, sizeof(ready), 0);
	printf("{\"slid\": %u, \"dlid\": %u, \"pkey\": %u, \"sl\": %u, \"mtu\": %u, "
	       "\"hop_limit\": %u}\n",
	       ntohs(path->slid), ntohs(path->dlid), ntohs(path->pkey), path->sl, path->mtu,
	       path->hop_limit);
}

static void join(int device, const char *own, const char *group, uint16_t flags)
{
	struct rdma_ucm_create_id_resp joined;
	struct rdma_ucm_join_mcast wanted = { .response = (uintptr_t)&joined,
					      .uid = 1,
					      .id = create(device, RDMA_PS_UDP, QP_UD),
					      .addr_size = sizeof(struct sockaddr_in),
					      .join_flags = flags };

	resolve_address(device, wanted.id, own, group);
	put_address(&wanted.addr, group, 0);
	command(device, RDMA_USER_CM_CMD_JOIN_MCAST, &wanted, sizeof(wanted), sizeof(joined));
	printf("{\"mlid\": %u}\n", expect(device, MULTICAST_JOINED).param.ud.ah_attr.dlid);
}

int main(int argc, char **argv)
{
	if (!getenv("WEFT_GUEST"))
		errx(2, "this runs only in the kernel suite's guest");
	if (argc == 3 && strcmp(argv[1], "serve") == 0)
		serve(argv[2]);
	else if (argc == 4 && strcmp(argv[1], "connect") == 0)
		connect_to(open_device(), argv[2], argv[3]);
	else if (argc == 4 && strcmp(argv[1], "join") == 0)
		join(open_device(), argv[2], argv[3], RDMA_MC_JOIN_FLAG_FULLMEMBER);
	else if (argc == 4 && strcmp(argv[1], "join-to-send") == 0)
		join(open_device(), argv[2], argv[3], RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER);
	else
		errx(2, "usage: rdma_cm serve|connect|join|join-to-send OWN-ADDRESS [PEER]");
	return 0;
}
