/* macOS counts whole CPUs only. The plan says so, and leaves no group for these to serve. */
#include "../workloads.h"

workload_list cgroups_find(struct targets *targets, const char *root,
                           const struct plan_section *section)
{
    (void)targets, (void)root, (void)section;
    return (workload_list){0};
}

workload_list processes_find(struct targets *targets, const char *root,
                             const struct plan_section *section, const struct targets *previous)
{
    (void)targets, (void)root, (void)section, (void)previous;
    return (workload_list){0};
}

bool cgroup_may_run_on(const struct targets *targets, const struct workload *cgroup,
                       const struct cpuset *cpus)
{
    (void)targets, (void)cgroup, (void)cpus;
    return false;
}
