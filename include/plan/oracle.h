/* Whom the planner asks whether a group fits. sysfs does not tell a PMU's capacity, and the NMI
 * watchdog takes a counter silently. */
#pragma once

#include "events/event.h"

enum verdict {
    VERDICT_RUNS,
    VERDICT_STARVES, /* it opens, but gets no counters now */
    VERDICT_REFUSED, /* fills *err */
};

struct oracle {
    /* With cpu -1, the question is about a process. */
    enum verdict (*ask)(struct oracle *oracle, const struct event *const *events, size_t count,
                        int cpu, struct error *err);
};

/* The `slots` event that must lead an Intel top-down metric event. */
struct event oracle_slots_leader(const struct event *event);
