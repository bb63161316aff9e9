/* Keeps open the groups that are wanted. They are held in contexts, as in the kernel: one for each
 * cgroup or process, and one for the CPUs themselves. A context is replaced when its workload or
 * the plan changes, or one of its groups breaks. All other contexts are left untouched.
 *
 * Opening and closing are slow, so both happen outside the lock. A scrape only waits for the
 * switch.
 */
#include "perf_collector.h"

#include "base/text.h"
#include "links.h"

#include <stdlib.h>

/* A plan's group at one attachment. */
struct context_group {
    const struct plan_group *planned;
    int key, cpu; /* as in the attachment */
    struct open_group *open;
    struct links *links;
    bool over_budget;
    bool broken;  /* it must be opened anew */
    bool carried; /* the old and the new context both have it */
};

struct context {
    const char *identity;    /* the workloads', or "" for the CPUs */
    workload_list workloads; /* one for each section that matches it */
    struct context_group *groups;
    size_t count;
    attachment_list attachments; /* for each group, while the context is new */
    bool broken;
    bool kept; /* the next state has its groups just as they are */
};

/* The contexts for one request. */
struct perf_state {
    struct arena arena;
    struct collector_request request;
    ARRAY(struct context *) contexts;
    struct map by_identity;
    struct group_counts counts; /* with room for the largest group */
    size_t open_groups, descriptors;
};

struct perf_collector {
    struct collector base;
    const struct collector_options *options;
    struct perf_state state; /* only `apply` changes it, so that may look without the lock */
    struct plan_links *plan_links;
    uint64_t read_errors;
};

/* The change from one state to the next. */
struct transition {
    struct perf_collector *self;
    struct perf_state next;
    struct arena scratch;
    size_t held;    /* descriptors, of the old state and the new together */
    bool postponed; /* some groups wait for descriptors that the old state holds */
    ARRAY(struct counter_group *) shed;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `group` is a declared name
#define FOR_EACH_GROUP(group, context)                                                             \
    for (struct context_group *group = (context)->groups;                                          \
         group < (context)->groups + (context)->count; group++)
// NOLINTEND(bugprone-macro-parentheses)

static void read_context(struct perf_collector *self, const struct context *context, uint64_t now)
{
    struct group_counts *counts = &self->state.counts;
    FOR_EACH_GROUP (group, context) {
        open_group_read(group->open, now, counts);
        links_report(group->links, counts);
        self->read_errors += counts->read_failed;
    }
}

static void read_all(struct collector *collector, uint64_t now, struct frame_stats *stats)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    ARRAY_FOR_EACH (context, &self->state.contexts)
        read_context(self, *context, now);
    stats->read_errors += self->read_errors;
    stats->open_groups += self->state.open_groups;
    stats->descriptors += self->state.descriptors;
}

/* One frozen group shows that its CPU was offline, and so all groups there are dead, also those
 * that cannot tell. The kernel moves uncore groups to another CPU by itself. */
static void mark_broken(struct perf_state *state)
{
    struct cpuset lost = {0};
    ARRAY_FOR_EACH (context, &state->contexts)
        FOR_EACH_GROUP (group, *context) {
            group->broken = open_group_is_frozen(group->open, state->counts.values);
            if (group->broken && group->planned->scope != SCOPE_UNCORE)
                cpuset_add(&lost, group->cpu);
        }
    ARRAY_FOR_EACH (context, &state->contexts)
        FOR_EACH_GROUP (group, *context) {
            group->broken |=
                open_group_failure(group->open) || open_group_is_unreadable(group->open) ||
                (group->planned->scope != SCOPE_UNCORE && cpuset_has(&lost, group->cpu));
            (*context)->broken |= group->broken && !group->over_budget;
        }
}

static struct context *find_context(struct perf_state *state, const char *identity)
{
    struct context *context = map_get(&state->by_identity, identity);
    if (!context) {
        context = ARENA_NEW(&state->arena, struct context);
        context->identity = identity;
        map_put(&state->arena, &state->by_identity, identity, context);
        ARRAY_APPEND(&state->arena, &state->contexts, context);
    }
    return context;
}

static struct perf_state new_state(const struct collector_request *request)
{
    struct perf_state state = {.request = *request};
    find_context(&state, "");
    ARRAY_FOR_EACH (workload, &request->targets->workloads) {
        struct context *context = find_context(&state, workload->identity);
        ARRAY_APPEND(&state.arena, &context->workloads, *workload);
    }
    size_t largest = 0;
    ARRAY_FOR_EACH (group, &request->plan->groups)
        largest = (*group)->members.count > largest ? (*group)->members.count : largest;
    state.counts.values = arena_alloc(&state.arena, largest * sizeof(uint64_t));
    state.counts.increments = arena_alloc(&state.arena, largest * sizeof(struct increment));
    return state;
}

/* What makes two groups of a context the same kernel group. */
static int compare_groups(const void *left, const void *right)
{
    const struct context_group *a = *(struct context_group *const *)left;
    const struct context_group *b = *(struct context_group *const *)right;
    return a->planned->id != b->planned->id ? (a->planned->id < b->planned->id ? -1 : 1)
                                            : a->key - b->key;
}

static struct open_group *open_new(struct transition *transition, const struct attachment *at)
{
    const struct collector_options *options = transition->self->options;
    bool room = transition->held + at->group->members.count * attachment_copies(at) <=
                options->budget.limit - options->budget.reserved;
    struct open_group *open = open_group_new(options->backend, at, room && !at->over_budget);
    transition->postponed |= !room && !at->over_budget;
    transition->held += open_group_descriptors(open);
    return open;
}

/* Gives a new context its groups: those of `old` where they still serve, and else new ones. */
static void open_context(struct transition *transition, struct context *context,
                         const struct context *old)
{
    struct arena *scratch = &transition->scratch;
    ARRAY(struct context_group *) usable = {0};
    for (size_t i = 0; old && i < old->count; i++)
        if (!old->groups[i].broken)
            ARRAY_APPEND(scratch, &usable, &old->groups[i]);
    ARRAY_SORT(&usable, compare_groups);

    const struct collector_request *request = &transition->next.request;
    context->attachments = targets_attach(scratch, request->targets, request->plan,
                                          request->machine, &context->workloads);
    context->groups = xcalloc(context->attachments.count, sizeof *context->groups);
    ARRAY_FOR_EACH (at, &context->attachments) {
        struct context_group *group = &context->groups[context->count++];
        *group =
            (struct context_group){at->group, at->key, at->cpu, .over_budget = at->over_budget};
        struct context_group **found =
            usable.count && !at->over_budget
                ? bsearch(&group, usable.items, usable.count, sizeof group, compare_groups)
                : NULL;
        if (found)
            group->carried = (*found)->carried = true;
        group->open = found ? (*found)->open : open_new(transition, at);
        if (found && (group == context->groups || group[-1].planned != group->planned))
            ARRAY_APPEND(scratch, &transition->shed, open_group_hold_shed(group->open, at));
    }
}

static void open_changed(struct transition *transition)
{
    const struct perf_state *state = &transition->self->state;
    struct perf_state *next = &transition->next;
    bool same_plan = next->request.plan == state->request.plan &&
                     next->request.machine == state->request.machine;
    ARRAY_FOR_EACH (item, &next->contexts) {
        struct context *context = *item, *old = map_get(&state->by_identity, context->identity);
        if (!old || !same_plan || old->broken ||
            !workloads_equal(&old->workloads, &context->workloads)) {
            open_context(transition, context, old);
            continue;
        }
        old->kept = true;
        context->groups = old->groups;
        context->count = old->count;
    }
}

static void link_context(struct perf_collector *self, struct context *context, uint64_t now)
{
    for (size_t i = 0; i < context->attachments.count; i++) {
        struct context_group *group = &context->groups[i];
        open_group_shed(group->open, group->planned);
        const struct open_group *timer = NULL;
        for (size_t other = 0; group->planned->timer && other < context->count; other++)
            if (context->groups[other].planned == group->planned->timer)
                timer = context->groups[other].open;
        open_group_set_timer(group->open, timer);
        group->links = links_new(self->options->store, self->plan_links,
                                 &context->attachments.items[i], now, i ? group[-1].links : NULL);
        group->carried = false;
    }
    context->attachments = (attachment_list){0};
}

/* New groups start counting before the old ones are read a last time, so no count falls between. */
static void switch_over(struct perf_collector *self, struct perf_state *next)
{
    const struct collector_options *options = self->options;
    ARRAY_FOR_EACH (item, &next->contexts)
        for (size_t i = 0; i < (*item)->attachments.count; i++)
            if (!(*item)->groups[i].carried)
                open_group_start((*item)->groups[i].open, clock_now(options->clock),
                                 next->counts.values);
    uint64_t now = clock_now(options->clock);
    ARRAY_FOR_EACH (old, &self->state.contexts)
        if (!(*old)->kept)
            read_context(self, *old, now);
    ARRAY_FOR_EACH (old, &self->state.contexts)
        for (size_t i = 0; !(*old)->kept && i < (*old)->count; i++)
            links_free((*old)->groups[i].links, options->store);

    if (next->request.plan != self->state.request.plan)
        self->plan_links = plan_links_new(options->store, next->request.plan, self->plan_links);
    ARRAY_FOR_EACH (context, &next->contexts) {
        link_context(self, *context, now);
        FOR_EACH_GROUP (group, *context) {
            next->open_groups += !open_group_failure(group->open);
            next->descriptors += open_group_descriptors(group->open);
        }
    }
}

static void close_state(struct perf_state *state)
{
    ARRAY_FOR_EACH (context, &state->contexts) {
        if ((*context)->kept)
            continue;
        FOR_EACH_GROUP (group, *context)
            if (!group->carried)
                open_group_free(group->open);
        free((*context)->groups);
    }
    arena_free(&state->arena);
}

/* Returns whether groups are waiting for descriptors that this has just freed. */
static bool reconcile(struct perf_collector *self, const struct collector_request *request)
{
    const struct collector_options *options = self->options;
    pthread_mutex_lock(options->lock);
    mark_broken(&self->state);
    pthread_mutex_unlock(options->lock);

    struct transition transition = {self, new_state(request), .held = self->state.descriptors};
    open_changed(&transition);

    pthread_mutex_lock(options->lock);
    switch_over(self, &transition.next);
    struct perf_state old = self->state;
    self->state = transition.next;
    pthread_mutex_unlock(options->lock);

    ARRAY_FOR_EACH (handle, &transition.shed)
        if (*handle)
            options->backend->close(options->backend, *handle);
    close_state(&old);
    arena_free(&transition.scratch);
    return transition.postponed;
}

static void apply(struct collector *collector, const struct collector_request *request,
                  struct notes *notes)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    if (reconcile(self, request))
        reconcile(self, request);
    pthread_mutex_lock(self->options->lock);
    ARRAY_FOR_EACH (context, &self->state.contexts)
        FOR_EACH_GROUP (group, *context) {
            const struct error *failure = open_group_failure(group->open);
            const char *starvation = open_group_starvation(group->open);
            if (failure && failure->cause != CAUSE_OFFLINE && !group->over_budget)
                notes_add(notes, LOG_LEVEL_WARN, "cannot open group %s on %s: %s",
                          group->planned->name, group->planned->pmu, failure->text);
            else if (starvation)
                notes_add(notes, LOG_LEVEL_WARN, "withholding group %s on %s: %s",
                          group->planned->name, group->planned->pmu, starvation);
        }
    pthread_mutex_unlock(self->options->lock);
}

static void destroy(struct collector *collector)
{
    struct perf_collector *self = (struct perf_collector *)collector;
    ARRAY_FOR_EACH (context, &self->state.contexts)
        FOR_EACH_GROUP (group, *context)
            links_free(group->links, NULL);
    close_state(&self->state);
    plan_links_free(self->plan_links);
    free(self);
}

struct collector *perf_collector_new(const struct collector_options *options)
{
    struct perf_collector *self = xcalloc(1, sizeof *self);
    *self = (struct perf_collector){{apply, read_all, destroy}, .options = options};
    return &self->base;
}
