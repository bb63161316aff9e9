#include "series.h"

#include <math.h>

static const char inputs_apart[] =
    "its events have yet to be counted over the same interval, or counted nothing to divide by";
static const char new_cpu[] = "a CPU has come online, and is counted from the next rescan";
static const char undefined[] = "its formula divides by zero, as its events counted nothing";

static void take_report(struct series *series, const struct part_report *report)
{
    if (!series->reports++ || report->state > series->state) {
        series->state = report->state;
        series->cause = report->cause;
        series->why = report->why;
    }
    if (series->health) {
        series->health->enabled += report->enabled;
        series->health->running += report->running;
    }
}

void series_add(struct series *series, wide amount, const struct part_report *report)
{
    if (!series->reports && series->id.family->type != FAMILY_COUNTER)
        series->sample.total = 0;
    total_add(&series->sample.total, amount);
    series->ever_counted |=
        report->state == PART_COUNTED || (report->running && report->state != PART_WAITING);
    series->ever_waited |= report->state == PART_WAITING;
    take_report(series, report);
}

void series_add_input(struct series *series, size_t input, double amount,
                      const struct part_report *report)
{
    formula_state_add(series->formula, input, amount, report);
    take_report(series, report);
}

void series_prefetch(const struct series *series)
{
    for (size_t offset = 0; offset < sizeof *series; offset += 64)
        __builtin_prefetch((const char *)series + offset);
}

/* A workload that has ended keeps showing its last totals. A CPU that has left does not, as it may
 * be back already, and working uncounted. */
static bool has_ended(const struct series *series)
{
    return series->state == PART_GONE && series->id.target && series->id.target->name;
}

static void end_interval(struct series *series, uint64_t now)
{
    if (series->reports < series->parts)
        take_report(series,
                    &(struct part_report){PART_FAILED, CAUSE_SYSTEM, .why = "a part was not read"});
    if (series->lacks_cpu)
        take_report(series, &(struct part_report){PART_FAILED, CAUSE_OFFLINE, .why = new_cpu});
    series->reports = 0;
    series->lacks_cpu = false;
    if (series->formula)
        formula_state_end_interval(series->formula, now, series->state == PART_FAILED);
}

/* Whether the number is whole. Every series' presence and every health follow from this. */
static bool is_whole(struct series *series)
{
    if (series->node) /* its set has decided, for all of its nodes together */
        return series->sample.present;
    if (series->formula) {
        const struct pending *pending = formula_state_pending(series->formula);
        if (!series->cause && !pending->broken && !pending->waiting && pending->time) {
            series->cause = CAUSE_UNDEFINED; /* nothing else can withhold it now */
            series->why = undefined;
        }
        series->sample.total = 1;
        series->sample.scale = formula_state_slide(series->formula);
        return isfinite(series->sample.scale);
    }
    if (series->state == PART_FAILED || series->state == PART_GONE)
        return has_ended(series) && series->sample.present;
    /* A sum that was never counted is a true zero only if its target has never run. */
    return series->ever_counted || (series->state == PART_IDLE && !series->ever_waited);
}

/* An undefined formula and a wait for counters often pass, so neither may hide a worse cause. */
static int gravity(enum cause cause)
{
    return !cause ? 0 : cause == CAUSE_UNDEFINED ? 1 : cause == CAUSE_NOT_SCHEDULED ? 2 : 3;
}

/* Nothing is being missed of a workload that has ended, or of an idle target's event or metric. */
static void bring_down(struct health *health, const struct series *series)
{
    if (health->lasting || has_ended(series) || (series->state == PART_IDLE && !series->node))
        return;
    /* A series that is only withheld along with its set has no cause of its own, and its words give
     * way to those of one that has. */
    enum cause cause = series->cause ? series->cause : CAUSE_NOT_SCHEDULED;
    int worse = gravity(cause) - gravity(health->problem);
    if (worse < 0 || (worse == 0 && health->why != inputs_apart))
        return;
    health->problem = cause;
    health->why = series->cause ? series->why : inputs_apart;
}

static bool takes_reports(const struct series *series)
{
    return series->parts && !series->constant;
}

void series_settle(const series_list *list, const topdown_nodes *nodes, uint64_t now)
{
    ARRAY_FOR_EACH (series, list)
        if (takes_reports(*series))
            end_interval(*series, now);
    topdown_advance(nodes);
    ARRAY_FOR_EACH (item, list) {
        struct series *series = *item;
        if (!takes_reports(series))
            continue;
        series->sample.present = is_whole(series);
        if (!series->sample.present && series->health)
            bring_down(series->health, series);
    }
}
