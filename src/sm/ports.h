/* PortInfo Sets: the parameters of a link, and its way from Init through Armed to Active. */
#pragma once

#include "sm/walker.h"

/* Takes down or disables the links that must not carry traffic as they are. */
extern const struct source quiet_source;

extern const struct source parameter_source;
extern const struct source arm_source;

/* A reset just before arming shows only in the switch's change bit, so that is read once more. */
extern const struct source arm_check_source;

extern const struct source trunk_activation_source;
extern const struct source end_activation_source;

/* Asks hosts that were Active all along to join their groups again. */
extern const struct source reregister_source;

/* Fills in a Set if the port's parameters are not as planned. */
bool ports_configure(struct sm *sm, uint32_t port, struct step *step);

/* Has a link trained again, so that it starts from Init. */
void ports_bounce(struct sm *sm, uint32_t port);
