/* macOS has one configuration for all CPUs and does not multiplex. So groups that hold the same
 * events on different CPUs form one set, and the sets take turns on the counters. */
#pragma once

#include "base/cpuset.h"
#include "platform/placement.h"

/* What one event needs of the counters. */
struct counter_request {
    uint64_t word;     /* its configuration word */
    uint32_t counters; /* a mask of those that can count it */
    bool fixed;        /* one of them is fixed, and can serve any number of sets */
};

struct event_set {
    struct event_set *next;
    struct cpuset cpus; /* those that have a group in it */
    bool pinned;
    size_t count;
    struct counter_request requests[PLACEMENT_COUNTERS];

    bool scheduled;
    int counters[PLACEMENT_COUNTERS];   /* while scheduled: where each member is */
    size_t entries[PLACEMENT_COUNTERS]; /* scratch for schedule_arrange */
    bool undisturbed;                   /* schedule_arrange left it on the same counters */
};

/* The sets, in the order in which they get counters. A zeroed schedule is empty. */
struct schedule {
    struct event_set *first;
};

/* Adds the CPU to a set like `wanted`. A new one goes ahead of all that are not pinned. */
struct event_set *schedule_join(struct schedule *schedule, const struct event_set *wanted, int cpu);

/* Returns whether the set lost its last CPU, and is gone. */
bool schedule_leave(struct schedule *schedule, struct event_set *set, int cpu);

/* Schedules, in order, each set that still fits, and gives the word for each counter. */
void schedule_arrange(struct schedule *schedule, uint64_t words[PLACEMENT_COUNTERS]);

/* Whether a set that is not pinned is waiting for its turn. */
bool schedule_needs_rotation(const struct schedule *schedule);

/* Sends the first set that is not pinned to the back. */
void schedule_rotate(struct schedule *schedule);
