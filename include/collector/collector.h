/* Keeps open the groups that are wanted, reads them, and turns readings into totals.
 * One thread updates; any thread may acquire. */
#pragma once

#include "base/clock.h"
#include "collector/snapshot.h"
#include "platform/backend.h"

struct collector;

struct collector *collector_new(struct backend *backend, const struct clock *clock,
                                struct budget budget);
void collector_free(struct collector *collector);

/* Looks for targets, reads, and opens and closes what changed: the one path for start-up, reload,
 * hotplug and churn. Borrows the plan and the machine until the next call returns. Whatever is
 * new since the last call goes to `notes`. */
void collector_update(struct collector *collector, const struct plan *plan,
                      const struct machine *machine, struct notes *notes);

/* Reads the counters, unless the last reading is under min_interval old. The snapshot holds still
 * until it is released. */
const struct snapshot *collector_acquire(struct collector *collector);
void collector_release(struct collector *collector);

/* From the next reading on, metrics leave out all that was read so far. */
void collector_restart_windows(struct collector *collector);
