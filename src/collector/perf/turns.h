/* Scaling takes the time in which a CPU's group ran to be like the rest. That fails where something
 * has the counters only while the CPU is busy:
 *
 * - A counted cgroup's groups take turns from the CPU's while it runs. What they counted in those
 *   turns corrects the CPU's counts.
 * - A task's pinned events can leave a group only the moments in which the CPU is idle. Nothing is
 *   known of the rest, so the group is withheld.
 *
 * A reading makes the last seven calls in their order. */
#pragma once

#include "../group_counts.h"
#include "targets/targets.h"

/* A flexible group on one CPU. */
struct rotating_group {
    struct group_counts *counts; /* during a reading; they wait until the cgroups have been read */
    const char *why_withheld;    /* while it sees only idle time; or NULL */
    /* Nanoseconds since the group was last judged. */
    struct group_window {
        double enabled;
        double left;      /* by the cgroups' groups */
        double seen;      /* that the group's turns stand for */
        double idle;      /* the CPU's */
        double unclaimed; /* in which no group of ours had a turn */
    } window;
};

/* NULL for any other kind of group. Free it with free(). */
struct rotating_group *rotating_group_new(const struct plan_group *planned);

struct turns;

struct turns *turns_new(void);
void turns_free(struct turns *turns);

/* Borrows both until the next call. A group is judged by its turns under this plan alone. */
void turns_set_plan(struct turns *turns, const struct plan *plan, const struct machine *machine,
                    uint64_t now);

void turns_begin(struct turns *turns);

/* Gives the group a copy of the counts, which lasts until turns_end. */
void turns_keep_counts(struct turns *turns, const struct attachment *at,
                       struct rotating_group *group, const struct group_counts *counts);

/* It ignores a group that is no cgroup's, or takes no counters. */
void turns_add_cgroup(struct turns *turns, const struct attachment *at,
                      const struct group_counts *counts);

/* One of the plan's groups must come with all its CPUs in a row. The attachment and the group are
 * borrowed until turns_end. */
void turns_add_cpu(struct turns *turns, const struct attachment *at, struct rotating_group *group);

/* Fails the reports of the groups that see only idle time. */
void turns_judge(struct turns *turns, uint64_t now);

/* For a rotating group, or for a pool of them. */
void turns_correct(const struct turns *turns, const struct attachment *at,
                   struct group_counts *counts);

void turns_end(struct turns *turns);
