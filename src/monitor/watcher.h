/*
 * Turns the difference between two looks at the manager into events. What happened together is told
 * once: a lost switch is one event, which names every port that led to it. The core's thread.
 */
#pragma once

#include "monitor/recorder.h"

struct watcher;

struct watcher *watcher_new(struct recorder *recorder);
void watcher_free(struct watcher *watcher);

/* Nodes, links and names. Returns whether any differ. The first look only takes note of them. */
bool watcher_look_at_fabric(struct watcher *watcher);

void watcher_look_at_findings(struct watcher *watcher);

/* Returns whether it is a new one. */
bool watcher_look_at_role(struct watcher *watcher, const struct sm_status *status);
