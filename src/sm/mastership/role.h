/* Moves between the states of a manager. The election decides when; this is what each takes. */
#pragma once

#include "sm/mastership/peers.h"

/* Only records and logs. Takes `note`, which says why we are not master, or is NULL. */
void role_enter(struct sm *sm, enum sm_state state, char *note);

/* Forgets the fabric and reads it again, in the present state. */
void role_survey(struct sm *sm);

/* Begin once a survey has found no rival. Stopping ends all work and silences the SA. */
void role_begin_writing(struct sm *sm);
void role_stop_writing(struct sm *sm);

void role_discover(struct sm *sm);
void role_deactivate(struct sm *sm);
void role_stand_by(struct sm *sm, struct peer *leader);
void role_take_over(struct sm *sm, uint64_t from_guid);

/* Why we stand by for this peer. Free it. */
char *role_explain(const struct sm *sm, const struct peer *peer);
