/*
 * The daemon is the core with its port, threads, log and clients. Its parts are opened in startup.c
 * and driven by loop.c. Main thread only.
 */
#pragma once

#include "daemon/backend.h"
#include "daemon/dry_run_bundle.h"
#include "daemon/dumper.h"
#include "daemon/journal.h"
#include "daemon/server.h"
#include "daemon/service.h"
#include "monitor/monitor.h"

struct daemon {
	/* In the order in which they are opened. What is not open is NULL. */
	struct service service;
	GSource *turn;
	void (*wake)(void *daemon); /* asks the loop for a turn */
	GArray *signals;	    /* the IDs of their sources */
	struct workers
		*writers; /* of the log and the dumps, which must not delay the core's jobs */
	struct journal *journal;
	struct backend *backend;
	struct storage *storage;
	struct settings *settings; /* those that the log and the dumps last followed */
	struct workers *workers;
	struct workers *historians; /* whose disk may stall without harm to anything else */
	struct server *server;
	struct sm *sm;

	struct sm_host sm_host;
	struct control_host control;
	struct dumper dumper;
	struct dry_run_bundle bundle;
	const char *dump_folder; /* or NULL */

	uint64_t first_settled_us; /* with --once, on the core's clock; 0 until then */
	uint64_t stop_by_us;	   /* on the machine's clock; 0 until it is told to stop */
	bool over;
	int exit_status;
};

/* Takes over `config`. Whatever the result, call daemon_close. See startup.c. */
bool daemon_open(struct daemon *daemon, struct config *config, GPtrArray *notices, GError **error);

/* Returns the exit status, unless it has to leave a running job behind and exits itself. */
int daemon_close(struct daemon *daemon);

/* Starts catching signals, and makes daemon_wake usable. See loop.c. */
void daemon_prepare_loop(struct daemon *daemon);
void daemon_run(struct daemon *daemon);

/* Asks for a turn. Any thread. */
void daemon_wake(void *daemon);

/* Hands over and ends the loop, with this exit status. */
void daemon_stop(struct daemon *daemon, int exit_status);

/* With --once or --dry-run: stops when the work is done. Returns when to look again. */
uint64_t daemon_stop_when_done(struct daemon *daemon);
