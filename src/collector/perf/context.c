#include "context.h"

#include "../pool.h"

#include <stdlib.h>

static const struct error over_limit = {
    CAUSE_DESCRIPTORS, "over the descriptor limit; raise LimitNOFILE= or \"ulimit -Hn\""};

const struct error *context_obstacle(const struct collector_request *request,
                                     const struct attachment *at)
{
    static const struct error paused = {CAUSE_PAUSED, WHY_PAUSED};
    return is_paused(request, at->group) ? &paused : at->over_budget ? &over_limit : NULL;
}

/* What makes two groups of a context the same kernel group. */
static int compare_groups(const void *left, const void *right)
{
    const struct attachment *a = &(*(struct context_group *const *)left)->at;
    const struct attachment *b = &(*(struct context_group *const *)right)->at;
    return a->group->id != b->group->id ? (a->group->id < b->group->id ? -1 : 1) : a->key - b->key;
}

void context_open(struct context *context, const struct context *old,
                  const struct collector_options *options, const struct collector_request *request,
                  struct opening *opening)
{
    struct arena scratch = {0};
    ARRAY(struct context_group *) usable = {0};
    for (size_t i = 0; old && i < old->groups.count; i++)
        if (!old->groups.items[i].broken)
            ARRAY_APPEND(&scratch, &usable, &old->groups.items[i]);
    ARRAY_SORT(&usable, compare_groups);

    const attachment_list wanted = targets_attach(&scratch, request->targets, request->plan,
                                                  request->machine, &context->workloads);
    context->groups.items = xcalloc(wanted.count, sizeof(struct context_group));
    const struct plan_group *held = NULL; /* on one CPU, which is enough */
    ARRAY_FOR_EACH (at, &wanted) {
        if (at->group->is_pool) {
            ARRAY_APPEND(NULL, &context->pools,
                         (struct context_pool){*at, .pool = pool_new(at->group)});
            continue;
        }
        struct context_group *group = &context->groups.items[context->groups.count++];
        group->at = *at;
        struct context_group **found =
            usable.count ? bsearch(&group, usable.items, usable.count, sizeof group, compare_groups)
                         : NULL;
        const struct error *obstacle = context_obstacle(request, at);
        if (found && !obstacle) {
            group->carried = (*found)->carried = true;
            group->open = (*found)->open;
            group->rotating = (*found)->rotating;
            struct counter_group *shed =
                held == at->group ? NULL : open_group_hold_shed(group->open, at);
            if (shed) {
                ARRAY_APPEND(NULL, &opening->shed, shed);
                held = at->group;
            }
            continue;
        }
        bool room = opening->held + at->group->members.count * attachment_copies(at) <=
                    options->budget.limit - options->budget.reserved;
        opening->postponed |= !room && !obstacle;
        group->open =
            open_group_new(options->backend, at, room || obstacle ? obstacle : &over_limit);
        group->rotating = rotating_group_new(at->group);
        opening->held += open_group_descriptors(group->open);
    }
    arena_free(&scratch);
}

/* A read wakes the group's CPU and waits for it. With a CPU's groups in a row, it is still awake
 * for the next. They keep their order, because a timer must be read before those that it times. */
static int compare_cpus(const void *left, const void *right)
{
    const struct context_group *a = *(struct context_group *const *)left;
    const struct context_group *b = *(struct context_group *const *)right;
    return a->at.cpu != b->at.cpu ? a->at.cpu - b->at.cpu : (a > b) - (a < b);
}

void context_arrange(struct context *context)
{
    context->by_cpu.items = xcalloc(context->groups.count, sizeof(struct context_group *));
    ARRAY_FOR_EACH (group, &context->groups) {
        context->by_cpu.items[context->by_cpu.count++] = group;
        for (size_t i = 0; group->at.group->pool && !group->pool && i < context->pools.count; i++)
            if (context->pools.items[i].at.group == group->at.group->pool &&
                context->pools.items[i].at.key == group->at.key)
                group->pool = context->pools.items[i].pool;
        open_group_shed(group->open, group->at.group);
        const struct open_group *timer = NULL;
        for (size_t i = 0; group->at.group->timer && i < context->groups.count; i++)
            if (context->groups.items[i].at.group == group->at.group->timer)
                timer = context->groups.items[i].open;
        open_group_set_timer(group->open, timer);
        group->carried = false;
        context->descriptors += open_group_descriptors(group->open);
    }
    ARRAY_SORT(&context->by_cpu, compare_cpus);
}

void context_link(struct context *context, struct store *store, const struct plan *plan,
                  uint64_t now)
{
    struct links *last = NULL;
    struct series_owners own = {0}, *owners = context->workloads.count > 1 ? &own : NULL;
    ARRAY_FOR_EACH (pool, &context->pools)
        last = pool->links = links_new(store, plan, &pool->at, now, last, owners);
    ARRAY_FOR_EACH (group, &context->groups)
        last = group->links = links_new(store, plan, &group->at, now, last, owners);
    arena_free(&own.arena);
}

void context_unlink(const struct context *context, struct store *store)
{
    ARRAY_FOR_EACH (group, &context->groups)
        links_free(group->links, store);
    ARRAY_FOR_EACH (pool, &context->pools)
        links_free(pool->links, store);
}

static void report_group(const struct context_group *group, const struct group_counts *counts,
                         struct frame_stats *stats)
{
    links_report(group->links, counts);
    if (counts->report.state == PART_FAILED &&
        (counts->report.why == group->at.group->why_starved ||
         (group->rotating && group->rotating->why_withheld)))
        note_starved_group(stats, &group->at);
    if (group->pool)
        pool_add(group->pool, group->at.group, counts);
}

static void report_pools(const struct context *context, const struct context_reader *reader)
{
    ARRAY_FOR_EACH (pool, &context->pools) {
        pool_read(pool->pool, reader->counts);
        turns_correct(reader->turns, &pool->at, reader->counts);
        links_report(pool->links, reader->counts);
    }
}

void context_read(const struct context *context, struct context_reader *reader)
{
    if (!context->workloads.count)
        turns_begin(reader->turns);
    ARRAY_FOR_EACH (item, &context->by_cpu) {
        const struct context_group *group = *item;
        size_t descriptors = open_group_descriptors(group->open);
        reader->stats->descriptors += descriptors;
        reader->stats->open_groups += descriptors > 0;
        struct group_counts *counts = reader->counts;
        /* A late cgroup has no series yet, but takes turns all the same. Its first read then covers
         * all of its life, so previews tell of its turns up to that read. */
        bool previewed = context->late.missed || open_group_has_preview(group->open);
        if (previewed) {
            open_group_preview(group->open, reader->now, counts);
            turns_add_cgroup(reader->turns, &group->at, counts);
        }
        if (context->late.missed)
            continue;
        reader->failures += !open_group_read(group->open, reader->now, counts);
        if (open_group_is_frozen(group->open) && group->at.group->scope != SCOPE_UNCORE)
            cpuset_add(&reader->frozen, group->at.cpu);
        if (group->rotating) {
            turns_keep_counts(reader->turns, &group->at, group->rotating, counts);
            continue;
        }
        if (!previewed)
            turns_add_cgroup(reader->turns, &group->at, counts);
        report_group(group, counts, reader->stats);
    }
    if (context->workloads.count && !context->late.missed)
        report_pools(context, reader);
}

void context_finish_cpus(const struct context *context, struct context_reader *reader)
{
    ARRAY_FOR_EACH (group, &context->groups)
        if (group->rotating)
            turns_add_cpu(reader->turns, &group->at, group->rotating);
    turns_judge(reader->turns, reader->now);
    ARRAY_FOR_EACH (group, &context->groups) {
        if (!group->rotating)
            continue;
        turns_correct(reader->turns, &group->at, group->rotating->counts);
        report_group(group, group->rotating->counts, reader->stats);
    }
    report_pools(context, reader);
    turns_end(reader->turns);
}

/* All of the plan's groups have the same time, so the first will do. */
uint64_t context_peek_time(const struct context *context, uint64_t *values)
{
    uint64_t time = 0;
    ARRAY_FOR_EACH (group, &context->groups)
        if (group->at.group == context->groups.items[0].at.group)
            time += open_group_peek(group->open, values);
    return time;
}

void context_close(struct context *context)
{
    ARRAY_FOR_EACH (group, &context->groups) {
        if (group->carried)
            continue;
        open_group_free(group->open);
        free(group->rotating);
    }
    ARRAY_FOR_EACH (pool, &context->pools)
        free(pool->pool);
    free(context->groups.items);
    free(context->by_cpu.items);
    free(context->pools.items);
}
