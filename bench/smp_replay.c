/*
 * Sends a recording of directed SMPs as fast as ibsim answers, and prints the seconds that took:
 * what a bring-up would cost if the manager itself took no time.
 */
#include <infiniband/umad.h>
#include <stdio.h>

#include "wire/mad.h"

enum { WINDOW = 64, TIMEOUT_MS = 10000 };

static bool replay(FILE *recording, int port, int agent, void *umad)
{
	for (unsigned in_flight = 0;; in_flight--) {
		int length = MAD_SIZE;

		for (; in_flight < WINDOW && !feof(recording) && !ferror(recording) &&
		       fread(umad_get_mad(umad), MAD_SIZE, 1, recording) == 1;
		     in_flight++) {
			umad_set_addr(umad, LID_PERMISSIVE, 0, 0, 0);
			if (umad_send(port, agent, umad, MAD_SIZE, TIMEOUT_MS, 0) != 0)
				return false;
		}
		if (!in_flight)
			return true;
		if (umad_recv(port, umad, &length, TIMEOUT_MS) < 0)
			return false;
	}
}

int main(int argc, char **argv)
{
	/* A recording holds Sets, which must never reach a real fabric. */
	FILE *recording = argc == 2 && g_getenv("IBSIM_SOCKNAME") ? fopen(argv[1], "re") : NULL;

	if (!recording) {
		fputs("usage, under ibsim only: smp_replay RECORDING\n", stderr);
		return 2;
	}

	int port = umad_open_port(NULL, 0);
	int agent = umad_register(port, MAD_CLASS_SM_DIRECTED, SMP_CLASS_VERSION, 0, NULL);
	uint64_t umad[(sizeof(struct ib_user_mad) + MAD_SIZE) / sizeof(uint64_t)] = { 0 };
	int64_t started_us = g_get_monotonic_time();
	bool done = agent >= 0 && replay(recording, port, agent, umad);

	printf("%f\n", (double)(g_get_monotonic_time() - started_us) / (double)SECONDS(1));
	fclose(recording);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
