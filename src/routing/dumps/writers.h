/* One function for each routing dump file, and what they all read. They run on any thread. */
#pragma once

#include "routing/multicast.h"

#include <stdio.h>

struct dump_group {
	uint16_t mlid;
	GArray *exits; /* struct multicast_exit, in any order */
};

struct dump_input {
	const struct routes *routes;
	const struct dump_group *groups; /* in order of MLID */
	size_t group_count;
	/* With QoS on, the SL2VL tables of an engine that has no VL plan of its own. */
	bool qos;
	uint64_t switch_sl2vl, adapter_sl2vl;
};

void dump_subnet(FILE *out, const struct dump_input *input);	 /* opensm-subnet.lst */
void dump_host_order(FILE *out, const struct dump_input *input); /* opensm-ftree-ca-order.dump */
void dump_roots(FILE *out, const struct dump_input *input);	 /* opensm-updn-roots.dump */
void dump_fdbs(FILE *out, const struct dump_input *input);	 /* opensm.fdbs */
void dump_mcfdbs(FILE *out, const struct dump_input *input);	 /* opensm.mcfdbs */
void dump_lfts(FILE *out, const struct dump_input *input);	 /* opensm-lfts.dump */
void dump_lid_matrix(FILE *out, const struct dump_input *input); /* opensm-lid-matrix.dump */
void dump_sl2vl(FILE *out, const struct dump_input *input);	 /* opensm-sl2vl.dump */
void dump_path_sls(FILE *out, const struct dump_input *input);	 /* opensm-path-sl.dump */
void dump_vl_maps(FILE *out, const struct dump_input *input);	 /* opensm-slvl.dump */
void dump_torus(FILE *out, const struct dump_input *input);	 /* opensm-torus.dump */
