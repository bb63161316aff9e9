/* Tells whether two scans found the same workload. */
#pragma once

#include "targets/targets.h"

/* The order of targets->admitted, for qsort. A cgroup made again at its path is the same workload.
 * A process with a reused pid is not. */
int workload_compare(const void *left, const void *right);

/* What an earlier scan, which may be NULL, admitted in this workload's place; or NULL. */
const struct workload *targets_incumbent(const struct targets *previous,
                                         const struct workload *workload);
