/* Runs a range of the campaign's seeds, or tells the story of one. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "campaign/campaign.h"

enum { SEED_PATIENCE_S = 15 };

/* Shared with a child process, so that a crash costs one seed and is named. */
struct tally {
	uint64_t next, failed, writes, faults, rivalries;
};

static void run_seeds(struct tally *tally, uint64_t end, const struct campaign_options *options)
{
	for (; tally->next < end; tally->next++) {
		alarm(SEED_PATIENCE_S);

		struct campaign_result result = campaign_run(tally->next, options);

		if (result.failure)
			printf("seed %" PRIu64 ": %s\n", tally->next, result.failure);
		tally->failed += result.failure != NULL;
		tally->writes += result.writes;
		tally->faults += result.faults;
		tally->rivalries += result.rivalries;
		g_free(result.failure);
	}
}

static void run_guarded(struct tally *tally, uint64_t end, const struct campaign_options *options)
{
	while (tally->next < end) {
		pid_t child = fork();
		int status;

		INVARIANT(child >= 0);
		if (child == 0) {
			run_seeds(tally, end, options);
			exit(0);
		}
		if (waitpid(child, &status, 0) == child && status != 0) {
			printf("seed %" PRIu64 ": %s\n", tally->next++,
			       WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status))
						   : "a sanitizer objected");
			tally->failed++;
		}
	}
}

int main(int argc, char **argv)
{
	struct tally *tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct campaign_options options = { .verbose = argc == 2 };
	uint64_t count = 1;

	INVARIANT(tally != MAP_FAILED);
	if (argc < 2 || argc > 3 || !text_to_number(argv[1], INT64_MAX, &tally->next) ||
	    (argc == 3 && !text_to_number(argv[2], INT64_MAX, &count))) {
		fputs("usage: soak FIRST_SEED COUNT   run these seeds\n"
		      "       soak SEED               tell its story, with the managers' logs\n",
		      stderr);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (options.verbose) {
		g_setenv("WEFT_TEST_LOG", "1", TRUE);
		run_seeds(tally, tally->next + 1, &options);
	} else {
		run_guarded(tally, tally->next + count, &options);
	}
	printf("%" PRIu64 " of %" PRIu64 " seeds passed, with %" PRIu64 " faults, %" PRIu64
	       " writes and %" PRIu64 " episodes of two masters\n",
	       count - MIN(count, tally->failed), count, tally->faults, tally->writes,
	       tally->rivalries);
	return tally->failed != 0;
}
