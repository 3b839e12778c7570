/*
 * The M_Key in each SMP's header. A wrong key shows only as silence, so after a timeout the other
 * keys that the port may hold are tried in turn: a key change can stop anywhere and lock nobody
 * out.
 */
#pragma once

#include "sm/step.h"
#include "wire/attributes.h"

/* The key that an end port most likely holds. */
uint64_t m_keys_of_port(const struct sm *sm, uint32_t end_port);

void m_keys_choose(const struct sm *sm, struct step *step);

/* If the event may mean a wrong key and there is another, puts that in the step. */
bool m_keys_try_next(const struct sm *sm, struct step *step, const struct smp_event *event);

/* Notes which key a good reply shows the port to hold. */
void m_keys_learn(struct sm *sm, const struct step *step, const uint8_t *data);

/* The key that a PortInfo reply stands for: one to a Set can hide the key just installed. */
uint64_t m_keys_in_reply(const struct step *step, const struct port_info *reply);
