/* A client's end of the protocol. Blocking; each function gives minus errno on failure. */
#pragma once

#include <stddef.h>

#include "preload/protocol.h"

#define CALLS_DEVICE_NAME "weftsim0"

int calls_connect(void);

/* Reads exactly `length` bytes; `flags` as for recv. Returns 0. */
int calls_receive(int socket, void *buffer, size_t length, int flags);

/* Returns the answer's value. Up to `room` bytes of its payload go to `answer`. */
int calls_ask(int socket, struct sim_message request, const void *payload, void *answer,
	      size_t room);

/* The same about a port of this process's host, with the server's complaint on standard error. */
int calls_ask_about_port(int socket, enum sim_verb verb, const char *device, int number,
			 struct sim_port_report *report);
