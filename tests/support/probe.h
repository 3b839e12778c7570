/* A bare program on the simulator, which sends one MAD at a time with no manager's help. */
#pragma once

#include "sim/sim.h"

enum { PROBE_TIMED_OUT = -1, PROBE_NOT_SENT = -2, PROBE_SILENCE = -3 };

struct probe {
	struct sim *sim;
	struct sim_client *client;
	uint64_t m_key; /* for its SMPs */
	uint32_t tid;

	unsigned received;
	struct packet last; /* its bytes are in `bytes` */
	GByteArray *bytes;
};

void probe_attach(struct probe *probe, struct sim *sim, const char *where);
void probe_detach(struct probe *probe);

/* A directed request. `path` is a string of port numbers, such as "\1\4". */
struct smp probe_smp(struct probe *probe, const char *path, enum mad_method method,
		     uint16_t attribute, uint32_t modifier);

/* Returns 0 or an errno value. */
int probe_send(struct probe *probe, const struct mad_address *address, const uint8_t *mad,
	       size_t length, unsigned timeout_ms, unsigned retries);

/* These run the clock until something comes back, and give its status or a PROBE_ value. */
int probe_wait(struct probe *probe);
int probe_ask(struct probe *probe, struct smp *smp, uint16_t lid);
int probe_get(struct probe *probe, const char *path, uint16_t attribute, uint32_t modifier,
	      uint8_t *data);
int probe_set(struct probe *probe, const char *path, uint16_t attribute, uint32_t modifier,
	      uint8_t *data);
