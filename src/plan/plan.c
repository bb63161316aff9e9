#include "planner.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

const char *scope_name(enum scope scope)
{
    static const char *const names[SCOPE_COUNT] = {"cpu", "uncore", "cgroup", "process"};
    return names[scope];
}

size_t plan_group_find(const struct plan_group *group, const struct event *event)
{
    size_t member = 0;
    while (member < group->members.count &&
           !event_same_encoding(&group->members.items[member], event))
        member++;
    return member;
}

const char *planner_origin(struct planner *planner, unsigned line)
{
    const char *file = planner->request.config->file;
    return line ? arena_printf(&planner->plan->arena, "%s:%u: ", file, line) : "";
}

const char *planner_encoding_key(struct planner *planner, const struct event *event)
{
    return arena_printf(&planner->scratch, "%s %x %" PRIx64 " %" PRIx64 " %" PRIx64 " %d%d%d%d%d",
                        event->pmu, event->type, event->config, event->config1, event->config2,
                        event->exclude_user, event->exclude_kernel, event->exclude_hypervisor,
                        event->exclude_host, event->exclude_guest);
}

static void check_label(struct planner *planner, struct map *labels, const struct wish *wish)
{
    const struct event *event = &wish->event;
    const char *key = arena_printf(&planner->scratch, "%s/%s", event->pmu, event->label);
    const struct wish *first = map_get(labels, key);
    if (!first)
        map_put(&planner->scratch, labels, key, wish);
    else if (!event_same_encoding(&first->event, event))
        notes_add(planner->notes, LOG_LEVEL_ERROR,
                  "%sthe label \"%s\" stands for two different events (see also line %u); give "
                  "one another name",
                  planner_origin(planner, wish->line), event->label, first->line);
}

static void check_labels(struct planner *planner)
{
    struct map labels = {0}, names = {0};
    ARRAY_FOR_EACH (draft, &planner->drafts) {
        ARRAY_FOR_EACH (wish, &(*draft)->wishes) {
            if ((*wish)->problem || !(*wish)->exported)
                continue;
            check_label(planner, &labels, *wish);
            map_put(&planner->scratch, &names, (*wish)->event.label, *wish);
        }
    }
    if (names.count > CONFIG_MAX_EVENTS)
        notes_add(planner->notes, LOG_LEVEL_ERROR,
                  "%s: %zu events are over the limit of %d; narrow the globs",
                  planner->request.config->file, names.count, CONFIG_MAX_EVENTS);
}

static size_t most_sites(const struct plan *plan, const struct plan_section *section,
                         enum scope scope, const struct cpuset *cpus)
{
    if (scope == SCOPE_CGROUP)
        return section->max_targets;
    if (scope == SCOPE_PROCESS ||
        (scope == SCOPE_CPU && plan->settings.aggregate == AGGREGATE_MACHINE))
        return 1;
    return cpuset_count(cpus);
}

static void check_series(struct planner *planner)
{
    const struct plan *plan = planner->plan;
    size_t series = 0;
    ARRAY_FOR_EACH (group, &plan->groups)
        series += ((*group)->exports.count * (plan->settings.raw ? 2 : 1) + 2) *
                  most_sites(plan, (*group)->section, (*group)->scope, &(*group)->cpus);
    ARRAY_FOR_EACH (formula, &plan->formulas)
        series += most_sites(plan, (*formula)->section, (*formula)->scope, &(*formula)->cpus);
    if (series > PLAN_MAX_SERIES)
        notes_add(planner->notes, LOG_LEVEL_ERROR,
                  "%s: up to %zu series are over the limit of %d; count fewer events, lower "
                  "max_targets or set aggregate = machine",
                  planner->request.config->file, series, PLAN_MAX_SERIES);
}

static void find_cores(struct planner *planner)
{
    ARRAY_FOR_EACH (pmu, &planner->request.machine->pmus)
        if (pmu->kind == PMU_CORE)
            ARRAY_APPEND(&planner->scratch, &planner->cores, pmu);
    if (!planner->cores.count)
        ARRAY_APPEND(&planner->scratch, &planner->cores, NULL);
}

static void place_sections(struct planner *planner, bool pinned)
{
    inherit_groups(planner, pinned);
    ARRAY_FOR_EACH (draft, &planner->drafts) {
        if ((*draft)->config->pinned != pinned)
            continue;
        helpers_add_timers(planner, *draft);
        pack_section(planner, *draft);
    }
}

static void place_wishes(struct planner *planner)
{
    wishes_probe(planner);
    place_sections(planner, true);
    place_sections(planner, false);
    inherit_prune(planner);
    helpers_finish(planner);
    exports_finish(planner);
}

struct plan *plan_build(const struct plan_request *request, struct notes *notes)
{
    struct plan *plan = xcalloc(1, sizeof *plan);
    plan->settings = request->config->collector;
    plan->settings.catalog = (config_list){0};
    plan->next_id = request->previous ? request->previous->next_id : 0;

    size_t errors = notes->errors;
    struct planner planner = {.request = *request, .plan = plan, .notes = notes};
    find_cores(&planner);
    sections_draft(&planner);
    ARRAY_FOR_EACH (draft, &planner.drafts)
        gather_section(&planner, *draft);
    check_labels(&planner);
    if (notes->errors == errors) {
        place_wishes(&planner);
        check_series(&planner);
    }
    arena_free(&planner.scratch);
    if (notes->errors == errors)
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (plan)
        arena_free(&plan->arena);
    free(plan);
}
