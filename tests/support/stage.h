/*
 * Stages faults on cue. A cue names a kind of request, and spoils it or changes the fabric when it
 * is sent, so that a scenario keeps its story whatever order the manager works in. The stage also
 * fails the test as soon as a Set leaves a loop of packets or of credits behind.
 *
 *	struct stage *stage = stage_new("torus 6 1 1 1");
 *	struct cue *cue = stage_cue(stage, (struct cue){ MAD_SET, ATTR_LFT, .to = "S3", .times = 1,
 *							 .commands = "cut S0:2; reboot H4" });
 *
 *	stage_start(stage, "H0", NULL, NULL);
 *	assert_settles(stage->scenario);
 *	assert_true(cue->hits);
 *	stage_free(stage);
 */
#pragma once

#include "support/path_sls.h"
#include "support/texts.h"

struct stage;

struct cue {
	/* Which requests. Zero and NULL match any. An SA attribute needs `mgmt_class`. */
	uint8_t method;
	uint16_t attribute;
	uint8_t mgmt_class;    /* 0 for directed SMPs */
	const char *from, *to; /* nodes */
	bool (*when)(const struct stage *stage, const struct sim_transit *transit);
	unsigned skip;	/* so many matches pass first */
	unsigned times; /* and then so many are hit; 0 for all */

	/* What a hit does. Commands and the action come before the request arrives. */
	struct sim_fault fault;
	const char *commands; /* of the simulator, with "; " between them */
	void (*action)(struct stage *stage);

	bool off; /* may be changed at any time */
	unsigned hits;
	struct stage *stage;
};

struct stage {
	struct scenario *scenario;
	struct sim *sim;
	void *context;	/* the test's */
	char story[96]; /* what a failure is to say of this run, for a test that has many */

	bool allows_loops;
	/* Called after every Set that a device took; returns what is wrong, to be freed, or NULL.
	 */
	char *(*check)(const struct stage *stage, const struct sim_write *write);

	GPtrArray *cues;
	struct path_sls *sls;
};

struct stage *stage_new(const char *fabric);
void stage_free(struct stage *stage);

/* As scenario_start, and in the texts @NAME stands for that port's GUID. */
struct manager *stage_start(struct stage *stage, const char *where, const char *config,
			    const char *partitions);

/* The same, and then runs until the fabric is up and the checks that follow a bring-up are over. */
struct manager *stage_bring_up(struct stage *stage, const char *where, const char *config,
			       const char *partitions);

/* The copy lasts as long as the stage. Of several cues, the first with a fault spoils a request. */
struct cue *stage_cue(struct stage *stage, struct cue cue);

/* Runs until the cue has been hit and has acted. False if `limit_us` passed first. */
bool stage_await(struct cue *cue, uint64_t limit_us);

/* Turns every cue off, and fails the test unless the fabric then comes right in time. */
void stage_recover(struct stage *stage, uint64_t limit_us);

struct sim_port *stage_port(const struct stage *stage, const char *name);
struct sim_node *stage_node(const struct stage *stage, const char *name);

/* For `when`: a Set of PortInfo that asks for Active. */
bool stage_activates(const struct stage *stage, const struct sim_transit *transit);

/* For `check`: an Active switch port that faces a host enforces partitions in both directions. */
char *stage_check_enforcement(const struct stage *stage, const struct sim_write *write);
