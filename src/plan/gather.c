/* Walks a section's events, presets and metrics. */
#include "planner.h"

#include "base/text.h"

#include <string.h>

static bool has_event(void *context, const char *name)
{
    return resolver_has(context, name);
}

preset_rows gather_rows(const struct asker *asker, const struct preset *preset)
{
    return preset_select(&asker->planner->scratch, preset,
                         asker->core ? asker->core->core_design : "", has_event,
                         asker->planner->request.resolver);
}

const struct preset_row *gather_find_row(const struct asker *asker, const char *name,
                                         enum preset_role role, preset_rows *beside)
{
    for (const struct preset *const *preset = presets; *preset; preset++) {
        *beside = gather_rows(asker, *preset);
        ARRAY_FOR_EACH (row, beside)
            if ((*row)->role == role && text_equal_nocase((*row)->name, name))
                return *row;
    }
    return NULL;
}

static struct asker on_core(const struct asker *asker, const struct pmu *core)
{
    struct asker bound = *asker;
    bound.core = core;
    return bound;
}

/* A preset's event names work in `events` too. */
static wish_list add_event(const struct asker *asker, const char *spec)
{
    struct planner *planner = asker->planner;
    wish_list wishes = {0};
    if (!resolver_knows(planner->request.resolver, spec)) {
        ARRAY_FOR_EACH (core, &planner->cores) {
            const struct asker bound = on_core(asker, *core);
            preset_rows beside;
            const struct preset_row *row = gather_find_row(&bound, spec, PRESET_EVENT, &beside);
            const wish_list more = row ? wishes_add_row(&bound, row) : (wish_list){0};
            wishes_extend(planner, &wishes, &more);
        }
    }
    return wishes.count ? wishes : wishes_add(asker, spec);
}

static void gather_events(const struct asker *asker, const char *item)
{
    struct planner *planner = asker->planner;
    string_list specs = {0};
    wish_list wishes = {0};
    struct error err;
    if (!event_spec_members(&planner->scratch, item, &specs, &err))
        wishes_add_problem(asker, item, &err)->exported = true;
    ARRAY_FOR_EACH (spec, &specs) {
        const wish_list more = add_event(asker, *spec);
        wishes_extend(planner, &wishes, &more);
    }
    wishes_export(&wishes);
    if (item[0] == '{')
        ARRAY_APPEND(&planner->scratch, &asker->draft->strict, wishes);
}

static void add_notice(const struct asker *asker, const char *name, const char *text)
{
    struct error err;
    error_set(&err, CAUSE_UNSUPPORTED, "%s", text);
    wishes_add_problem(asker, name, &err)->exported = true;
}

static bool is_ruled_out(const preset_rows *rows, const struct preset *preset)
{
    ARRAY_FOR_EACH (row, rows)
        if ((*row)->role == PRESET_NOTICE && text_equal((*row)->name, preset->name))
            return true;
    return false;
}

static void gather_preset(const struct asker *asker, const struct preset *preset)
{
    struct planner *planner = asker->planner;
    const preset_rows rows = gather_rows(asker, preset);
    if (asker->optional && is_ruled_out(&rows, preset))
        return;
    if (!rows.count)
        add_notice(asker, preset->name, "this CPU has no events for the preset");

    /* The categories of level 1 add up only if they are measured at the same moments. */
    size_t level_one = asker->draft->related.count;
    ARRAY_APPEND(&planner->scratch, &asker->draft->related, (wish_list){0});
    ARRAY_FOR_EACH (item, &rows) {
        const struct preset_row *row = *item;
        if (row->role == PRESET_NOTICE && text_equal(row->name, preset->name)) {
            add_notice(asker, row->name, row->text);
        } else if (row->role == PRESET_NOTICE && !asker->optional) {
            notes_add(planner->notes, LOG_LEVEL_INFO, "preset %s: %s", preset->name, row->text);
        } else if (row->role == PRESET_EVENT) {
            const wish_list wishes = wishes_add_row(asker, row);
            wishes_export(&wishes);
        } else if (row->role == PRESET_METRIC) {
            if (config_find_metric(planner->request.config, row->name))
                formulas_add_named(asker, row->name);
            else
                formulas_add_row(asker, row, &rows);
        } else if (row->role == PRESET_SLOTS) {
            const wish_list inputs = formulas_add_row(asker, row, &rows);
            if (strchr(row->name, '/'))
                continue;
            ARRAY_FOR_EACH (input, &inputs)
                (*input)->health_label = preset->name;
            wishes_extend(planner, &asker->draft->related.items[level_one], &inputs);
        }
    }
}

static void gather_presets(struct asker asker, const config_list *names)
{
    ARRAY_FOR_EACH (name, names) {
        const struct preset *preset = preset_find(name->text);
        asker.line = name->line;
        ARRAY_FOR_EACH (core, &asker.planner->cores) {
            asker.core = *core;
            if (preset)
                gather_preset(&asker, preset);
        }
    }
}

static void omit_unknown_metric(const struct asker *asker, const char *name)
{
    struct planner *planner = asker->planner;
    struct suggestion suggestion = {.typed = name};
    bool elsewhere = false;
    ARRAY_FOR_EACH (metric, &planner->request.config->metrics)
        suggestion_offer(&suggestion, metric->name);
    for (const struct preset *const *preset = presets; *preset; preset++) {
        const preset_rows rows = preset_all_rows(&planner->scratch, *preset);
        ARRAY_FOR_EACH (item, &rows) {
            const struct preset_row *row = *item;
            if (row->role == PRESET_METRIC)
                suggestion_offer(&suggestion, row->name);
            elsewhere |= row->role == PRESET_METRIC && text_equal_nocase(row->name, name);
        }
    }
    size_t count;
    const struct catalog_metric *metrics = resolver_metrics(planner->request.resolver, &count);
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&suggestion, metrics[i].name);

    struct arena *arena = &planner->plan->arena;
    const char *remedy =
        suggestion.text[0] ? suggestion.text : "; define it in a [metric] section or add a catalog";
    ARRAY_APPEND(arena, &planner->plan->omissions,
                 (struct plan_omission){
                     .name = arena_strdup(arena, name),
                     .pmu = "",
                     .help = "",
                     .section = asker->draft->section,
                     .scope = asker->draft->section->scope,
                     .origin = planner_origin(planner, asker->line),
                     .is_metric = true,
                     .cause = elsewhere ? CAUSE_UNSUPPORTED : CAUSE_UNKNOWN,
                     .why = elsewhere
                                ? "this CPU has no events for the metric"
                                : arena_printf(arena, "unknown metric \"%s\"%s", name, remedy),
                 });
}

static bool is_for_other_cores(const struct planner *planner, const struct wish *wish)
{
    return wish->problem && wish->problem->cause == CAUSE_UNSUPPORTED &&
           resolver_has(planner->request.resolver, wish->event.label);
}

/* As with an event, a type of core that lacks an input is no fault while another has them all. */
static void gather_metric(const struct asker *asker, const char *name)
{
    struct planner *planner = asker->planner;
    const wish_list *wishes = &asker->draft->wishes;
    wish_list lacking = {0};
    bool known = false, whole = false;
    ARRAY_FOR_EACH (core, &planner->cores) {
        const struct asker bound = on_core(asker, *core);
        size_t first = wishes->count, lacked = lacking.count;
        if (!formulas_add_named(&bound, name))
            continue;
        for (size_t i = first; i < wishes->count; i++)
            if (is_for_other_cores(planner, wishes->items[i]))
                ARRAY_APPEND(&planner->scratch, &lacking, wishes->items[i]);
        known = true;
        whole |= lacking.count == lacked;
    }
    ARRAY_FOR_EACH (wish, &lacking)
        (*wish)->optional |= whole;
    if (!known)
        omit_unknown_metric(asker, name);
}

void gather_section(struct planner *planner, struct draft *draft)
{
    struct asker asker = {.planner = planner, .draft = draft};
    ARRAY_FOR_EACH (item, &draft->config->events) {
        asker.line = item->line;
        gather_events(&asker, item->text);
    }
    gather_presets(asker, &draft->config->presets);
    ARRAY_FOR_EACH (item, &draft->config->metrics) {
        asker.line = item->line;
        gather_metric(&asker, item->text);
    }
    asker.optional = true;
    gather_presets(asker, &draft->config->optional_presets);
    if (draft->config->together) {
        draft->strict.count = 0;
        ARRAY_APPEND(&planner->scratch, &draft->strict, draft->wishes);
    }
}
