/*
 * Turns the difference between two looks at the manager into events. What happened together is told
 * once: a lost switch is one event, which names every port that led to it. The core's thread.
 */
#pragma once

#include "monitor/recorder.h"

struct changes;

struct changes *changes_new(struct recorder *recorder);
void changes_free(struct changes *changes);

/* Nodes, links and names. Returns whether any differ. The first look only takes note of them. */
bool changes_look_at_fabric(struct changes *changes);

void changes_look_at_findings(struct changes *changes);

/* Returns whether it is a new one. */
bool changes_look_at_role(struct changes *changes, const struct sm_status *status);
