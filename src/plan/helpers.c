/* Groups that nobody asked for, without which the others could give wrong numbers. */
#include "planner.h"

#include "base/text.h"

/* A command's sections share their timers, each of which takes a counter. */
static struct plan_group *find_helper(const struct plan *plan, const struct plan_section *section,
                                      const char *pmu)
{
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->support && text_equal((*group)->pmu, pmu) &&
            ((*group)->section == section || section->command_pid))
            return *group;
    return NULL;
}

static void add_helpers(struct planner *planner, const struct draft *draft, const char *name,
                        enum scope scope)
{
    event_list events = {0};
    struct error err;
    resolver_resolve(planner->request.resolver, &planner->plan->arena, name, MODE_USER, &events,
                     &err);
    ARRAY_FOR_EACH (event, &events) {
        struct plan_group template = pack_template(planner, draft, event);
        template.support = true;
        template.scope = scope;
        template.pinned = event->pmu_kind == PMU_CORE;
        if (!find_helper(planner->plan, draft->section, event->pmu))
            pack_add_group(planner, &template, &(event_list){event, 1, 1});
    }
}

void helpers_add_timers(struct planner *planner, const struct draft *draft)
{
    if (draft->section->scope == SCOPE_PROCESS && planner->cores.count > 1)
        add_helpers(planner, draft, "cycles", SCOPE_PROCESS);
}

/* A cgroup's group freezes when its CPU goes offline, and with one member that looks just like
 * an idle cgroup. Any group on the CPU itself shows the difference. */
static bool needs_sentinel(const struct plan *plan, const struct plan_section *section)
{
    struct cpuset unwatched = {0};
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->section == section && (*group)->scope == SCOPE_CGROUP &&
            (*group)->members.count == 1)
            cpuset_unite(&unwatched, &(*group)->cpus);
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->scope == SCOPE_CPU && !(*group)->support)
            cpuset_subtract(&unwatched, &(*group)->cpus);
    return cpuset_count(&unwatched) > 0;
}

static bool is_needed(const struct plan *plan, const struct plan_group *helper)
{
    if (helper->scope == SCOPE_CPU)
        return needs_sentinel(plan, helper->section);
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->timer == helper)
            return true;
    return false;
}

void helpers_finish(struct planner *planner)
{
    struct plan *plan = planner->plan;
    ARRAY_FOR_EACH (draft, &planner->drafts)
        if (needs_sentinel(plan, (*draft)->section))
            add_helpers(planner, *draft, "cpu-clock", SCOPE_CPU);
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->scope == SCOPE_PROCESS && !(*group)->support)
            (*group)->timer = find_helper(plan, (*group)->section, (*group)->pmu);

    /* Helpers go first, so that a timer is read before the groups that it times. */
    __typeof__(plan->groups) ordered = {0};
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->support && is_needed(plan, *group))
            ARRAY_APPEND(&plan->arena, &ordered, *group);
    ARRAY_FOR_EACH (group, &plan->groups)
        if (!(*group)->support)
            ARRAY_APPEND(&plan->arena, &ordered, *group);
    plan->groups = ordered;
}
