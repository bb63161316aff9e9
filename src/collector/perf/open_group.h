/* One kernel group on one CPU or process, and the baselines that turn its readings into increments.
 */
#pragma once

#include "../scaling.h"
#include "platform/backend.h"
#include "series/part.h"

struct open_group;

/* What one read gave. The arrays are the caller's, with room for each member. */
struct group_counts {
    struct part_report report;
    bool has_times; /* it is open, and its times go on even if it gets no counters */
    bool read_failed;
    uint64_t *values; /* as the kernel has them */
    struct increment *increments;
};

/* Never NULL: a group that could not be opened holds the failure, and reports it at each read. */
struct open_group *open_group_new(struct backend *backend, const struct attachment *attachment,
                                  bool affordable);
void open_group_free(struct open_group *group);

/* NULL if it is open. */
const struct error *open_group_failure(const struct open_group *group);
size_t open_group_descriptors(const struct open_group *group);

/* Reads a new group only to know where its first interval starts. */
void open_group_start(struct open_group *group, uint64_t now, uint64_t *values);
void open_group_read(struct open_group *group, uint64_t now, struct group_counts *counts);

/* From now on the group counts as enabled while `timer` runs; see plan_group. NULL is allowed. */
void open_group_set_timer(struct open_group *group, const struct open_group *timer);

/* Why it gets no counters, or NULL if it does. */
const char *open_group_starvation(const struct open_group *group);

/* Whether its CPU went offline, which stops a group for good. May read it once more. */
bool open_group_is_frozen(struct open_group *group, uint64_t *values);
bool open_group_is_unreadable(const struct open_group *group);

/* Moves it to a later plan's version of its group, dropping the members which that lacks. */
void open_group_shed(struct open_group *group, const struct plan_group *to);

/* Opens those members once more, or gives NULL. Only the last close of a tracepoint is slow, and
 * holding this across open_group_shed keeps it from happening under the lock. */
struct counter_group *open_group_hold_shed(const struct open_group *group,
                                           const struct attachment *to);
