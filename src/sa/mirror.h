/*
 * A standby's copy of what the master knows, kept up by trusted SA queries, so that any master
 * will do. It runs on the core's thread. Replies are untrusted, and may be cut short.
 */
#pragma once

#include "sa/sa.h"

struct mirror;

struct mirror *mirror_new(struct transport *transport, struct log *log);
void mirror_free(struct mirror *mirror);

/* A response of the SA class, or the timeout of one of its queries, while standing by. */
void mirror_receive(struct mirror *mirror, const struct packet *packet, uint64_t now_us);

/* Sends what is due to the master, at this LID or 0 for none; returns when it next has work. */
uint64_t mirror_run(struct mirror *mirror, const struct config *config, uint16_t master_lid,
		    uint64_t now_us);

/* The master's fabric probably changed: read it again as soon as the pace allows. */
void mirror_hurry(struct mirror *mirror);

struct mirror_port {
	uint64_t guid;
	uint16_t lid; /* the base LID */
	bool present; /* in the last reading; a port that left stays until its LID is reused */
	uint16_t pkey_count; /* up to the last key in use; 0 if they could not be read */
	uint16_t *pkeys;
};

/* The end ports in order of LID. Valid until the next call that is not const. */
const struct mirror_port *mirror_ports(const struct mirror *mirror, size_t *count);

struct mirror_status {
	uint64_t rounds;     /* whole readings so far; the contents change only when it rises */
	uint64_t read_at_us; /* when the last one ended */
	uint64_t queries, bytes;
	const char *problem; /* why the latest reading failed or has gaps, or NULL */
};

struct mirror_status mirror_status(const struct mirror *mirror);

/* On takeover, once the view is serving: gives the SA the groups, with their MLIDs, and the rest.
 */
void mirror_hand_over(const struct mirror *mirror, struct sa *sa, uint64_t now_us);
