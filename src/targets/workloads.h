/* Each operating system's way to find what a section matches. Warnings go to targets->notes. */
#pragma once

#include "targets/targets.h"

/* Ordered by name. Sets targets->cgroup_root, or checks it where it is set. */
workload_list cgroups_find(struct targets *targets, const char *root,
                           const struct plan_section *section);

/* Ordered by pid. `previous` may be NULL. */
workload_list processes_find(struct targets *targets, const char *root,
                             const struct plan_section *section, const struct targets *previous);
