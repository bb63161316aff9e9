#include "row.h"

#include "../../pool.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Between the kernel's rotation and its context switch, a group counts a sliver of a workload that
 * is unlike the rest. So a group is taken not to have run until it has had this share of its
 * expected coverage: the larger one while there is a recent pace from a longer turn. */
#define LEAST_SHARE (1 / 16.0)
#define GOOD_SHARE (1 / 3.0)
#define RECENT (SECOND / 2)

enum { WORD_RUNNING, WORD_WAITING, WORD_COUNTS };

struct view_member {
    size_t word;
    struct baseline baseline;
    double pace; /* counts for each nanosecond, when the group last ran */
};

/* One of the plan's views on one class of CPUs. */
struct view {
    struct attachment at;
    const struct cpu_class *class;
    const struct group_words *words; /* NULL for a pool */
    struct pool *pool;               /* its own; or the one that it counts for; or NULL */
    struct links *links;
    struct timeline timeline;
    uint64_t paced_over; /* the running time that its members' pace is from */
    uint64_t unfilled;   /* the part of the gap that has no counts yet */
    struct view_member *members;
};

struct row {
    struct arena arena;
    const struct table *table;
    const struct plan *plan;
    uint32_t number;
    bool linked, has_rivals;  /* several sections match the workload */
    ARRAY(struct view) views; /* class by class, and there with the pools last */
};

static void add_view(struct row *row, const struct cpu_class *class, const struct plan_group *group,
                     const char *name)
{
    int cpu = cpuset_next(&class->cpus, 0);
    struct view view = {{group, NULL, cpu, cpu, .target = target_unlabelled(group->scope)},
                        class,
                        .words = table_find(class, group->view_of)};
    view.at.target.name = name;
    if (group->is_pool) {
        view.pool = pool_new(group);
        ARRAY_FOR_EACH (other, &row->views)
            if (other->class == class && other->at.group->pool == group)
                other->pool = view.pool;
    } else {
        const event_list *read = &group->view_of->read_by_bpf;
        view.members = arena_alloc(&row->arena, group->members.count * sizeof *view.members);
        for (size_t i = 0; i < group->members.count; i++)
            ARRAY_FOR_EACH (event, read)
                if (event_same_encoding(event, &group->members.items[i]))
                    view.members[i].word = WORD_COUNTS + (size_t)(event - read->items);
    }
    ARRAY_APPEND(&row->arena, &row->views, view);
}

struct row *row_new(const struct table *table, uint32_t number, const struct plan *plan,
                    const workload_list *workloads)
{
    struct row *row = xcalloc(1, sizeof *row);
    *row = (struct row){.table = table, plan, number, .has_rivals = workloads->count > 1};
    const char *name = arena_strdup(&row->arena, workloads->items->name);
    ARRAY_FOR_EACH (class, &table->classes)
        ARRAY_FOR_EACH (workload, workloads)
            for (int pools = 0; pools <= 1; pools++)
                ARRAY_FOR_EACH (group, &plan->groups)
                    if ((*group)->section == workload->section && (*group)->is_pool == pools &&
                        cpuset_overlaps(&(*group)->cpus, &class->cpus))
                        add_view(row, class, *group, name);
    return row;
}

void row_free(struct row *row)
{
    ARRAY_FOR_EACH (view, &row->views)
        if (view->at.group->is_pool)
            free(view->pool);
    arena_free(&row->arena);
    free(row);
}

void row_link(struct row *row, struct store *store, uint64_t now)
{
    struct series_owners owners = {0};
    for (int pools = 1; pools >= 0 && !row->linked; pools--)
        ARRAY_FOR_EACH (view, &row->views)
            if (view->at.group->is_pool == pools)
                view->links = links_new(store, row->plan, &view->at, now, NULL,
                                        row->has_rivals ? &owners : NULL);
    arena_free(&owners.arena);
    row->linked = true;
}

void row_unlink(struct row *row, struct store *store)
{
    if (row->linked)
        ARRAY_FOR_EACH (view, &row->views)
            links_free(view->links, store);
    row->linked = false;
}

bool row_is_linked(const struct row *row)
{
    return row->linked;
}

bool row_has_news(const struct row *row)
{
    uint64_t sums[MOST_CLASS_WORDS];
    ARRAY_FOR_EACH (view, &row->views) {
        if (!view->words || !view->words->fits)
            continue;
        table_sum(row->table, row->number, view->class, sums);
        const uint64_t *words = sums + view->words->first;
        if (words[WORD_RUNNING] + words[WORD_WAITING] != view->timeline.enabled)
            return true;
    }
    return false;
}

/* Whether the group ran for long enough to stand for the time that is `due`. */
static bool suffices(const struct view *view, uint64_t running, uint64_t due, double share)
{
    return running && (double)running >= (double)due * view->at.group->coverage * share;
}

/* Turns that are too short are held back until they add up to enough. So an interval's running time
 * may be longer than the interval: it gives the pace, and adds no time. */
static struct interval advance_timeline(struct view *view, const uint64_t *words)
{
    struct timeline *timeline = &view->timeline;
    uint64_t enabled = words[WORD_RUNNING] + words[WORD_WAITING];
    uint64_t elapsed = enabled - timeline->enabled;
    uint64_t running = words[WORD_RUNNING] - timeline->running;
    bool has_better_pace = view->paced_over > running && timeline->gap < RECENT;
    bool ran = elapsed && suffices(view, running, elapsed + MIN(timeline->gap, LONGEST_GAP),
                                   has_better_pace ? GOOD_SHARE : LEAST_SHARE);
    struct interval interval =
        timeline_advance(timeline, enabled, ran ? words[WORD_RUNNING] : timeline->running);
    if (interval.running) {
        /* The timeline would make up for the whole gap before, but part of it may be filled. */
        uint64_t gap = interval.credited - interval.enabled;
        interval.credited = elapsed + MIN(gap, view->unfilled);
        interval.enabled = elapsed;
        view->paced_over = interval.running;
        view->unfilled = 0;
    }
    return interval;
}

/* A workload can wait for a group from one nudge to another, and may end meanwhile. So a gap is
 * filled at once, at the pace before it. It waits to be made up for only if that pace is from too
 * short a turn, such as a program's first moments. */
static void read_view(struct view *view, const uint64_t *words, struct group_counts *counts)
{
    const struct interval interval = advance_timeline(view, words);
    bool starved = interval.enabled && timeline_is_starved(&view->timeline);
    bool fills = !interval.running && !starved && view->words->problem.state != PART_FAILED &&
                 suffices(view, view->paced_over, view->timeline.gap, LEAST_SHARE);
    if (!interval.running && !fills)
        view->unfilled += interval.enabled;
    for (size_t i = 0; i < view->at.group->members.count; i++) {
        struct view_member *member = &view->members[i];
        struct increment *increment = &counts->increments[i];
        baseline_advance(&member->baseline, words[member->word], &interval, increment);
        if (interval.running)
            member->pace = (double)increment->raw / (double)interval.running;
        else if (fills)
            increment->scaled = (uint64_t)round(member->pace * (double)interval.enabled);
        /* Held-back turns are cut to the interval, so that its coverage is at most 1. */
        if (interval.running > interval.enabled)
            increment->raw = (uint64_t)((wide)increment->raw * interval.enabled / interval.running);
    }

    enum part_state state = starved             ? PART_FAILED
                            : interval.running  ? PART_COUNTED
                            : !interval.enabled ? PART_IDLE
                            : fills             ? PART_COUNTED
                                                : PART_WAITING;
    counts->report = (struct part_report){.state = state};
    if (state == PART_FAILED || state == PART_WAITING)
        counts->report =
            (struct part_report){state, CAUSE_NOT_SCHEDULED, .why = view->at.group->why_starved};
    if (view->words->problem.state == PART_FAILED)
        counts->report = view->words->problem;
    counts->report.enabled = interval.enabled;
    counts->report.running = MIN(interval.running, interval.enabled);
    counts->report.made_up = interval_made_up(&interval);
    counts->has_times = counts->report.state != PART_FAILED || interval.enabled ||
                        counts->report.cause == CAUSE_NOT_SCHEDULED;
}

void row_report(struct row *row)
{
    static const uint64_t zeros[MOST_CLASS_WORDS];
    uint64_t sums[MOST_CLASS_WORDS];
    struct increment increments[MOST_COUNTERS_READ];
    struct group_counts counts = {.increments = increments};
    const struct cpu_class *summed = NULL;
    ARRAY_FOR_EACH (view, &row->views) {
        if (view->class != summed)
            table_sum(row->table, row->number, summed = view->class, sums);
        if (view->words) {
            read_view(view, view->words->fits ? sums + view->words->first : zeros, &counts);
            if (view->pool)
                pool_add(view->pool, view->at.group, &counts);
        } else {
            pool_read(view->pool, &counts);
        }
        links_report(view->links, &counts);
    }
}
