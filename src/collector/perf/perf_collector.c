/* Keeps open the groups that are wanted. A context is replaced when its workload or the plan
 * changes, or one of its groups breaks. All other contexts are left untouched.
 *
 * Opening and closing are slow, so both happen outside the lock. A scrape only waits for the
 * switch.
 */
#include "perf_collector.h"

#include "../bpf/bpf_collector.h"
#include "context.h"
#include "new_cpus.h"

#include <stdlib.h>
#include <sys/param.h>

/* The contexts for one request. */
struct perf_state {
    struct arena arena;
    struct collector_request request;
    ARRAY(struct context *) contexts;
    struct map by_identity;
    struct group_counts counts; /* with room for the largest group */
};

struct perf_collector {
    struct collector base;
    const struct collector_options *options;
    struct perf_state state; /* only `apply` changes it, so that may look without the lock */
    struct turns *turns;
    struct machine *changed_machine; /* see new_cpus_withhold_sums */
    uint64_t read_errors;
};

static void count_as_short_lived(struct perf_collector *self, struct context *context)
{
    self->options->missed[SKIP_SHORT_LIVED] += !context->late.skipped;
    context->late.skipped = true;
}

static void judge_late_start(struct perf_collector *self, struct context *context, uint64_t now)
{
    enum late_outcome outcome =
        late_start_judge(&context->late, context->workloads.items,
                         context_peek_time(context, self->state.counts.values), now);
    if (outcome == LATE_ENDED)
        count_as_short_lived(self, context);
    if (outcome != LATE_SHOW)
        return;
    ARRAY_FOR_EACH (group, &context->groups) /* the scan that gave the name may have been freed */
        group->at.target.name = context->workloads.items->name;
    ARRAY_FOR_EACH (pool, &context->pools)
        pool->at.target.name = context->workloads.items->name;
    context_link(context, self->options->store, self->state.request.plan, context->late.opened_at);
    context->late.missed = 0;
}

/* With `replaced_only`, it is the last reading of the contexts that a switch does not keep. */
static void read_contexts(struct perf_collector *self, struct context_reader *reader,
                          bool replaced_only)
{
    reader->counts = &self->state.counts;
    reader->turns = self->turns;
    ARRAY_FOR_EACH (context, &self->state.contexts)
        if (!replaced_only || !(*context)->kept)
            context_read(*context, reader);
    const struct context *cpus = map_get(&self->state.by_identity, "");
    if (cpus && (!replaced_only || !cpus->kept))
        context_finish_cpus(cpus, reader);
    self->read_errors += reader->failures;
}

static void read_all(struct collector *collector, uint64_t now, struct frame_stats *stats)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    ARRAY_FOR_EACH (context, &self->state.contexts)
        if ((*context)->late.missed)
            judge_late_start(self, *context, now);
    struct context_reader reader = {now, .stats = stats};
    read_contexts(self, &reader, false);
    new_cpus_withhold_sums(self->options->store, &self->state.request, &reader.frozen,
                           &self->changed_machine);
    stats->read_errors += self->read_errors;
}

/* One frozen group shows that its CPU was offline, and so all groups there are dead, also those
 * that cannot tell. The kernel moves uncore groups to another CPU by itself. */
static void mark_broken(struct perf_state *state)
{
    struct cpuset lost = {0};
    ARRAY_FOR_EACH (context, &state->contexts)
        ARRAY_FOR_EACH (group, &(*context)->groups) {
            enum group_fault fault = open_group_check(group->open, state->counts.values);
            group->broken = fault != GROUP_SOUND;
            if (fault == GROUP_CPU_LOST && group->at.group->scope != SCOPE_UNCORE)
                cpuset_add(&lost, group->at.cpu);
        }
    ARRAY_FOR_EACH (context, &state->contexts)
        ARRAY_FOR_EACH (group, &(*context)->groups) {
            group->broken |=
                group->at.group->scope != SCOPE_UNCORE && cpuset_has(&lost, group->at.cpu);
            (*context)->broken |= group->broken && !context_obstacle(&state->request, &group->at);
        }
}

static struct context *find_context(struct perf_state *state, const char *identity)
{
    struct context *context = map_get(&state->by_identity, identity);
    if (!context) {
        context =
            arena_copy(&state->arena, &(struct context){.identity = identity}, sizeof *context);
        map_put(&state->arena, &state->by_identity, identity, context);
        ARRAY_APPEND(&state->arena, &state->contexts, context);
    }
    return context;
}

/* Makes the state for `next->request`, opening what the present one lacks. */
static void open_state(struct perf_collector *self, struct perf_state *next,
                       struct opening *opening)
{
    find_context(next, "");
    ARRAY_FOR_EACH (workload, &next->request.targets->workloads) {
        if (workload->section->by_bpf)
            continue;
        struct context *context = find_context(next, workload->identity);
        ARRAY_APPEND(&next->arena, &context->workloads, *workload);
    }
    bool same_plan = next->request.plan == self->state.request.plan &&
                     next->request.machine == self->state.request.machine &&
                     next->request.paused == self->state.request.paused;
    ARRAY_FOR_EACH (item, &next->contexts) {
        struct context *context = *item,
                       *old = map_get(&self->state.by_identity, context->identity);
        context->is_new_cgroup = !old && same_plan && context->workloads.count &&
                                 context->workloads.items->section->scope == SCOPE_CGROUP;
        if (old && same_plan && !old->broken &&
            workloads_equal(&old->workloads, &context->workloads)) {
            context->kept = old->kept = true;
            context->groups = old->groups;
            context->by_cpu = old->by_cpu;
            context->pools = old->pools;
            context->descriptors = old->descriptors;
        } else {
            context_open(context, old, self->options, &next->request, opening);
        }
    }
    size_t largest = 0;
    ARRAY_FOR_EACH (group, &next->request.plan->groups)
        largest = MAX(largest, (*group)->members.count);
    next->counts.values = arena_alloc(&next->arena, largest * sizeof(uint64_t));
    next->counts.increments = arena_alloc(&next->arena, largest * sizeof(struct increment));
    next->counts.member_reports = arena_alloc(&next->arena, largest * sizeof(struct part_report));
}

static void unlink_state(struct store *store, const struct perf_state *state)
{
    ARRAY_FOR_EACH (context, &state->contexts)
        if (!(*context)->kept && !(*context)->late.missed)
            context_unlink(*context, store);
}

/* A late start lasts for as long as its cgroup is counted. */
static void pass_on_late_starts(struct perf_collector *self, struct perf_state *next, uint64_t now)
{
    ARRAY_FOR_EACH (old, &self->state.contexts) {
        if (!(*old)->late.missed)
            continue;
        struct context *successor = map_get(&next->by_identity, (*old)->identity);
        if (!successor) {
            count_as_short_lived(self, *old);
            continue;
        }
        successor->late = (*old)->late;
        bool closes_group = false; /* then what that has counted meanwhile is missed too */
        ARRAY_FOR_EACH (group, &(*old)->groups)
            closes_group |= !(*old)->kept && !group->carried;
        uint64_t lost = closes_group ? context_peek_time(*old, self->state.counts.values) : 0;
        successor->late.missed += MIN(lost, UINT64_MAX - successor->late.missed);
    }
    ARRAY_FOR_EACH (item, &next->contexts)
        if ((*item)->is_new_cgroup)
            (*item)->late = late_start_measure(
                (*item)->workloads.items, context_peek_time(*item, next->counts.values) > 0, now);
}

/* New groups start counting before the old ones are read a last time, so no count falls between. */
static void switch_over(struct perf_collector *self, struct perf_state *next)
{
    const struct collector_options *options = self->options;
    ARRAY_FOR_EACH (context, &next->contexts)
        ARRAY_FOR_EACH (group, &(*context)->groups)
            if (!(*context)->kept && !group->carried)
                open_group_start(group->open, clock_now(options->clock), next->counts.values);
    uint64_t now = clock_now(options->clock);
    pass_on_late_starts(self, next, now);
    read_contexts(self, &(struct context_reader){now, .stats = &(struct frame_stats){0}}, true);
    bpf_collector_leave(options->bpf);
    unlink_state(options->store, &self->state);
    if (next->request.plan != self->state.request.plan)
        links_declare_health(options->store, next->request.plan);
    if (next->request.plan != self->state.request.plan ||
        next->request.machine != self->state.request.machine)
        turns_set_plan(self->turns, next->request.plan, next->request.machine, now);
    ARRAY_FOR_EACH (context, &next->contexts) {
        if (!(*context)->kept)
            context_arrange(*context);
        if (!(*context)->kept && !(*context)->late.missed)
            context_link(*context, options->store, next->request.plan, now);
    }
    bpf_collector_join(options->bpf, now);
    self->state = *next;
}

static void close_state(struct perf_state *state)
{
    ARRAY_FOR_EACH (context, &state->contexts)
        if (!(*context)->kept)
            context_close(*context);
    arena_free(&state->arena);
}

static void prepare_bpf(const struct collector_options *options, struct perf_state *next)
{
    cpu_group_list groups = {0};
    ARRAY_FOR_EACH (group, &find_context(next, "")->groups)
        if (group->at.group->read_by_bpf.count)
            ARRAY_APPEND(&next->arena, &groups,
                         (struct cpu_group){group->at.group, group->at.cpu, group->open});
    bpf_collector_prepare(options->bpf, &next->request, &groups);
}

/* Returns whether groups are waiting for descriptors that this has just freed. */
static bool reconcile(struct perf_collector *self, const struct collector_request *request,
                      bool only_add)
{
    const struct collector_options *options = self->options;
    struct perf_state next = {.request = *request};
    struct opening opening = {0};
    pthread_mutex_lock(options->lock);
    if (!only_add)
        mark_broken(&self->state);
    ARRAY_FOR_EACH (context, &self->state.contexts) {
        (*context)->kept = false;
        opening.held += (*context)->descriptors;
    }
    pthread_mutex_unlock(options->lock);

    open_state(self, &next, &opening);
    prepare_bpf(options, &next);
    pthread_mutex_lock(options->lock);
    struct perf_state old = self->state;
    switch_over(self, &next);
    pthread_mutex_unlock(options->lock);

    ARRAY_FOR_EACH (handle, &opening.shed)
        options->backend->close(options->backend, *handle);
    free(opening.shed.items);
    close_state(&old);
    return opening.postponed;
}

static void apply(struct collector *collector, const struct collector_request *request,
                  struct notes *notes)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    bool only_add = request->targets == self->state.request.targets;
    if (reconcile(self, request, only_add)) {
        only_add = false;
        reconcile(self, request, only_add);
    }
    pthread_mutex_lock(self->options->lock);
    ARRAY_FOR_EACH (context, &self->state.contexts) {
        if (only_add && (*context)->kept)
            continue;
        ARRAY_FOR_EACH (group, &(*context)->groups)
            if (!context_obstacle(request, &group->at)) /* the log has told of those */
                open_group_warn(group->open, group->rotating ? group->rotating->why_withheld : NULL,
                                notes);
    }
    pthread_mutex_unlock(self->options->lock);
}

static void destroy(struct collector *collector)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    ARRAY_FOR_EACH (context, &self->state.contexts)
        (*context)->kept = false;
    unlink_state(self->options->store, &self->state);
    close_state(&self->state);
    turns_free(self->turns);
    machine_free(self->changed_machine);
    free(self);
}

struct collector *perf_collector_new(const struct collector_options *options)
{
    struct perf_collector *self = xcalloc(1, sizeof *self);
    *self = (struct perf_collector){{apply, read_all, destroy}, options, .turns = turns_new()};
    return &self->base;
}
