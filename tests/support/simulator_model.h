/* The simulator's insides. */
#pragma once

#include "base/map.h"
#include "support/simulator.h"

#include <pthread.h>

enum { SLOTS_COUNTER = 3, NO_FIXED_COUNTER = -1, NO_COUNTER = -2 };

struct rule {
    const char *kind, *pmu, *event;
    double value, second_value;
};

struct member {
    char *label, *pmu;
    uint64_t config;
    int fixed; /* the fixed counter that could take it */
    bool snapshot;
    double rate, count;
};

/* The groups that compete for one PMU on one CPU. */
struct context {
    ARRAY(struct counter_group *) groups;
};

struct counter_group {
    struct context *context;
    char *cgroup;
    int cpu;
    bool pinned, uncore, frozen;
    double busy, residency;
    bool *turns; /* whether it runs, for each tick of the rotation */
    size_t turn_count;
    uint64_t updated;
    double enabled, running;
    size_t count;
    struct member members[];
};

struct simulator {
    struct backend backend;
    const struct clock *clock;
    pthread_mutex_t lock;
    struct arena arena;
    ARRAY(struct rule) rules;
    ARRAY(struct context *) contexts;
    struct map contexts_by_key;
    struct cpuset offline;
    const char *log;
    uint64_t burst_seed;
    bool watchdog, lax, fail_reads;
    size_t open_counters, opens_on[CPUSET_SIZE];
};

/* The last rule of this kind that matches, or NULL. */
const struct rule *model_rule(const struct simulator *simulator, const char *kind, const char *pmu,
                              const struct member *member);

/* How many leading members would fit on an otherwise idle PMU. */
size_t model_members_that_fit(const struct simulator *simulator, const struct counter_group *group);
void model_advance(const struct simulator *simulator, struct counter_group *group);

/* Brings a context's groups up to now; then, after a change, works out their rates and turns. */
void model_advance_all(const struct simulator *simulator, const struct context *context);
void model_reschedule(const struct simulator *simulator, const struct context *context);
