/* Scaling for multiplexing. Each interval is scaled by its own times and then added, because
 * scaling the lifetime totals can go backwards. */
#pragma once

#include "base/clock.h"
#include "series/frame.h"

/* The last times read from one kernel group. */
struct timeline {
    uint64_t enabled, running;
    uint64_t gap;  /* enabled since it last ran */
    double sliver; /* to run for less than this share of an interval is not to run */
};

/* A group that fits only while a rival is off the CPU runs in the moments between, which say
 * nothing of the rest of the time. It shows by getting far less than its expected coverage. */
static inline double sliver_for(double expected_coverage)
{
    return expected_coverage / 50;
}

struct interval {
    uint64_t enabled, running;
    uint64_t credited; /* the time that its counts stand for; 0 if it did not run */
    bool restarted;    /* a time stepped backwards, so the reading is only a new baseline */
};

/* The last value read from one member. */
struct baseline {
    uint64_t raw;
    uint32_t fraction; /* of a count, left over from scaling */
};

struct increment {
    uint64_t raw;
    wide scaled;
};

struct interval timeline_advance(struct timeline *timeline, uint64_t enabled, uint64_t running);

/* The share of the interval's scaled counts that stands for earlier intervals. */
static inline double interval_made_up(const struct interval *interval)
{
    return interval->credited ? 1 - (double)interval->enabled / (double)interval->credited : 0;
}

static inline bool timeline_is_starved(const struct timeline *timeline)
{
    return timeline->gap >= LONGEST_GAP;
}

/* Scales the count up to the credited time. What rounding leaves is kept for the next interval. */
wide baseline_scale(struct baseline *baseline, uint64_t count, const struct interval *interval);

/* It runs for each member in each reading, so it is inline and fills `increment` in place. */
static inline void baseline_advance(struct baseline *baseline, uint64_t raw,
                                    const struct interval *interval, struct increment *increment)
{
    *increment = (struct increment){0};
    if (interval->restarted || raw < baseline->raw) {
        baseline->raw = raw;
        return;
    }
    if (interval->running == 0)
        return;

    increment->scaled = increment->raw = raw - baseline->raw;
    baseline->raw = raw;
    if (interval->credited != interval->running)
        increment->scaled = baseline_scale(baseline, increment->raw, interval);
}
