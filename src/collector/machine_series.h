/* What needs no counter: the CPUs, the machine, the version and the targets that are left out. */
#pragma once

#include "collector.h"

/* Sets those series and figures for a request. `last` is the one before, or all NULL. */
void machine_series_set(struct store *store, struct frame_stats *stats,
                        const struct collector_request *request,
                        const struct collector_request *last);
