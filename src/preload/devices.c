/*
 * libibumad's device queries, answered for the simulated host. A process under this library sees
 * that one device and no real one.
 */
#undef _FORTIFY_SOURCE /* it would define open itself */
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/calls.h"

/* Followed by the port's number. No such file exists; see open below. */
#define ISSM_PREFIX "/dev/null/weft-sim-issm"

enum { NODE_SWITCH = 2 };

static int describe(const char *device, int number, struct sim_port_report *report)
{
	int socket = calls_connect();

	if (socket < 0)
		return socket;

	int result = calls_ask_about_port(socket, SIM_DESCRIBE, device, number, report);

	close(socket);
	return result;
}

int umad_init(void)
{
	return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
	if (max < 1)
		return 0;
	snprintf(cas[0], UMAD_CA_NAME_LEN, CALLS_DEVICE_NAME);
	return 1;
}

/* The name follows the node in one block, as umad_free_ca_device_list expects. */
struct umad_device_node *umad_get_ca_device_list(void)
{
	struct umad_device_node *node = calloc(1, sizeof(*node) + sizeof(CALLS_DEVICE_NAME));

	if (node)
		node->ca_name = memcpy(node + 1, CALLS_DEVICE_NAME, sizeof(CALLS_DEVICE_NAME));
	return node;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
	struct sim_port_report report = { 0 };
	int result = describe(ca_name, portnum, &report);

	if (result < 0)
		return result;
	*port = (umad_port_t){ .ca_name = CALLS_DEVICE_NAME,
			       .portnum = report.number,
			       .base_lid = report.lid,
			       .lmc = report.lmc,
			       .sm_lid = report.sm_lid,
			       .sm_sl = report.sm_sl,
			       .state = report.state,
			       .phys_state = report.phys_state,
			       .rate = report.rate_gbps,
			       .capmask = htobe32(report.capabilities),
			       .gid_prefix = htobe64(report.gid_prefix),
			       .port_guid = htobe64(report.port_guid),
			       .pkeys_size = report.pkey_count,
			       .pkeys = malloc(sizeof(report.pkeys)),
			       .link_layer = "InfiniBand" };
	if (!port->pkeys)
		return -ENOMEM;
	memcpy(port->pkeys, report.pkeys, sizeof(report.pkeys));
	return 0;
}

int umad_release_port(umad_port_t *port)
{
	free(port->pkeys);
	port->pkeys = NULL;
	return 0;
}

int umad_release_ca(umad_ca_t *ca)
{
	for (int number = 0; number <= ca->numports; number++) {
		if (ca->ports[number])
			umad_release_port(ca->ports[number]);
		free(ca->ports[number]);
		ca->ports[number] = NULL;
	}
	return 0;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	struct sim_port_report report = { 0 };
	int result = describe(ca_name, 0, &report);

	if (result < 0)
		return result;
	*ca = (umad_ca_t){ .ca_name = CALLS_DEVICE_NAME,
			   .node_type = report.node_type,
			   .fw_ver = WEFT_VERSION,
			   .ca_type = "simulated",
			   .hw_ver = "0",
			   .node_guid = htobe64(report.node_guid),
			   .system_guid = htobe64(report.system_guid) };
	if (report.node_type != NODE_SWITCH)
		ca->numports = report.port_count < UMAD_CA_MAX_PORTS ? report.port_count
								     : UMAD_CA_MAX_PORTS - 1;
	for (int number = ca->numports > 0; number <= ca->numports && result == 0; number++) {
		ca->ports[number] = calloc(1, sizeof(umad_port_t));
		result = ca->ports[number] ? umad_get_port(ca_name, number, ca->ports[number])
					   : -ENOMEM;
	}
	if (result < 0)
		umad_release_ca(ca);
	return result;
}

int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max)
{
	umad_ca_t ca;
	int result = umad_get_ca(ca_name, &ca);

	if (result < 0)
		return result;
	result = portguids && ca.numports >= max ? -ENOMEM : ca.numports + 1;
	for (int number = 0; portguids && number < result; number++)
		portguids[number] = ca.ports[number] ? ca.ports[number]->port_guid : 0;
	umad_release_ca(&ca);
	return result;
}

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	struct sim_port_report report = { 0 };
	int result = describe(ca_name, portnum, &report);

	if (result == 0)
		snprintf(path, max, ISSM_PREFIX "%u", report.number);
	return result;
}

/* The descriptor is a connection, so closing it, or dying, clears IsSM. It never waits its turn. */
static int open_issm(const char *path)
{
	int socket = calls_connect();
	int result = socket < 0 ? socket
				: calls_ask_about_port(socket, SIM_HOLD_ISSM, NULL,
						       atoi(path + strlen(ISSM_PREFIX)), NULL);

	if (result >= 0)
		return socket;
	if (socket >= 0)
		close(socket);
	errno = -result;
	return -1;
}

static int open_anything(const char *path, int flags, mode_t mode)
{
	if (strncmp(path, ISSM_PREFIX, strlen(ISSM_PREFIX)) == 0)
		return open_issm(path);

	int (*next_open)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");

	return next_open(path, flags, mode);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-*): libc chose the names. */
int open(const char *path, int flags, ...)
{
	mode_t mode = 0;

	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) {
		va_list arguments;

		va_start(arguments, flags);
		/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started just above. */
		mode = va_arg(arguments, mode_t);
		va_end(arguments);
	}
	return open_anything(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* What fortified programs call instead. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags) __attribute__((alias("__open_2")));

int __open_2(const char *path, int flags)
{
	return open_anything(path, flags, 0);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-*) */
