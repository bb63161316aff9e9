/* Samples the counters of all CPUs, and keeps what Linux's kernel would keep for each group: its
 * counts, and the times for which it was enabled and running. Not safe from two threads. */
#pragma once

#include "kperf.h"
#include "schedule.h"

struct counter_group {
    struct counter_group *next;
    struct event_set *set;
    int cpu;
    bool has_unread_sample; /* a sample came since it was last read */
    uint64_t enabled, running;
    uint64_t values[PLACEMENT_COUNTERS];
};

struct sampler {
    struct kperf kperf;
    const struct clock *clock;
    struct schedule schedule;
    struct counter_group *groups;

    uint64_t sampled_at;
    bool has_baseline;
    uint64_t *baseline, *latest; /* as kperf_read fills them */
};

/* Reads all CPUs, and credits every group with what happened since the last sample. */
bool sampler_read(struct sampler *sampler);

/* Gives the counters to the sets as the schedule now orders them. Sample first. */
bool sampler_rearrange(struct sampler *sampler, struct error *err);

/* Takes the counters from the system, on the first call. */
bool sampler_open(struct sampler *sampler, const char *library, struct error *err);
void sampler_close(struct sampler *sampler);
