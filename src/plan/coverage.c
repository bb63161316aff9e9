/* The kernel places the pinned groups, then the others in turn until one does not fit. At every
 * tick it starts with the next one. */
#include "planner.h"

#include "base/text.h"

typedef ARRAY(const struct plan_group *) group_list;

static bool competes(const struct plan_group *rival, const struct plan_group *group)
{
    bool everywhere = rival->scope == SCOPE_CPU || rival->scope == SCOPE_UNCORE;
    return text_equal(rival->pmu, group->pmu) &&
           cpuset_has(&rival->cpus, cpuset_next(&group->cpus, 0)) &&
           (everywhere || sections_coincide(rival->section, group->section));
}

static bool joins(struct arena *arena, struct group_tester *tester, event_list *placed,
                  const struct plan_group *group)
{
    event_list all = fit_merge(arena, placed, &(event_list){0});
    ARRAY_FOR_EACH (event, &group->members)
        ARRAY_APPEND(arena, &all, *event);
    all = fit_merge(arena, &all, &(event_list){0});
    struct error err;
    if (fit_ask(tester, group, &all, &err) != GROUP_RUNS)
        return false;
    *placed = all;
    return true;
}

static double estimate(struct arena *arena, const struct plan *plan, struct group_tester *tester,
                       const struct plan_group *group)
{
    event_list pinned = {0};
    group_list rotating = {0};
    size_t position = 0;
    ARRAY_FOR_EACH (rival, &plan->groups) {
        if (*rival == group)
            position = rotating.count;
        if (!competes(*rival, group))
            continue;
        if (!(*rival)->pinned) {
            ARRAY_APPEND(arena, &rotating, *rival);
            continue;
        }
        bool placed = joins(arena, tester, &pinned, *rival);
        if (*rival == group)
            return placed;
    }
    /* It runs at the ticks that start with it, or with so few before it that it still fits. */
    size_t ticks = 0;
    while (ticks < rotating.count &&
           joins(arena, tester, &pinned,
                 rotating.items[(position + rotating.count - ticks) % rotating.count]))
        ticks++;
    return ticks ? (double)ticks / (double)rotating.count : 0;
}

void plan_estimate_coverage(struct plan *plan, struct group_tester *tester)
{
    ARRAY_FOR_EACH (group, &plan->groups) {
        struct arena arena = {0};
        if ((*group)->pmu_kind != PMU_SOFTWARE)
            (*group)->coverage = estimate(&arena, plan, tester, *group);
        arena_free(&arena);
    }
}
