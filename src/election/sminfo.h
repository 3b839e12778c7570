/* Answers other managers' SMInfo requests. They bypass the port's own agent and its M_Key check. */
#pragma once

#include "election/election.h"

/* Takes any SMP that is a Get or a Set. */
void sminfo_receive(struct election *election, const struct smp *smp,
		    const struct mad_address *source);
