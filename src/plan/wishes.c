/* Names to wishes, and whether each can be counted here at all. */
#include "planner.h"

#include "base/text.h"

static const struct error *keep_problem(struct planner *planner, const struct error *problem)
{
    return arena_copy(&planner->scratch, problem, sizeof *problem);
}

static struct wish *add_wish(const struct asker *asker, const struct event *event)
{
    struct planner *planner = asker->planner;
    struct wish *wish = ARENA_NEW(&planner->scratch, struct wish);
    wish->event = *event;
    wish->help = event->description;
    wish->line = asker->line;
    wish->optional = asker->optional;
    wish->cpus = pack_template(planner, asker->draft, event).cpus;
    ARRAY_APPEND(&planner->scratch, &asker->draft->wishes, wish);
    return wish;
}

struct wish *wishes_add_problem(const struct asker *asker, const char *label,
                                const struct error *problem)
{
    struct arena *arena = &asker->planner->plan->arena;
    bool on_core = asker->core && problem->cause != CAUSE_UNKNOWN;
    const struct event event = {
        .label = arena_strdup(arena, label),
        .description = "",
        .pmu = on_core ? arena_strdup(arena, asker->core->name) : "",
        .pmu_kind = on_core ? PMU_CORE : PMU_SOFTWARE,
    };
    struct wish *wish = add_wish(asker, &event);
    wish->problem = keep_problem(asker->planner, problem);
    return wish;
}

static bool resolve(const struct asker *asker, const char *spec, event_list *kept,
                    struct error *err)
{
    struct planner *planner = asker->planner;
    event_list events = {0};
    if (!resolver_resolve(planner->request.resolver, &planner->plan->arena, spec,
                          asker->draft->config->mode, &events, err))
        return false;
    ARRAY_FOR_EACH (event, &events)
        if (!asker->core || event->pmu_kind != PMU_CORE || !event->pmu[0] ||
            text_equal(event->pmu, asker->core->name))
            ARRAY_APPEND(&planner->scratch, kept, *event);
    return kept->count || FAIL(err, CAUSE_UNSUPPORTED, "this type of core lacks %s", spec);
}

static wish_list add_resolved(const struct asker *asker, const char *label,
                              const event_list *events, const struct error *err)
{
    struct arena *scratch = &asker->planner->scratch;
    wish_list wishes = {0};
    ARRAY_FOR_EACH (event, events)
        ARRAY_APPEND(scratch, &wishes, add_wish(asker, event));
    ARRAY_FOR_EACH (wish, &wishes)
        (*wish)->per_core_type =
            (*wish)->event.pmu_kind == PMU_CORE && (asker->core || wishes.count > 1);
    if (!events->count)
        ARRAY_APPEND(scratch, &wishes, wishes_add_problem(asker, label, err));
    return wishes;
}

wish_list wishes_add(const struct asker *asker, const char *spec)
{
    event_list events = {0};
    struct error err;
    resolve(asker, spec, &events, &err);
    return add_resolved(asker, spec, &events, &err);
}

wish_list wishes_add_row(const struct asker *asker, const struct preset_row *row)
{
    struct planner *planner = asker->planner;
    if (config_find_event(planner->request.config, row->name))
        return wishes_add(asker, row->name);

    event_list events = {0};
    struct error err = {0};
    string_list specs = text_split(&planner->scratch, row->text, " ");
    ARRAY_FOR_EACH (spec, &specs)
        if (resolve(asker, *spec, &events, &err))
            break;
    if (!events.count && err.cause != CAUSE_PERMISSION)
        error_set(&err, CAUSE_UNSUPPORTED, "this machine has no event for it");
    ARRAY_FOR_EACH (event, &events) {
        const char *restriction = event->exclude_kernel ? ":u" : event->exclude_user ? ":k" : "";
        event->label = arena_printf(&planner->plan->arena, "%s%s", row->name, restriction);
        event->description = row->help ? row->help : event->description;
        if (row->bytes > 0) {
            event->unit = UNIT_BYTES;
            event->scale = row->bytes;
        }
        event->formula_scale = event->scale;
    }
    return add_resolved(asker, row->name, &events, &err);
}

void wishes_export(const wish_list *wishes)
{
    ARRAY_FOR_EACH (wish, wishes)
        (*wish)->exported = true;
}

void wishes_extend(struct planner *planner, wish_list *list, const wish_list *more)
{
    ARRAY_FOR_EACH (wish, more)
        ARRAY_APPEND(&planner->scratch, list, *wish);
}

static bool is_countable(struct planner *planner, const struct plan_section *section,
                         struct wish *wish, struct error *err)
{
    const struct event *event = &wish->event;
    if (event->foreign)
        return FAIL(err, CAUSE_UNSUPPORTED, "%s", event->foreign);
    if (planner->request.machine->whole_cpus_only && section->scope != SCOPE_CPU)
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "this system counts only whole CPUs, not cgroups, processes or commands");
    if (event->pmu_kind == PMU_UNCORE && section->scope != SCOPE_CPU)
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "an uncore unit cannot tell whose work it counts; use a group without cgroups "
                    "or processes");
    int cpu = cpuset_next(&wish->cpus, 0);
    if (cpu < 0) {
        /* Choosing the CPUs of one core type is a choice against the other's PMU. */
        wish->optional |= wish->per_core_type && cpuset_count(&section->cpus) > 0;
        return FAIL(err, CAUSE_OFFLINE,
                    "its CPUs are all offline, isolated or outside `cpus`; widen `cpus` or set "
                    "isolated = count");
    }
    return fit_probe(planner, event, section->scope == SCOPE_PROCESS ? -1 : cpu, err);
}

void wishes_probe(struct planner *planner)
{
    struct error err;
    ARRAY_FOR_EACH (draft, &planner->drafts)
        ARRAY_FOR_EACH (wish, &(*draft)->wishes)
            if (!(*wish)->problem && !is_countable(planner, (*draft)->section, *wish, &err))
                (*wish)->problem = keep_problem(planner, &err);
}
