/* Keeps what Linux's kernel would keep for each group: its counts, and the times for which it was
 * enabled and running. Not safe from two threads. */
#pragma once

#include "kperf.h"
#include "schedule.h"

struct counter_group {
    struct counter_group *next;
    struct event_set *set;
    int cpu;
    bool has_news; /* a sample came since it was last read */
    uint64_t enabled, running;
    uint64_t values[PLACEMENT_COUNTERS];
};

struct ledger {
    struct kperf kperf;
    const struct clock *clock;
    struct schedule schedule;
    struct counter_group *groups;

    uint64_t sampled_at;
    bool has_baseline;
    uint64_t *baseline, *latest; /* as kperf_read fills them */
};

/* Reads all CPUs, and credits every group with what happened since the last sample. */
bool ledger_sample(struct ledger *ledger);

/* Gives the counters to the sets as the schedule now orders them. Sample first. */
bool ledger_rearrange(struct ledger *ledger, struct error *err);

/* Takes the counters, unless it has them. */
bool ledger_open(struct ledger *ledger, const char *library, struct error *err);
void ledger_close(struct ledger *ledger);
