/*
 * One scrape, in Prometheus's text format. The text of a large fabric runs to hundreds of
 * megabytes, so only the numbers are held, and it is written as it is read. Belongs to one thread.
 */
#pragma once

#include "base/base.h"

struct metrics;

enum metrics_ports { METRICS_ALL_PORTS, METRICS_PROBLEM_PORTS, METRICS_NO_PORTS };

/* Asks the daemon. If it does not answer, the metrics say so. */
struct metrics *metrics_collect(const char *socket, enum metrics_ports ports, bool port_guids);
void metrics_free(struct metrics *metrics);

/* The next part of the text; 0 at its end. */
size_t metrics_read(struct metrics *metrics, char *buffer, size_t room);
