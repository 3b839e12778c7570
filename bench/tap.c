/*
 * A preloaded library that watches the SMP requests of any libibumad program.
 *
 * BENCH_TALLY names a file that holds a struct tally, which the benchmark reads as the program
 * runs. BENCH_RECORDING, if set, names a file that gets every request, for smp_replay.
 */
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

/* Times are nanoseconds on the monotonic clock. */
struct tally {
	uint64_t smps, last_smp_ns, longest_pause_ns, last_lft_write_ns;
	uint64_t gets[UINT16_MAX + 1], sets[UINT16_MAX + 1]; /* By attribute ID. */
};

/* A preloaded library has nowhere but globals to keep its state. */
static struct {
	pthread_mutex_t lock;
	int (*send)(int, int, void *, int, int, int);
	struct tally *tally;
	FILE *recording;
} tap = { .lock = PTHREAD_MUTEX_INITIALIZER };

__attribute__((constructor)) static void open_tap(void)
{
	const char *tally = getenv("BENCH_TALLY"), *recording = getenv("BENCH_RECORDING");
	FILE *file = tally ? fopen(tally, "r+e") : NULL;

	if (!file)
		abort();
	tap.tally = mmap(NULL, sizeof(*tap.tally), PROT_WRITE, MAP_SHARED, fileno(file), 0);
	fclose(file);
	tap.recording = recording ? fopen(recording, "we") : NULL;
	*(void **)&tap.send = dlsym(RTLD_NEXT, "umad_send");
}

/* Weft asks its own port twice a second even at rest, which must not end a pause. */
static bool watches_own_port(const struct umad_smp *smp)
{
	return smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt &&
	       smp->method == UMAD_METHOD_GET;
}

static void count(const struct umad_smp *smp)
{
	struct tally *tally = tap.tally;
	uint16_t attribute = be16toh(smp->attr_id);
	struct timespec time;

	pthread_mutex_lock(&tap.lock);
	clock_gettime(CLOCK_MONOTONIC, &time);

	uint64_t now_ns = time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;

	tally->smps++;
	if (!watches_own_port(smp)) {
		if (tally->last_smp_ns && now_ns - tally->last_smp_ns > tally->longest_pause_ns)
			tally->longest_pause_ns = now_ns - tally->last_smp_ns;
		tally->last_smp_ns = now_ns;
	}
	(smp->method == UMAD_METHOD_SET ? tally->sets : tally->gets)[attribute]++;
	if (smp->method == UMAD_METHOD_SET && attribute == UMAD_SM_ATTR_LINEAR_FT)
		tally->last_lft_write_ns = now_ns;
	if (tap.recording && smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		fwrite(smp, sizeof(*smp), 1, tap.recording);
	pthread_mutex_unlock(&tap.lock);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_smp *smp = umad_get_mad(umad);

	if ((smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	     smp->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED) &&
	    (smp->method == UMAD_METHOD_GET || smp->method == UMAD_METHOD_SET))
		count(smp);
	return tap.send(portid, agentid, umad, length, timeout_ms, retries);
}
