#include "series.h"

#include <math.h>

static const char unreported[] = "one of its parts was not read";
static const char inputs_apart[] =
    "its events have yet to be counted over the same interval, or counted nothing to divide by";

void series_expect(struct series *series, uint32_t parts)
{
    series->parts = parts;
    series->reports = 0;
}

static void take_report(struct series *series, const struct part_report *report)
{
    if (!series->reports++ || report->state > series->state) {
        series->state = report->state;
        series->cause = report->cause;
        series->why = report->why;
    }
    if (series->health) {
        series->health->as_health->current.enabled += (double)report->enabled;
        series->health->as_health->current.running += (double)report->running;
    }
}

void series_add(struct series *series, wide amount, const struct part_report *report)
{
    if (!series->reports && series->id.family->type != FAMILY_COUNTER)
        series->sample.total = 0;
    total_add(&series->sample.total, amount);
    series->ever_counted |= report->state == PART_COUNTED || report->running;
    series->ever_waited |= report->state == PART_WAITING;
    take_report(series, report);
}

void series_add_input(struct series *series, size_t input, double amount,
                      const struct part_report *report)
{
    formula_state_add(series->formula, input, amount, report->state);
    take_report(series, report);
}

void series_end_topdown_interval(struct series *series, uint64_t now)
{
    if (!series->node || !series->parts)
        return;
    series->node->formula = series->formula;
    series->node->pending =
        formula_state_end_interval(series->formula, now, series->reports == series->parts);
}

/* A workload that has ended keeps showing its last totals. A CPU that has left does not, as it may
 * be back already, and working uncounted. */
static bool has_ended(const struct series *series)
{
    return series->state == PART_GONE && series->id.target && series->id.target->name;
}

/* Whether the number is whole. Every series' presence and every health follow from this. */
static bool is_whole(struct series *series, uint64_t now)
{
    bool complete = series->reports == series->parts;
    if (series->as_health)
        return true;
    if (series->node) /* its set has decided, for all of its nodes together */
        return series->sample.present;
    if (series->formula) {
        formula_state_end_interval(series->formula, now, complete);
        series->sample.scale = formula_state_slide(series->formula);
        series->sample.total = 1;
        return isfinite(series->sample.scale);
    }
    if (!complete || series->state == PART_FAILED)
        return false;
    if (series->state == PART_GONE)
        return has_ended(series) && series->sample.present;
    /* A sum that was never counted is a true zero only if its target has never run. */
    return series->ever_counted || (series->state == PART_IDLE && !series->ever_waited);
}

/* The first cause that a part gave stands. A set's other series, withheld along with that part's,
 * have no cause of their own. */
static void bring_down(struct health *health, const struct series *series)
{
    if (health->problem && health->why != inputs_apart)
        return;
    bool complete = series->reports == series->parts;
    health->problem = !complete       ? CAUSE_SYSTEM
                      : series->cause ? series->cause
                                      : CAUSE_NOT_SCHEDULED;
    health->why = !complete ? unreported : series->cause ? series->why : inputs_apart;
}

void series_settle(struct series *series, uint64_t now)
{
    series->sample.present = is_whole(series, now);
    /* Nothing is being missed of a workload that has ended, or of a lone event's idle target. */
    if (!series->sample.present && series->health &&
        (series->reports != series->parts ||
         !(has_ended(series) || (series->state == PART_IDLE && !series->node))))
        bring_down(&series->health->as_health->current, series);
    if (series->as_health)
        series->sample.total = !series->as_health->current.problem;
    series->reports = 0;
}
