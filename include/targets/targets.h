/* Which CPUs, uncore units, cgroups and processes exist now, and which of them get counters. */
#pragma once

#include "base/map.h"
#include "plan/plan.h"

#include <limits.h>

enum { NO_LABEL = INT_MIN };

/* Whom a series describes: its scope's labels. */
struct place {
    enum scope scope;
    int cpu, package, core, numa_node, domain; /* or NO_LABEL */
    const char *name;                          /* of a cgroup, or of a process's group; or NULL */
};

/* A cgroup or a process that a section matches. */
struct workload {
    const struct plan_section *section;
    const char *name;     /* its label */
    const char *identity; /* changes when a cgroup is made anew or a pid is reused */
    const char *dir;      /* the cgroup's, or the one that lists the process's threads */
    int pid;
    size_t threads;        /* each needs descriptors of its own in a group opened now */
    size_t funded_threads; /* as when it was admitted: later threads inherit what is open */
};

typedef ARRAY(struct workload) workload_list;

/* One kernel group to have open. */
struct target {
    const struct plan_group *group;
    const char *key; /* the same for as long as the kernel group may stay open */
    struct place place;
    int cpu;                         /* -1 for a process */
    const struct workload *workload; /* or NULL */
    bool over_budget;                /* not to be opened, and its series must say so */
};

typedef ARRAY(struct target) target_list;

enum skip_reason { SKIP_ISOLATED, SKIP_MAX_TARGETS, SKIP_DESCRIPTORS, SKIP_REASON_COUNT };

struct targets {
    struct arena arena;
    workload_list workloads; /* those that are counted */
    struct map admitted;     /* by section and name, so that the next scan keeps them */
    struct cpuset unfunded;  /* CPUs left without descriptors */
    size_t skipped[SCOPE_COUNT][SKIP_REASON_COUNT];
    size_t descriptors_wanted, descriptors_granted;
    const char *cgroup_root;
    struct notes notes;
};

/* The descriptor limit, and how much of it HTTP and the rest of the program keep. */
struct budget {
    size_t limit, reserved;
};

enum { DESCRIPTOR_RESERVE = 192 }; /* or a quarter of a smaller limit */

struct budget budget_for_limit(size_t limit);

/* Targets that `previous`, which may be NULL, admitted keep their place. Borrows the plan. */
struct targets *targets_scan(const struct plan *plan, const struct machine *machine,
                             struct budget budget, const struct targets *previous);
void targets_free(struct targets *targets);

/* Whether two scans under one plan and machine would open the same groups. */
bool targets_equal(const struct targets *left, const struct targets *right);

/* In the order of the plan's groups, and with a workload's CPUs side by side. */
target_list targets_expand(struct arena *arena, const struct targets *targets,
                           const struct plan *plan, const struct machine *machine);

/* `number` is the CPU, an uncore unit's domain, or -1 for a process. */
const char *target_key(struct arena *arena, const struct plan_group *group, int number,
                       const struct workload *workload);

/* How many descriptors each member takes, if the group is opened now. */
size_t target_copies(const struct target *target);

struct place place_unlabelled(enum scope scope);
const char *skip_reason_name(enum skip_reason reason);
