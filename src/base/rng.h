/* A seeded generator (SplitMix64) that gives the same numbers on every machine. */
#pragma once

#include "base/base.h"

struct rng {
	uint64_t state; /* the seed, to begin with */
};

/* Scrambles a value; also serves as a hash. */
static inline uint64_t rng_mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

static inline uint64_t rng_next(struct rng *rng)
{
	return rng_mix(rng->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* A number from 0 to bound - 1. */
static inline uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return (uint32_t)(((rng_next(rng) >> 32) * bound) >> 32);
}
