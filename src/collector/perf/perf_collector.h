/* Counts with one kernel group for each of the plan's groups on each CPU and workload. */
#pragma once

#include "../collector.h"

struct collector *perf_collector_new(const struct collector_options *options);
