/* The questions put to the group tester. */
#include "planner.h"

#include "base/text.h"

enum {
    ANY_GENERAL_EVENT = 0xc4, /* no fixed counter takes it on Intel, AMD or Arm */
};

static int kernel_rank(const struct event *event)
{
    return event->leads_topdown ? 0 : event->pmu_kind == PMU_SOFTWARE ? 2 : 1;
}

static void add_distinct(struct arena *arena, event_list *list, const struct event *event)
{
    ARRAY_FOR_EACH (present, list)
        if (event_same_encoding(present, event))
            return;
    ARRAY_APPEND(arena, list, *event);
}

event_list fit_merge(struct arena *arena, const event_list *events, const event_list *more)
{
    event_list all = {0}, ordered = {0};
    ARRAY_FOR_EACH (event, events)
        ARRAY_APPEND(arena, &all, *event);
    ARRAY_FOR_EACH (event, more) {
        const struct event slots = slots_leader_for(event);
        if (event->needs_slots)
            add_distinct(arena, &all, &slots);
        add_distinct(arena, &all, event);
    }
    for (int rank = 0; rank <= 2; rank++)
        ARRAY_FOR_EACH (event, &all)
            if (kernel_rank(event) == rank)
                ARRAY_APPEND(arena, &ordered, *event);
    return ordered;
}

static enum group_fit ask(struct group_tester *tester, const event_list *events, int cpu,
                          struct error *err)
{
    struct arena scratch = {0};
    ARRAY(const struct event *) members = {0};
    ARRAY_FOR_EACH (event, events)
        ARRAY_APPEND(&scratch, &members, event);
    enum group_fit fit = tester->test(tester, members.items, members.count, cpu, err);
    arena_free(&scratch);
    return fit;
}

static int trial_cpu(const struct plan_group *group)
{
    return group->scope == SCOPE_PROCESS ? -1 : cpuset_next(&group->cpus, 0);
}

enum group_fit fit_ask(struct group_tester *tester, const struct plan_group *group,
                       const event_list *events, struct error *err)
{
    return ask(tester, events, trial_cpu(group), err);
}

/* The collector tries these again at every rescan, so they are no reason to give an event up. */
static bool may_pass(enum cause cause)
{
    return cause == CAUSE_DESCRIPTORS || cause == CAUSE_BUSY || cause == CAUSE_OFFLINE;
}

static bool is_open_already(const struct plan *previous, const struct event *event, int cpu)
{
    if (previous)
        ARRAY_FOR_EACH (group, &previous->groups)
            if ((trial_cpu(*group) < 0) == (cpu < 0) &&
                plan_group_find(*group, event) < (*group)->members.count)
                return true;
    return false;
}

bool fit_probe(struct planner *planner, const struct event *event, int cpu, struct error *err)
{
    static const struct error fine;
    struct arena *scratch = &planner->scratch;
    const char *key = arena_printf(scratch, "%d %s", cpu < 0, planner_encoding_key(planner, event));
    const struct error *known = map_get(&planner->probed, key);
    if (!known) {
        struct event alone = *event;
        const event_list led = fit_merge(scratch, &(event_list){0}, &(event_list){&alone, 1, 1});
        bool refused = !is_open_already(planner->request.previous, event, cpu) &&
                       ask(planner->request.tester, &led, cpu, err) == GROUP_REFUSED &&
                       !may_pass(err->cause);
        known = refused ? arena_copy(scratch, err, sizeof *err) : &fine;
        map_put(scratch, &planner->probed, key, known);
    }
    *err = *known;
    return known == &fine;
}

/* An event that takes one general counter of the group's PMU. */
static struct event general_event(struct planner *planner, const struct plan_group *group,
                                  const struct event *leader)
{
    const struct pmu *pmu = machine_pmu(planner->request.machine, group->pmu);
    event_list events = {0};
    struct error err;
    resolver_resolve(planner->request.resolver, &planner->scratch, "branch-misses",
                     leader->exclude_kernel ? MODE_USER : MODE_ALL, &events, &err);
    ARRAY_FOR_EACH (event, &events)
        if (text_equal(event->pmu, group->pmu) && fit_probe(planner, event, trial_cpu(group), &err))
            return *event;
    return (struct event){.label = "reserved",
                          .pmu = group->pmu,
                          .pmu_kind = PMU_CORE,
                          .type = pmu ? pmu->type : leader->type,
                          .config = ANY_GENERAL_EVENT,
                          .exclude_kernel = leader->exclude_kernel};
}

static event_list with_reserve(struct planner *planner, struct arena *arena,
                               const struct plan_group *group, const event_list *events)
{
    event_list crowd = fit_merge(arena, events, &(event_list){0});
    unsigned reserved = group->pmu_kind == PMU_CORE ? planner->plan->settings.reserve_counters : 0;
    for (unsigned i = 0; i < reserved; i++)
        ARRAY_APPEND(arena, &crowd, general_event(planner, group, events->items));
    return crowd;
}

/* Pinned groups that are not open where the trial runs will take their counters from its result. */
static void add_pinned_rivals(const struct planner *planner, struct arena *arena,
                              const struct plan_group *group, event_list *crowd)
{
    struct cpuset where = group->scope == SCOPE_PROCESS ? group->cpus : (struct cpuset){0};
    cpuset_add(&where, trial_cpu(group));
    ARRAY_FOR_EACH (item, &planner->plan->groups) {
        const struct plan_group *rival = *item;
        bool everywhere = rival->scope == SCOPE_CPU || rival->scope == SCOPE_UNCORE;
        if (!rival->pinned || (group->pinned && !rival->support) ||
            !text_equal(rival->pmu, group->pmu) || !cpuset_overlaps(&rival->cpus, &group->cpus) ||
            (everywhere ? inherit_is_open_on(planner, rival, &where)
                        : !sections_coincide(rival->section, group->section)))
            continue;
        ARRAY_FOR_EACH (event, &rival->members)
            if (!event->leads_topdown && !event->needs_slots)
                ARRAY_APPEND(arena, crowd, *event);
    }
}

bool fit_runs(struct planner *planner, const struct plan_group *group, const event_list *events)
{
    struct arena arena = {0};
    struct error err;
    event_list crowd = with_reserve(planner, &arena, group, events);
    add_pinned_rivals(planner, &arena, group, &crowd);
    bool runs = fit_ask(planner->request.tester, group, &crowd, &err) == GROUP_RUNS;
    arena_free(&arena);
    return runs;
}

bool fit_admits(struct planner *planner, const struct plan_group *group, const event_list *events,
                struct error *err)
{
    if (group->pmu_kind == PMU_SOFTWARE)
        return events->count <= MOST_SOFTWARE_MEMBERS ||
               FAIL(err, CAUSE_NOT_SCHEDULED, "a kernel group holds at most %d events",
                    MOST_SOFTWARE_MEMBERS);
    struct group_tester *tester = planner->request.tester;
    enum group_fit alone = fit_ask(tester, group, events, err);
    if (alone != GROUP_RUNS)
        return alone == GROUP_STARVES || may_pass(err->cause);
    const event_list crowd = with_reserve(planner, &planner->scratch, group, events);
    return crowd.count == events->count || fit_ask(tester, group, &crowd, err) == GROUP_RUNS ||
           FAIL(err, CAUSE_NOT_SCHEDULED, "reserve_counters = %u leaves too few counters; lower it",
                planner->plan->settings.reserve_counters);
}
