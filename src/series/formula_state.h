/* What one formula has gathered of its inputs, for one target.
 *
 * Inputs in different groups take turns on the PMU, so a short interval may have counts of only
 * some. The counts are *pending* until every input has had a turn, and are then used together. */
#pragma once

#include "plan/plan.h"
#include "series/part.h"

struct formula_state;

/* Returns `state` with its history if that still applies. Otherwise frees it, and returns a new
 * one that starts at `now`. NULL is allowed. */
struct formula_state *formula_state_bind(struct formula_state *state,
                                         const struct plan_formula *formula, uint64_t now);
bool formula_state_accepts(const struct formula_state *state, const struct plan_formula *formula);
void formula_state_free(struct formula_state *state);

void formula_state_add(struct formula_state *state, size_t input, double amount,
                       const struct part_report *report);

/* The pending counts, after a reading. */
struct pending {
    uint64_t time; /* that they span */
    bool broken;   /* an input is missing from them, for good */
    bool waiting;  /* an input has yet to have its turn */
    bool idle;     /* the target did not run in the last interval */
};

/* Call once for each reading. `failed` says that a part is missing, whatever the inputs say. */
void formula_state_end_interval(struct formula_state *state, uint64_t now, bool failed);
const struct pending *formula_state_pending(const struct formula_state *state);

/* For slots: the formula over the pending counts, or 0 if all are 0. NaN while undefined. */
double formula_state_evaluate(struct formula_state *state);
void formula_state_clear(struct formula_state *state);

/* For a metric: moves the pending counts into its window, if they are ready, and returns the
 * formula over that window. NaN while there is no value to show. */
double formula_state_slide(struct formula_state *state);
void formula_state_restart_window(struct formula_state *state);
