#include "listing.h"

#include "base/text.h"
#include "presets/presets.h"

struct list_search {
    struct event_tester *tester;
    const string_list *globs;
    bool in_descriptions;
    json_t *events, *presets, *metrics;
    struct map metric_names;
};

/* Appends to an array of strings, unless the text is there already. */
static void append_once(json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(json_string_value(json_array_get(array, i)), text))
            return;
    json_array_append_new(array, json_text(text));
}

static bool is_wanted(const struct list_search *search, const struct event_name *name)
{
    ARRAY_FOR_EACH (glob, search->globs)
        if (search->in_descriptions ? text_matches(*glob, name->description)
                                    : text_matches(*glob, name->name) ||
                                          (name->alias && text_matches(*glob, name->alias)))
            return true;
    return false;
}

static json_t *add_item(json_t *items, const struct event_name *name)
{
    json_t *item = json_pack("{so so so sb s[] s[]}", "name", json_text(name->name), "source",
                             json_text(name->source), "description", json_text(name->description),
                             "counts", false, "pmus", "reasons");
    json_array_append_new(items, item);
    return item;
}

static void note_outcome(json_t *item, const char *pmu, const char *problem)
{
    if (problem)
        append_once(json_object_get(item, "reasons"), problem);
    else
        json_object_set_new(item, "counts", json_true());
    if (!problem && *pmu)
        append_once(json_object_get(item, "pmus"), pmu);
}

static void add_event(void *context, const struct event_name *name)
{
    struct list_search *search = context;
    if (!is_wanted(search, name))
        return;
    json_t *item = add_item(search->events, name);
    struct arena scratch = {0};
    event_list events = {0};
    struct error err;
    if (!resolver_resolve(search->tester->context->resolver, &scratch, name->name, MODE_ALL,
                          &events, &err))
        note_outcome(item, "", err.text);
    ARRAY_FOR_EACH (event, &events) {
        /* A server has hundreds of uncore units, and those of one kind are alike. */
        const struct error *problem =
            event_tester_ask(search->tester, event->pmu_kind == PMU_UNCORE ? events.items : event);
        note_outcome(item, event->pmu, problem ? problem->text : NULL);
    }
    arena_free(&scratch);
}

static void note_plan(json_t *item, const struct plan *plan, bool is_metric)
{
    json_t *events = json_array(), *metrics = json_array();
    ARRAY_FOR_EACH (group, &plan->groups) {
        ARRAY_FOR_EACH (export, &(*group)->exports) {
            append_once(events, export->event.label);
            if (!is_metric)
                note_outcome(item, export->event.pmu, NULL);
        }
    }
    ARRAY_FOR_EACH (formula, &plan->formulas) {
        append_once(metrics, (*formula)->detail ? (*formula)->detail : (*formula)->name);
        note_outcome(item, (*formula)->pmu, NULL);
    }
    /* A formula that lacks an input adds nothing to that input's own reason. */
    for (int of_metric = 0; of_metric <= 1 && !json_array_size(json_object_get(item, "reasons"));
         of_metric++)
        ARRAY_FOR_EACH (omission, &plan->omissions)
            if (omission->is_metric == of_metric)
                note_outcome(item, "", omission->why);
    json_object_set_new(item, "events", events);
    if (!is_metric)
        json_object_set(item, "metrics", metrics);
    json_decref(metrics);
}

/* Plans a group that holds nothing else, so the answer is the one that `serve` would give. */
static void add_planned(struct list_search *search, const struct event_name *name, const char *expr)
{
    json_t *item = add_item(expr ? search->metrics : search->presets, name);
    if (expr)
        json_object_set_new(item, "expr", json_text(expr));
    struct config config = *search->tester->context->setup.config;
    config.arena = (struct arena){0};
    config.groups.items = NULL;
    config.groups.count = config.groups.capacity = 0;
    struct config_group *group = config_add_group(&config, "list");
    config_list *list = expr ? &group->metrics : &group->presets;
    ARRAY_APPEND(&config.arena, list, (struct config_item){.text = name->name});

    struct notes notes = {0};
    struct plan *plan = event_tester_plan(search->tester, &config, &notes);
    if (plan)
        note_plan(item, plan, expr != NULL);
    ARRAY_FOR_EACH (note, &notes.list)
        if (note->level >= LOG_LEVEL_INFO)
            note_outcome(item, "", note->text);
    plan_free(plan);
    notes_free(&notes);
    arena_free(&config.arena);
}

static void add_metric(struct list_search *search, const char *name, const char *source,
                       const char *help, const char *expr)
{
    struct arena *arena = &search->tester->context->arena;
    const struct event_name named = {name, source, help ? help : "", NULL};
    const char *key = text_lower(arena, name);
    if (map_get(&search->metric_names, key)) /* of two with one name, the planner takes the first */
        return;
    map_put(arena, &search->metric_names, key, key);
    if (is_wanted(search, &named))
        add_planned(search, &named, expr);
}

static void add_preset_metrics(struct list_search *search, const struct preset *preset,
                               const struct pmu *core)
{
    struct command_context *context = search->tester->context;
    preset_rows rows = preset_rows_on(&context->arena, preset, core, context->resolver);
    ARRAY_FOR_EACH (row, &rows)
        if ((*row)->role == PRESET_METRIC)
            add_metric(search, (*row)->name, "preset", (*row)->help, (*row)->text);
}

static void add_metrics(struct list_search *search)
{
    const struct command_context *context = search->tester->context;
    ARRAY_FOR_EACH (metric, &context->setup.config->metrics)
        add_metric(search, metric->name, "config", metric->help, metric->expr);
    for (const struct preset *const *preset = presets; *preset; preset++) {
        ARRAY_FOR_EACH (pmu, &context->setup.machine->pmus)
            if (pmu->kind == PMU_CORE)
                add_preset_metrics(search, *preset, pmu);
        if (!machine_core_pmus(context->setup.machine))
            add_preset_metrics(search, *preset, NULL);
    }
    size_t count;
    const struct catalog_metric *listed = resolver_metrics(context->resolver, &count);
    for (size_t i = 0; i < count; i++)
        add_metric(search, listed[i].name, "catalog", listed[i].description, listed[i].expr);
}

json_t *listing_make(struct event_tester *tester, const string_list *globs, bool in_descriptions)
{
    struct list_search search = {tester,       globs, in_descriptions, json_array(), json_array(),
                                 json_array(), {0}};
    resolver_list(tester->context->resolver, add_event, &search);
    for (const struct preset *const *preset = presets; *preset; preset++) {
        const struct event_name name = {(*preset)->name, "preset", (*preset)->help, "presets"};
        if (is_wanted(&search, &name))
            add_planned(&search, &name, NULL);
    }
    add_metrics(&search);
    return json_pack("{so so so}", "events", search.events, "presets", search.presets, "metrics",
                     search.metrics);
}
