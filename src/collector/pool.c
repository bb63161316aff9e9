#include "pool.h"

#include <sys/param.h>

struct pooled_event {
    uint64_t raw; /* in this reading */
    struct baseline baseline;
};

struct pool {
    const struct plan_group *planned;
    struct timeline timeline;
    struct part_report sum; /* of the groups that are used in this reading */
    bool has_times;
    size_t groups;
    struct pooled_event events[];
};

struct pool *pool_new(const struct plan_group *planned)
{
    struct pool *pool =
        xcalloc(1, sizeof *pool + planned->members.count * sizeof(struct pooled_event));
    pool->planned = planned;
    pool->timeline.sliver = sliver_for(planned->coverage);
    return pool;
}

/* Only the groups in the best condition are used, and scaling makes up for the others. */
static int condition(enum part_state state)
{
    return state == PART_FAILED ? 0 : state == PART_GONE ? 1 : state == PART_LATE ? 2 : 3;
}

static void forget_groups(struct pool *pool)
{
    pool->groups = 0;
    pool->has_times = false;
    pool->sum = (struct part_report){0};
    for (size_t i = 0; i < pool->planned->members.count; i++)
        pool->events[i].raw = 0;
}

void pool_add(struct pool *pool, const struct plan_group *group, const struct group_counts *counts)
{
    const struct part_report *report = &counts->report;
    struct part_report *sum = &pool->sum;
    int better = condition(report->state) - condition(sum->state);
    if (pool->groups && better < 0)
        return;
    if (better > 0)
        forget_groups(pool);
    if (!pool->groups++ || report->state > sum->state) {
        sum->state = report->state;
        sum->cause = report->cause;
        sum->why = report->why;
    }
    pool->has_times |= counts->has_times;
    sum->enabled = MAX(sum->enabled, report->enabled);
    sum->running += report->running;
    const event_list *members = &pool->planned->members;
    for (size_t i = 0; i < members->count; i++)
        pool->events[i].raw += counts->increments[plan_group_find(group, &members->items[i])].raw;
}

void pool_read(struct pool *pool, struct group_counts *counts)
{
    struct part_report report = pool->sum;
    if (!pool->groups)
        report = (struct part_report){PART_FAILED, CAUSE_DESCRIPTORS,
                                      .why = "none of the groups that count it is open"};
    /* Groups that were on the PMU together have counted that time more than once. */
    uint64_t counted = report.running;
    report.running = MIN(counted, report.enabled);
    struct timeline *timeline = &pool->timeline;
    const struct interval interval = timeline_advance(timeline, timeline->enabled + report.enabled,
                                                      timeline->running + report.running);
    report.made_up = interval_made_up(&interval);
    for (size_t i = 0; i < pool->planned->members.count; i++) {
        struct pooled_event *event = &pool->events[i];
        uint64_t raw = counted ? (uint64_t)((wide)event->raw * report.running / counted) : 0;
        baseline_advance(&event->baseline, event->baseline.raw + raw, &interval,
                         &counts->increments[i]);
    }
    counts->report = report;
    counts->has_times = pool->has_times;
    counts->members_differ = false;
    forget_groups(pool);
}
