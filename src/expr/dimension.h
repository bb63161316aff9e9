/* How a step's value depends on what is summed and for how long, as powers of its inputs. A ratio
 * of two counts has no power at all; `cycles / duration_time` has counts 1 and seconds -1.
 *
 * A *clock* is an event that vendors' formulas use to tell the time: the TSC, or the ticks of a
 * socket's first uncore unit. */
#pragma once

#include "steps.h"

struct dimension {
    float counts, seconds; /* not integers, which a formula that keeps squaring would overflow */
    float clocks;          /* the part of `counts` that is from clocks */
    size_t clock;          /* the input that is that clock */
    bool summed_clock;     /* a clock's count went into a sum, a choice or a comparison */
};

/* Of the last step in `draft`, given those of all steps before it. */
struct dimension dimension_of_last(const struct expr *draft, const struct dimension *earlier);

/* Whether a clock and the time divide one another, which makes a frequency or a period. */
bool dimension_has_clock_rate(const struct dimension *dimension);

/* Sets the flags of `expr` that follow from the dimension of its result. */
void dimension_describe(struct dimension result, struct expr *expr);
