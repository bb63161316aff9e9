/* Which series each member of a group is a part of. */
#pragma once

#include "open_group.h"
#include "series/store.h"

/* For one plan: each event's health, and the formulas that use each group. */
struct plan_links;

/* Declares the health of the plan's events to the store, and takes back that of `previous`. Frees
 * `previous`, which may be NULL. Borrows the plan. */
struct plan_links *plan_links_new(struct store *store, const struct plan *plan,
                                  struct plan_links *previous);
void plan_links_free(struct plan_links *plan_links);

/* For one open group. */
struct links;

/* Declares the group's parts, which count from `now`. A workload's groups on many CPUs have the
 * same links, so this shares those of `neighbour` if it can. That may be NULL. */
struct links *links_new(struct store *store, const struct plan_links *plan_links,
                        const struct attachment *attachment, uint64_t now, struct links *neighbour);

/* Takes the parts back, unless `store` is NULL. */
void links_free(struct links *links, struct store *store);

void links_report(const struct links *links, const struct group_counts *counts);
