/* Packs a section's wishes into kernel groups: first what must be together, then what had better
 * be, then the rest, each into the first group that has it already or still has room. */
#include "planner.h"

#include "base/text.h"

#include <string.h>

/* Older groups are full by then, and asking them all again would make planning quadratic. */
enum { GROUPS_TRIED = 8 };

struct plan_group pack_template(struct planner *planner, const struct draft *draft,
                                const struct event *leader)
{
    const struct machine *machine = planner->request.machine;
    const struct pmu *pmu = machine_pmu(machine, leader->pmu);
    struct plan_group group = {
        .section = draft->section,
        .scope = draft->section->scope,
        .pmu = leader->pmu,
        .pmu_kind = leader->pmu_kind,
        .cpus = draft->section->cpus,
        .pinned = draft->config->pinned,
        .per_package = leader->per_package,
        .coverage = 1,
    };
    if (leader->pmu_kind == PMU_UNCORE && group.scope == SCOPE_CPU) {
        group.scope = SCOPE_UNCORE;
        group.cpus = machine->online;
        if (!planner->plan->settings.count_isolated)
            cpuset_subtract(&group.cpus, &machine->isolated);
    }
    if (pmu && pmu->kind != PMU_SOFTWARE)
        cpuset_intersect(&group.cpus, &pmu->cpus);
    return group;
}

struct plan_group *pack_add_group(struct planner *planner, const struct plan_group *template,
                                  const event_list *members)
{
    struct plan *plan = planner->plan;
    struct plan_group *group = arena_copy(&plan->arena, template, sizeof *template);
    group->id = plan->next_id++;
    group->members = fit_merge(&plan->arena, members, &(event_list){0});
    ARRAY_APPEND(&plan->arena, &plan->groups, group);
    return group;
}

static bool serves(const struct plan_group *group, const struct plan_group *wanted,
                   const event_list *events)
{
    if (group->support || group->pmu_kind != wanted->pmu_kind ||
        (wanted->pinned && !group->pinned) ||
        !text_equal(group->section->selection, wanted->section->selection) ||
        !cpuset_contains(&group->cpus, &wanted->cpus))
        return false;
    ARRAY_FOR_EACH (event, events)
        if (plan_group_find(group, event) == group->members.count)
            return false;
    return true;
}

static struct plan_group *find_serving(struct planner *planner, const struct plan_group *wanted,
                                       const event_list *events)
{
    struct plan_group *found = NULL;
    ARRAY_FOR_EACH (group, &planner->plan->groups) {
        bool own = (*group)->section == wanted->section;
        if ((own || !found) && serves(*group, wanted, events) &&
            inherit_may_serve(planner, *group, wanted, events)) {
            found = *group;
            if (own)
                break;
        }
    }
    return found;
}

static bool try_to_join(struct planner *planner, struct plan_group *group, const event_list *events)
{
    struct arena *arena = &planner->plan->arena;
    if (group->pmu_kind == PMU_SOFTWARE) {
        if (events->count > 1 || group->members.count == MOST_SOFTWARE_MEMBERS)
            return false;
        ARRAY_APPEND(arena, &group->members, events->items[0]);
        return true;
    }
    struct arena scratch = {0};
    const event_list joined = fit_merge(&scratch, &group->members, events);
    bool runs = fit_runs(planner, group, &joined);
    if (runs)
        group->members = fit_merge(arena, &joined, &(event_list){0});
    arena_free(&scratch);
    return runs;
}

static struct plan_group *find_room(struct planner *planner, const struct plan_group *wanted,
                                    const event_list *events)
{
    ARRAY(struct plan_group *) growing = {0};
    ARRAY_FOR_EACH (item, &planner->plan->groups) {
        struct plan_group *group = *item;
        if (group->section == wanted->section && text_equal(group->pmu, wanted->pmu) &&
            group->per_package == wanted->per_package && !group->support &&
            !inherit_is_open(planner, group))
            ARRAY_APPEND(&planner->scratch, &growing, group);
    }
    for (size_t i = growing.count > GROUPS_TRIED ? growing.count - GROUPS_TRIED : 0;
         i < growing.count; i++)
        if (try_to_join(planner, growing.items[i], events))
            return growing.items[i];
    return NULL;
}

/* Puts the wishes into one group. Unless `must`, a group that would not run is no group. */
static bool place(struct planner *planner, const struct draft *draft, const wish_list *wishes,
                  bool must, struct error *err)
{
    event_list wanted = {0};
    ARRAY_FOR_EACH (wish, wishes)
        ARRAY_APPEND(&planner->scratch, &wanted, (*wish)->event);
    const event_list events = fit_merge(&planner->scratch, &(event_list){0}, &wanted);
    if (!events.count)
        return true;
    const struct plan_group template = pack_template(planner, draft, events.items);

    struct plan_group *group = find_serving(planner, &template, &events);
    if (!group)
        group = find_room(planner, &template, &events);
    if (!group && (must ? fit_admits(planner, &template, &events, err)
                        : fit_runs(planner, &template, &events)))
        group = pack_add_group(planner, &template, &events);
    if (!group)
        return false;
    group->required |= draft->section->required;
    ARRAY_FOR_EACH (wish, wishes)
        ARRAY_APPEND(&planner->scratch, &(*wish)->groups, group);
    return true;
}

static void refuse(struct planner *planner, const wish_list *wishes, const struct error *err)
{
    const struct error *kept = arena_copy(&planner->scratch, err, sizeof *err);
    ARRAY_FOR_EACH (wish, wishes)
        if (!(*wish)->problem && !(*wish)->groups.count)
            (*wish)->problem = kept;
}

/* The first wish on each hardware PMU. */
static wish_list hardware_leaders(struct planner *planner, const wish_list *wishes)
{
    wish_list leaders = {0};
    struct map seen = {0};
    ARRAY_FOR_EACH (wish, wishes) {
        if ((*wish)->event.pmu_kind == PMU_SOFTWARE || map_get(&seen, (*wish)->event.pmu))
            continue;
        map_put(&planner->scratch, &seen, (*wish)->event.pmu, *wish);
        ARRAY_APPEND(&planner->scratch, &leaders, *wish);
    }
    return leaders;
}

/* Types of core, or instances such as uncore_imc_0 and uncore_imc_1, each get a copy of a group. */
static bool are_counterparts(const struct event *left, const struct event *right)
{
    if (left->pmu_kind == PMU_CORE || right->pmu_kind == PMU_CORE)
        return left->pmu_kind == right->pmu_kind;
    size_t stem = strlen(left->pmu);
    while (stem && strchr("0123456789", left->pmu[stem - 1]))
        stem--;
    return strncmp(left->pmu, right->pmu, stem) == 0;
}

static bool place_whole(struct planner *planner, const struct draft *draft, const wish_list *wishes,
                        const struct event *leader, struct error *err)
{
    wish_list members = {0};
    ARRAY_FOR_EACH (item, wishes) {
        const struct event *event = &(*item)->event;
        bool hardware = event->pmu_kind != PMU_SOFTWARE;
        if (hardware ? !are_counterparts(event, leader) : leader->pmu_kind == PMU_UNCORE)
            return FAIL(err, CAUSE_UNSUPPORTED, "%s and %s are on different PMUs", leader->label,
                        event->label);
        if (hardware && !text_equal(event->pmu, leader->pmu))
            continue;
        if ((*item)->problem)
            return FAIL(err,
                        (*item)->problem->cause == CAUSE_PERMISSION ? CAUSE_PERMISSION
                                                                    : CAUSE_UNSUPPORTED,
                        "%s is not counted", event->label);
        ARRAY_APPEND(&planner->scratch, &members, *item);
    }
    return place(planner, draft, &members, true, err);
}

static void pack_strict(struct planner *planner, const struct draft *draft, const wish_list *wishes)
{
    wish_list leaders = hardware_leaders(planner, wishes);
    if (!leaders.count && wishes->count)
        ARRAY_APPEND(&planner->scratch, &leaders, wishes->items[0]);
    struct error err = {0}, last = {0};
    ARRAY_FOR_EACH (leader, &leaders)
        if (!place_whole(planner, draft, wishes, &(*leader)->event, &err))
            last = err;
    error_prefix(&last, "braces or `together` ask for one kernel group or nothing, and ");
    refuse(planner, wishes, &last);
}

static void pack_related(struct planner *planner, const struct draft *draft,
                         const wish_list *wishes)
{
    const wish_list leaders = hardware_leaders(planner, wishes);
    ARRAY_FOR_EACH (leader, &leaders) {
        wish_list members = {0};
        ARRAY_FOR_EACH (wish, wishes)
            if (!(*wish)->problem && !(*wish)->groups.count &&
                text_equal((*wish)->event.pmu, (*leader)->event.pmu))
                ARRAY_APPEND(&planner->scratch, &members, *wish);
        struct error err;
        place(planner, draft, &members, false, &err);
    }
}

void pack_section(struct planner *planner, struct draft *draft)
{
    ARRAY_FOR_EACH (wishes, &draft->strict)
        pack_strict(planner, draft, wishes);
    ARRAY_FOR_EACH (wishes, &draft->related)
        pack_related(planner, draft, wishes);
    ARRAY_FOR_EACH (wish, &draft->wishes) {
        const wish_list single = {wish, 1, 1};
        struct error err;
        if (!(*wish)->problem && !(*wish)->groups.count &&
            !place(planner, draft, &single, true, &err))
            refuse(planner, &single, &err);
    }
}
