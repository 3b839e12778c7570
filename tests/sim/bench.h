/*
 * Three switches in a ring, each with a host on port 1, cabled S0:2-S1:2, S1:3-S2:2 and S2:3-S0:3.
 * A probe sits on H0. Once it is up, host N has LID N + 1 and switch N has N + 4.
 */
#pragma once

#include "support/check.h"
#include "support/probe.h"

#define H0 ""
#define S0 "\1"
#define S1 "\1\2"
#define H1 "\1\2\1"

struct bench {
	struct sim *sim;
	struct probe probe;
	uint8_t data[SMP_DATA_SIZE];
};

static inline int bench_open(void **state)
{
	struct bench *bench = *state = g_new0(struct bench, 1);
	struct topology *topology = topology_generate("torus 3 1 1 1 --spare 1", NULL);

	bench->sim = sim_new(topology);
	topology_free(topology);
	probe_attach(&bench->probe, bench->sim, "H0");
	return 0;
}

static inline int bench_close(void **state)
{
	g_autofree struct bench *bench = *state;

	probe_detach(&bench->probe);
	sim_free(bench->sim);
	return 0;
}

#define BENCH_TEST(name)                            \
	static void name##_on(struct bench *bench); \
	static void name(void **state)              \
	{                                           \
		name##_on(*state);                  \
	}                                           \
	static void name##_on(struct bench *bench)

#define ON_BENCH(name) cmocka_unit_test_setup_teardown(name, bench_open, bench_close)

static inline uint32_t at(const struct bench *bench, const char *name)
{
	return sim_find_port(bench->sim, name, NULL);
}

static inline struct port_info *info_at(const struct bench *bench, const char *name)
{
	return &sim_port(bench->sim, at(bench, name))->info;
}

static inline struct sim_node *node_at(const struct bench *bench, const char *name)
{
	return sim_node(bench->sim, sim_port(bench->sim, at(bench, name))->node);
}

static inline void command(const struct bench *bench, const char *line)
{
	g_autofree char *answer = sim_command(bench->sim, line, NULL);

	assert_non_null(answer);
}

/* Stages a fabric that is up, with every packet going the short way. */
static inline void bench_bring_up(struct bench *bench)
{
	static const char *const paths[] = { S0, S1, "\1\3" };
	static const uint8_t exits[3][3] = { { 1, 2, 3 }, { 2, 1, 3 }, { 3, 2, 1 } };

	for (unsigned sw = 0; sw < 3; sw++) {
		memset(bench->data, LFT_DROP, SMP_DATA_SIZE);
		for (unsigned to = 0; to < 3; to++) {
			bench->data[1 + to] = exits[sw][to];
			bench->data[4 + to] = to == sw ? 0 : exits[sw][to];
		}
		assert_int_equal(probe_set(&bench->probe, paths[sw], ATTR_LFT, 0, bench->data), 0);
		sim_node(bench->sim, sw)->sw.lft_top = 6;
		sim_port(bench->sim, sim_port_of(bench->sim, sw, 0))->info.lid = 4 + sw;
		sim_port(bench->sim, sim_port_of(bench->sim, 3 + sw, 1))->info.lid = 1 + sw;
	}
	for (uint32_t index = 0; index < sim_port_count(bench->sim); index++) {
		struct port_info *info = &sim_port(bench->sim, index)->info;

		info->sm_lid = info->lid != 0;
		info->neighbor_mtu = MTU_4096;
		if (info->state == LINK_INIT)
			info->state = LINK_ACTIVE;
	}
}
