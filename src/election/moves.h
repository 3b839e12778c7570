/* The moves between the states of a manager. The election decides when; this is what each takes. */
#pragma once

#include "election/cabling.h"
#include "election/handover.h"
#include "election/standby.h"

/* How often a standby reads its own port and the master's. */
enum { ELECTION_WATCH_MS = 500 };

struct election {
	struct context *context;
	struct survey *survey;
	struct role role;
	struct remote_sms sms;
	struct handover handover;
	struct standby standby;
	struct cabling cabling;
	bool awaits_cabling;

	bool leaderless;  /* we stood by for one that was not master, and must not do so again */
	bool acknowledge; /* the former master is owed an ACKNOWLEDGE */
	bool contested;	  /* a worse manager is master too */
	bool stopping, own_port_down;
	uint64_t contested_until_us, watch_us, search_us, remind_us, survey_us, stop_us;
	uint64_t surveyed_us; /* when the survey was first complete; 0 until then */

	/* What is owed to HANDOVERs that came while we were master. */
	enum { DOUBT_NOTHING, DOUBT_SWITCHES, DOUBT_ALL } owed_doubt;
	uint64_t doubts_paid_until_us;
	uint64_t claimant_guid; /* the last sender that was not known to be a manager */
};

/* Forgets the fabric and reads it again, in the present state. */
void move_survey(struct election *election);

/* Begin once a survey has found no rival. Stopping ends all work and silences the SA. */
void move_begin_writing(struct election *election);
void move_stop_writing(struct election *election);

void move_discover(struct election *election);
void move_deactivate(struct election *election);
void move_stand_by(struct election *election, struct remote_sm *leader);
void move_take_over(struct election *election, uint64_t from_guid);

/* Notes that a worse manager is master too, or with NULL that none is. */
void move_contest(struct election *election, const struct remote_sm *rival);

/* Why we stand by for this manager. Free it. */
char *move_explain(const struct election *election, const struct remote_sm *leader);
