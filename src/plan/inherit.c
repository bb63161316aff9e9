/* Keeps the previous plan's kernel groups. Two groups cannot be read at one instant, so moving an
 * event to a new group would lose or repeat a few counts. Instead, a group that is open only ever
 * sheds members, and new events go into new groups. */
#include "planner.h"

#include "base/text.h"

bool inherit_is_open(const struct planner *planner, const struct plan_group *group)
{
    return planner->request.previous && group->id < planner->request.previous->next_id;
}

bool inherit_is_open_on(const struct planner *planner, const struct plan_group *group,
                        const struct cpuset *cpus)
{
    if (inherit_is_open(planner, group))
        ARRAY_FOR_EACH (old, &planner->request.previous->groups)
            if ((*old)->id == group->id)
                return cpuset_contains(&(*old)->cpus, cpus);
    return false;
}

static bool wants_any(const struct draft *draft, const struct plan_group *group)
{
    ARRAY_FOR_EACH (wish, &draft->wishes)
        if (!(*wish)->problem && plan_group_find(group, &(*wish)->event) < group->members.count)
            return true;
    return false;
}

/* The section of the same name if it has a use for the group, or else the first that has. */
static const struct draft *find_heir(const struct planner *planner, const struct plan_group *old)
{
    const struct draft *heir = NULL;
    ARRAY_FOR_EACH (draft, &planner->drafts) {
        const struct plan_section *section = (*draft)->section;
        if (text_equal(section->selection, old->section->selection) &&
            (!heir || text_equal(section->name, old->section->name)) &&
            (old->support || ((*draft)->config->pinned == old->pinned && wants_any(*draft, old))))
            heir = *draft;
    }
    return heir;
}

/* A trial takes the counters for a moment, so none is made unless the group meets a pinned one
 * where it did not before. */
static bool is_crowded_out(struct planner *planner, const struct plan_group *group,
                           const event_list *members)
{
    ARRAY_FOR_EACH (rival, &planner->plan->groups) {
        if (!(*rival)->pinned || group->pinned || group->pmu_kind == PMU_SOFTWARE ||
            !text_equal((*rival)->pmu, group->pmu))
            continue;
        struct cpuset shared = group->cpus;
        cpuset_intersect(&shared, &(*rival)->cpus);
        if (cpuset_count(&shared) && !(inherit_is_open_on(planner, *rival, &shared) &&
                                       inherit_is_open_on(planner, group, &shared)))
            return !fit_runs(planner, group, members);
    }
    return false;
}

static void inherit_group(struct planner *planner, const struct plan_group *old)
{
    const struct draft *heir = find_heir(planner, old);
    if (!heir)
        return;
    struct arena *arena = &planner->plan->arena;
    const event_list members = fit_merge(&planner->scratch, &old->members, &(event_list){0});
    ARRAY_FOR_EACH (event, &members) {
        event->label = arena_strdup(arena, event->label);
        event->pmu = arena_strdup(arena, event->pmu);
        event->source = event->description = "";
    }
    struct plan_group template = pack_template(planner, heir, members.items);
    template.id = old->id;
    template.support = old->support;
    template.pinned = old->pinned;
    template.scope = old->scope;
    if (!is_crowded_out(planner, &template, &members))
        pack_add_group(planner, &template, &members)->id = old->id;
}

void inherit_groups(struct planner *planner, bool pinned)
{
    const struct plan *previous = planner->request.previous;
    if (!previous)
        return;
    bool same_reserve =
        previous->settings.reserve_counters == planner->plan->settings.reserve_counters;
    ARRAY_FOR_EACH (old, &previous->groups)
        if ((*old)->pinned == pinned && (same_reserve || (*old)->pmu_kind != PMU_CORE))
            inherit_group(planner, *old);
}

static bool *members_in_use(struct planner *planner, const struct plan_group *group)
{
    bool *used = arena_alloc(&planner->scratch, group->members.count + 1);
    ARRAY_FOR_EACH (draft, &planner->drafts) {
        ARRAY_FOR_EACH (wish, &(*draft)->wishes) {
            ARRAY_FOR_EACH (placed, &(*wish)->groups) {
                if (*placed != group)
                    continue;
                used[plan_group_find(group, &(*wish)->event)] = true;
                used[0] |= (*wish)->event.needs_slots;
            }
        }
    }
    return used;
}

bool inherit_may_serve(struct planner *planner, const struct plan_group *group,
                       const struct plan_group *wanted, const event_list *events)
{
    if (!inherit_is_open(planner, group) ||
        (group->pinned == wanted->pinned && cpuset_equal(&group->cpus, &wanted->cpus)))
        return true;
    const bool *used = members_in_use(planner, group);
    ARRAY_FOR_EACH (event, events)
        if (!used[plan_group_find(group, event)])
            return false;
    return true;
}

/* Returns whether anything is left. */
static bool shed_members(struct planner *planner, struct plan_group *group)
{
    bool *used = members_in_use(planner, group);
    size_t kept = 0;
    for (size_t i = 0; i < group->members.count; i++)
        kept += used[i];
    if (!kept)
        return false;

    /* A leader cannot leave its group. One that takes a counter is worth reopening the rest for. */
    if (group->pmu_kind == PMU_SOFTWARE)
        used[0] = true;
    else if (!used[0])
        group->id = planner->plan->next_id++;
    kept = 0;
    for (size_t i = 0; i < group->members.count; i++)
        if (used[i])
            group->members.items[kept++] = group->members.items[i];
    group->members.count = kept;
    return true;
}

void inherit_prune(struct planner *planner)
{
    struct plan *plan = planner->plan;
    size_t kept = 0;
    ARRAY_FOR_EACH (group, &plan->groups)
        if ((*group)->support || !inherit_is_open(planner, *group) || shed_members(planner, *group))
            plan->groups.items[kept++] = *group;
    plan->groups.count = kept;
}
