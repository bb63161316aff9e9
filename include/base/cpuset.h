#pragma once

#include "base/memory.h"

#include <stdint.h>

enum { CPUSET_SIZE = 8192 }; /* the most CPUs that Linux can be built for */

struct cpuset {
    uint64_t words[CPUSET_SIZE / 64];
};

/* Parses a list such as "0-3,8", which may be empty. On failure leaves *set empty. */
bool cpuset_parse(struct cpuset *set, const char *text, struct error *err);
const char *cpuset_format(struct arena *arena, const struct cpuset *set);

/* A number outside the set's range is never a member. */
void cpuset_add(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);

void cpuset_fill(struct cpuset *set);
void cpuset_unite(struct cpuset *set, const struct cpuset *other);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
void cpuset_subtract(struct cpuset *set, const struct cpuset *other);
bool cpuset_equal(const struct cpuset *set, const struct cpuset *other);
bool cpuset_contains(const struct cpuset *set, const struct cpuset *subset);
bool cpuset_overlaps(const struct cpuset *set, const struct cpuset *other);
size_t cpuset_count(const struct cpuset *set);

/* The lowest member that is at least `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);

// NOLINTBEGIN(bugprone-macro-parentheses): `cpu` is a declared name
#define CPUSET_FOR_EACH(cpu, set)                                                                  \
    for (int cpu = cpuset_next(set, 0); cpu >= 0; cpu = cpuset_next(set, cpu + 1))
// NOLINTEND(bugprone-macro-parentheses)
