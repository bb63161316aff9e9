/* Names the groups, and gives each wish its series or its reason for having none. */
#include "planner.h"

#include "base/text.h"

static void name_groups(struct plan *plan)
{
    ARRAY_FOR_EACH (item, &plan->groups) {
        struct plan_group *group = *item;
        size_t number = 1;
        for (struct plan_group **earlier = plan->groups.items; earlier < item; earlier++)
            number += (*earlier)->section == group->section && !(*earlier)->support &&
                      text_equal((*earlier)->pmu, group->pmu);
        group->name = number == 1
                          ? group->section->name
                          : arena_printf(&plan->arena, "%s/%zu", group->section->name, number);
    }
}

/* NULL for a hidden input whose health does not show. */
static const char *label_of(const struct wish *wish)
{
    return wish->exported ? wish->event.label : wish->health_label;
}

/* The CPUs on which some group feeds the wish's label already. Only one may feed a total, but
 * every group behind a hidden input bears on its health. */
static struct cpuset *fed_cpus(struct planner *planner, struct map *covered,
                               const struct plan_section *section, const struct wish *wish,
                               const struct plan_group *group)
{
    const char *key =
        arena_printf(&planner->scratch, "%s\n%s/%s %p", section->selection, wish->event.pmu,
                     label_of(wish), wish->exported ? NULL : (const void *)group);
    struct cpuset *fed = map_get(covered, key);
    if (!fed)
        map_put(&planner->scratch, covered, key, fed = ARENA_NEW(&planner->scratch, struct cpuset));
    return fed;
}

static void export_from(struct planner *planner, struct map *covered, const struct wish *wish,
                        struct plan_group *group)
{
    struct arena *arena = &planner->plan->arena;
    struct plan_export export = {.member = plan_group_find(group, &wish->event),
                                 .event = wish->event,
                                 .help = wish->help,
                                 .health_only = !wish->exported};
    if (export.health_only) {
        export.event.label = wish->health_label;
        export.help = "Where the pipeline's slots go.";
    }
    struct cpuset *fed = fed_cpus(planner, covered, group->section, wish, group);
    struct cpuset cpus = wish->cpus;
    cpuset_intersect(&cpus, &group->cpus);
    cpuset_subtract(&cpus, fed);
    if (!cpuset_count(&cpus))
        return;
    cpuset_unite(fed, &cpus);
    if (!cpuset_equal(&cpus, &group->cpus))
        export.cpus = arena_copy(arena, &cpus, sizeof cpus);
    ARRAY_APPEND(arena, &group->exports, export);
}

static void omit(struct planner *planner, struct map *covered, const struct draft *draft,
                 const struct wish *wish)
{
    const struct cpuset *fed = fed_cpus(planner, covered, draft->section, wish, NULL);
    struct arena *arena = &planner->plan->arena;
    ARRAY_APPEND(arena, &planner->plan->omissions,
                 (struct plan_omission){
                     .name = label_of(wish),
                     .pmu = wish->event.pmu,
                     .help = wish->help,
                     .section = draft->section,
                     .scope = pack_template(planner, draft, &wish->event).scope,
                     .origin = planner_origin(planner, wish->line),
                     .made_good = cpuset_contains(fed, &wish->cpus),
                     .cause = wish->problem->cause,
                     .why = arena_strdup(arena, wish->problem->text),
                 });
}

void exports_finish(struct planner *planner)
{
    name_groups(planner->plan);
    struct map covered = {0};
    ARRAY_FOR_EACH (draft, &planner->drafts)
        ARRAY_FOR_EACH (wish, &(*draft)->wishes)
            if (label_of(*wish))
                ARRAY_FOR_EACH (group, &(*wish)->groups)
                    export_from(planner, &covered, *wish, *group);
    ARRAY_FOR_EACH (draft, &planner->drafts) {
        ARRAY_FOR_EACH (wish, &(*draft)->wishes)
            if (label_of(*wish) && (*wish)->problem && !(*wish)->optional)
                omit(planner, &covered, *draft, *wish);
        sources_finish(planner, *draft);
    }
}
