/* Plays through the kernel's placement of one PMU's groups, to tell how much each will run.
 *
 * The kernel places the CPU's pinned groups, the task's pinned groups, the CPU's flexible groups
 * and the task's flexible groups, in that order. A running cgroup's groups are among the CPU's.
 * Each flexible list stops at its first group that does not fit, and then starts with its next
 * group at the next tick. So a process gets only what the CPU's list leaves at that tick. */
#pragma once

#include "fit.h"
#include "requests.h"

struct packed_group {
    struct plan_group group;       /* without its id, name, timer and exports */
    request_list requests;         /* those that it counts */
    const struct plan_group *open; /* the previous plan's group that it continues; or NULL */
};

/* The groups of one PMU, in the order in which they are opened. */
typedef ARRAY(struct packed_group *) packed_list;

/* The events that are on a CPU's PMU at one tick, before any flexible group of a process. */
struct tick {
    int cpu;
    event_list placed;
};

typedef ARRAY(struct tick) tick_list;

/* How the flexible groups of a process fare, on any of the CPUs and in any of the cgroups. */
struct process_outlook {
    size_t starved; /* the requests whose group can never run */
    bool waits;     /* at some tick, some group does not fit even when it comes first */
    bool in_step;   /* what a group gets depends on where its list happens to start */
};

/* Whether both sections count the same workloads, as all do under `stat -- COMMAND`. */
bool sections_coincide(const struct plan_section *left, const struct plan_section *right);

/* The CPU on which to try a group beside `groups`; -1 for a process that meets no CPU's group. */
int rotation_trial_cpu(const packed_list *groups, const struct plan_group *group);

/* The pinned events that a new group has to leave room for. */
event_list rotation_pinned(struct arena *arena, const packed_list *groups,
                           const struct plan_group *group);

/* The ticks that a process may meet. */
tick_list rotation_ticks(struct arena *arena, struct fit *fit, const packed_list *groups,
                         const struct plan_section *process);
struct process_outlook rotation_outlook(struct fit *fit, const packed_list *groups,
                                        const struct plan_section *process);

/* Fills each group's coverage and why_starved, for the time that a counted workload is running. */
void rotation_estimate(struct fit *fit, const packed_list *groups);
