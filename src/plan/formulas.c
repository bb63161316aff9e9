/* Compiles a formula for one type of core, and wishes for its inputs. */
#include "planner.h"

#include "base/text.h"

#include <string.h>

struct definition {
    const char *name, *text, *help;
    uint64_t window;
    double scale;
    unsigned line;
    bool slots, from_preset, from_catalog;
};

struct binding {
    const struct asker *asker;
    preset_rows rows; /* of the presets that the formula draws on */
    bool catalog_first;
};

static const struct preset_row *find_row(const preset_rows *rows, const char *name,
                                         enum preset_role role)
{
    ARRAY_FOR_EACH (row, rows)
        if ((*row)->role == role && text_equal_nocase((*row)->name, name))
            return *row;
    return NULL;
}

static const struct catalog_metric *find_in_catalog(const struct asker *asker, const char *name)
{
    return resolver_metric(asker->planner->request.resolver, name,
                           asker->core ? asker->core->name : "");
}

/* Naming a preset's metric or event brings that preset's other names into view. */
static const struct preset_row *draw_on_preset(struct binding *binding, const char *name,
                                               enum preset_role role)
{
    const struct preset_row *row = find_row(&binding->rows, name, role);
    preset_rows beside;
    if (!row && (row = gather_find_row(binding->asker, name, role, &beside)))
        ARRAY_FOR_EACH (other, &beside)
            ARRAY_APPEND(&binding->asker->planner->scratch, &binding->rows, *other);
    return row;
}

static const char *find_formula(struct binding *binding, const char *name)
{
    const struct preset_row *row = find_row(&binding->rows, name, PRESET_TERM);
    if (row)
        return row->text;
    const struct catalog_metric *listed = find_in_catalog(binding->asker, name);
    if (listed && binding->catalog_first)
        return listed->expr;
    const struct config_metric *own =
        config_find_metric(binding->asker->planner->request.config, name);
    if (own)
        return own->expr;
    row = draw_on_preset(binding, name, PRESET_METRIC);
    return row ? row->text : listed ? listed->expr : NULL;
}

static bool has_event(void *context, const char *name)
{
    const struct binding *binding = context;
    return resolver_has(binding->asker->planner->request.resolver, name);
}

static enum expr_meaning lookup(void *context, const char *name, const char **formula)
{
    struct binding *binding = context;
    if (find_row(&binding->rows, name, PRESET_EVENT))
        return EXPR_INPUT;
    if ((*formula = find_formula(binding, name)))
        return EXPR_FORMULA;
    bool known = resolver_knows(binding->asker->planner->request.resolver, name) ||
                 draw_on_preset(binding, name, PRESET_EVENT);
    return known ? EXPR_INPUT : EXPR_UNKNOWN;
}

static double literal(void *context, const char *name)
{
    const struct asker *asker = ((struct binding *)context)->asker;
    return literal_value(asker->planner->request.machine, asker->core, name);
}

static bool cpuid_matches(void *context, const char *pattern)
{
    const struct asker *asker = ((struct binding *)context)->asker;
    return asker->core && pmu_matches_cpuid(asker->core, pattern);
}

/* A name in a formula may have been meant as a metric. */
static void suggest_metric(const struct asker *asker, struct wish *wish)
{
    struct suggestion suggestion = {.typed = wish->event.label};
    ARRAY_FOR_EACH (metric, &asker->planner->request.config->metrics)
        suggestion_offer(&suggestion, metric->name);
    if (!suggestion.text[0])
        return;
    struct error *problem = ARENA_NEW(&asker->planner->scratch, struct error);
    error_set(problem, CAUSE_UNKNOWN, "unknown name \"%s\"%s", suggestion.typed, suggestion.text);
    wish->problem = problem;
}

static wish_list wish_for_input(const struct binding *binding, const struct definition *definition,
                                const struct expr_input *input)
{
    const struct asker *asker = binding->asker;
    if (input->kind == EXPR_DURATION)
        return (wish_list){0};
    const struct preset_row *row = find_row(&binding->rows, input->name, PRESET_EVENT);
    wish_list wishes = row ? wishes_add_row(asker, row) : wishes_add(asker, input->name);
    if (row || !definition->from_preset)
        wishes_export(&wishes);
    struct wish *first = wishes.items[0];
    if (first->problem && first->problem->cause == CAUSE_UNKNOWN) {
        static const struct error lacking = {CAUSE_UNSUPPORTED, "this machine has no event for it"};
        if (definition->from_preset)
            first->problem = &lacking;
        else
            suggest_metric(asker, first);
    }
    return wishes;
}

static struct plan_formula *new_formula(const struct asker *asker,
                                        const struct definition *definition)
{
    struct arena *arena = &asker->planner->plan->arena;
    const char *detail = definition->slots ? strchr(definition->name, '/') : NULL;
    struct plan_formula *formula = ARENA_NEW(arena, struct plan_formula);
    *formula = (struct plan_formula){
        .slots = definition->slots,
        .name = arena_strndup(arena, definition->name,
                              detail ? (size_t)(detail - definition->name) : SIZE_MAX),
        .detail = detail ? arena_strdup(arena, detail + 1) : NULL,
        .help = arena_strdup(arena, definition->help ? definition->help : ""),
        .mode = mode_name(asker->draft->config->mode),
        .section = asker->draft->section,
        .window = definition->window,
        .scale = definition->scale,
    };
    return formula;
}

static wish_list add_formula(const struct asker *outer, const struct definition *definition,
                             const preset_rows *beside)
{
    struct planner *planner = outer->planner;
    struct asker asker = *outer;
    asker.line = definition->line ? definition->line : outer->line;
    struct binding binding = {.asker = &asker, .catalog_first = definition->from_catalog};
    ARRAY_FOR_EACH (row, beside)
        ARRAY_APPEND(&planner->scratch, &binding.rows, *row);

    struct formula_draft draft = {.formula = new_formula(&asker, definition),
                                  .line = asker.line,
                                  .optional = asker.optional,
                                  .from_catalog = definition->from_catalog};
    struct expr *expr = &draft.formula->expr;
    const struct expr_scope scope = {&binding, lookup, literal, has_event, cpuid_matches};
    wish_list all = {0};
    struct error err;
    if (expr_compile(&planner->plan->arena, definition->name, definition->text, &scope, expr,
                     &err)) {
        /* A vendor's formula that divides by #num_packages expects counts of the whole machine. */
        draft.formula->machine_wide = definition->from_catalog && expr->uses_machine_size;
        draft.inputs = arena_alloc(&planner->scratch, expr->inputs.count * sizeof *draft.inputs);
        for (size_t i = 0; i < expr->inputs.count; i++) {
            draft.inputs[i] = wish_for_input(&binding, definition, &expr->inputs.items[i]);
            wishes_extend(planner, &all, &draft.inputs[i]);
        }
        static const struct error moot = {CAUSE_UNSUPPORTED, "this machine lacks what it measures"};
        if (definition->from_catalog && !all.count) /* such as "... if #has_pmem else 0" */
            draft.problem = &moot;
    } else {
        draft.problem = arena_copy(&planner->scratch, &err, sizeof err);
    }
    ARRAY_APPEND(&planner->scratch, &asker.draft->related, all);
    ARRAY_APPEND(&planner->scratch, &asker.draft->formulas, draft);
    return all;
}

wish_list formulas_add_row(const struct asker *asker, const struct preset_row *row,
                           const preset_rows *beside)
{
    const struct definition definition = {
        .name = row->name,
        .text = row->text,
        .help = row->help,
        .window = CONFIG_DEFAULT_WINDOW,
        .scale = 1,
        .slots = row->role == PRESET_SLOTS,
        .from_preset = true,
    };
    return add_formula(asker, &definition, beside);
}

bool formulas_add_named(const struct asker *asker, const char *name)
{
    const struct config_metric *own = config_find_metric(asker->planner->request.config, name);
    const struct catalog_metric *listed = find_in_catalog(asker, name);
    preset_rows beside;
    const struct preset_row *row = gather_find_row(asker, name, PRESET_METRIC, &beside);
    if (own)
        add_formula(asker,
                    &(struct definition){own->name, own->expr, own->help, own->window, .scale = 1,
                                         .line = own->line},
                    &(preset_rows){0});
    else if (row)
        formulas_add_row(asker, row, &beside);
    else if (listed)
        add_formula(asker,
                    &(struct definition){listed->name, listed->expr, listed->description,
                                         CONFIG_DEFAULT_WINDOW, listed->scale,
                                         .from_catalog = true},
                    &(preset_rows){0});
    return own || row || listed;
}
