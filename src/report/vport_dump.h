/*
 * This module writes opensm-virtualization.dump, in which NVIDIA's manager lists virtual ports for
 * other programs. The rows are copied on the core's thread, and formatted on any.
 */
#pragma once

#include "fabric/fabric.h"

/* A row for each virtual port, by port and index. Equal lists give the same tables. */
GBytes *vport_dump_rows(const struct fabric *fabric);

char *vport_dump_format(GBytes *rows, GDateTime *now);
