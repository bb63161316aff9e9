/* Whom the planner asks whether a group fits. sysfs does not tell a PMU's capacity, and the NMI
 * watchdog takes a counter silently. */
#pragma once

#include "events/event.h"

enum group_fit {
    GROUP_RUNS,
    GROUP_STARVES, /* it opens, but gets no counters now */
    GROUP_REFUSED, /* fills *err */
    GROUP_UNKNOWN, /* never from a tester: it starves beside pinned groups that are to close */
};

struct group_tester {
    /* With cpu -1, the question is about a process. */
    enum group_fit (*test)(struct group_tester *tester, const struct event *const *events,
                           size_t count, int cpu, struct error *err);
};

/* The `slots` event that must lead an Intel top-down metric event. */
struct event slots_leader_for(const struct event *event);
