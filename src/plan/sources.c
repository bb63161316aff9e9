/* Ties each formula to the members that feed it, and decides which series it becomes. */
#include "planner.h"

#include "base/buffer.h"
#include "base/text.h"

/* The PMUs behind a formula's inputs. */
struct survey {
    const struct wish *first[PMU_UNCORE + 1]; /* of each kind */
    const struct wish *troubled;
    bool has_level;
};

static struct survey survey_inputs(const struct formula_draft *draft)
{
    struct survey survey = {0};
    for (size_t i = 0; i < draft->formula->expr.inputs.count; i++) {
        ARRAY_FOR_EACH (item, &draft->inputs[i]) {
            const struct wish *wish = *item;
            if (!survey.first[wish->event.pmu_kind])
                survey.first[wish->event.pmu_kind] = wish;
            if (wish->problem && !survey.troubled)
                survey.troubled = wish;
            survey.has_level |= wish->event.snapshot;
        }
    }
    return survey;
}

/* Vendors write a C-state's share as its residency over TSC, and mean the TSC of one CPU in each
 * core or package, not that of every thread. */
static bool is_residency(const struct formula_draft *draft, const struct survey *survey)
{
    const struct wish *unit = survey->first[PMU_UNCORE], *clock = survey->first[PMU_SOFTWARE];
    return draft->from_catalog && !draft->formula->expr.uses_machine_size && unit && clock &&
           text_starts_with(unit->event.pmu, "cstate_") && text_equal(clock->event.pmu, "msr");
}

static bool is_computable(const struct planner *planner, const struct formula_draft *draft,
                          const struct survey *survey, struct error *err)
{
    if (survey->troubled) {
        *err = *survey->troubled->problem;
        return false;
    }
    if (survey->has_level)
        return FAIL(err, CAUSE_UNSUPPORTED, "a level cannot be summed over a window; use PromQL");
    if (is_residency(draft, survey) &&
        !cpuset_contains(&survey->first[PMU_SOFTWARE]->cpus, &survey->first[PMU_UNCORE]->cpus))
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "it needs the TSC of every core or package; widen `cpus`");
    if (draft->formula->section->scope == SCOPE_PROCESS && planner->cores.count > 1 &&
        survey->first[PMU_CORE] && survey->first[PMU_SOFTWARE])
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "a process's software events cannot be split by type of core; count a cgroup");
    return survey->first[PMU_SOFTWARE] || survey->first[PMU_CORE] || survey->first[PMU_UNCORE] ||
           FAIL(err, CAUSE_INVALID, "the formula names no event; add one");
}

/* Whether an earlier formula is this one, and takes the CPUs that it covers away. */
static bool is_repeat(const struct plan *plan, struct plan_formula *formula)
{
    ARRAY_FOR_EACH (item, &plan->formulas) {
        const struct plan_formula *other = *item;
        if (other->slots == formula->slots && text_equal(other->name, formula->name) &&
            text_equal(other->detail ? other->detail : "",
                       formula->detail ? formula->detail : "") &&
            text_equal(other->pmu, formula->pmu) && text_equal(other->mode, formula->mode) &&
            text_equal(other->section->selection, formula->section->selection))
            cpuset_subtract(&formula->cpus, &other->cpus);
    }
    return cpuset_count(&formula->cpus) == 0;
}

/* With `only_pmu`, the formula is over that one uncore unit. */
static void emit(struct planner *planner, const struct formula_draft *draft,
                 const struct plan_formula *shape, const char *only_pmu)
{
    struct arena *arena = &planner->plan->arena;
    struct plan_formula *formula = arena_copy(arena, shape, sizeof *shape);
    if (only_pmu)
        formula->pmu = only_pmu;
    if (is_repeat(planner->plan, formula))
        return;
    struct buffer key = {0};
    for (size_t i = 0; i < formula->expr.inputs.count; i++) {
        buffer_printf(&key, "|%d", formula->expr.inputs.items[i].kind);
        ARRAY_FOR_EACH (wish, &draft->inputs[i]) {
            const struct event *event = &(*wish)->event;
            if (only_pmu && !text_equal(event->pmu, only_pmu))
                continue;
            buffer_printf(&key, ",%s*%g", planner_encoding_key(planner, event),
                          event->formula_scale);
            ARRAY_FOR_EACH (group, &(*wish)->groups)
                ARRAY_APPEND(arena, &formula->sources,
                             (struct plan_source){i, *group, plan_group_find(*group, event),
                                                  event->formula_scale});
        }
    }
    formula->inputs_key = arena_strdup(arena, buffer_text(&key));
    buffer_free(&key);
    ARRAY_APPEND(arena, &planner->plan->formulas, formula);
}

/* The uncore units that each have every input, or none if the inputs are spread over several. */
static wish_list self_contained_units(const struct formula_draft *draft)
{
    wish_list units = {0};
    for (size_t i = 0; i < draft->formula->expr.inputs.count; i++) {
        const wish_list *input = &draft->inputs[i];
        if (!units.count)
            units = *input;
        if (input->count && input->count != units.count)
            return (wish_list){0};
        for (size_t unit = 0; unit < input->count; unit++)
            if (!text_equal(input->items[unit]->event.pmu, units.items[unit]->event.pmu))
                return (wish_list){0};
    }
    return units;
}

static void emit_uncore(struct planner *planner, const struct formula_draft *draft,
                        const struct survey *survey)
{
    struct plan_formula *formula = draft->formula;
    formula->scope = SCOPE_UNCORE;
    formula->pmu = "";
    cpuset_fill(&formula->cpus);
    if (is_residency(draft, survey))
        formula->cpus = survey->first[PMU_UNCORE]->cpus;
    const wish_list units = self_contained_units(draft);
    formula->machine_wide |= !units.count || survey->first[PMU_CORE] || survey->first[PMU_SOFTWARE];
    if (formula->machine_wide) {
        if (survey->first[PMU_CORE] && planner->cores.count > 1)
            formula->pmu = survey->first[PMU_CORE]->event.pmu;
        emit(planner, draft, formula, NULL);
        return;
    }
    ARRAY_FOR_EACH (unit, &units)
        emit(planner, draft, formula, (*unit)->event.pmu);
}

static void omit(struct planner *planner, const struct formula_draft *draft, unsigned line,
                 const struct error *err)
{
    struct arena *arena = &planner->plan->arena;
    const struct plan_formula *formula = draft->formula;
    ARRAY_APPEND(arena, &planner->plan->omissions,
                 (struct plan_omission){
                     .name = formula->detail ? formula->detail : formula->name,
                     .pmu = "",
                     .help = formula->help,
                     .section = formula->section,
                     .scope = formula->section->scope,
                     .origin = planner_origin(planner, line),
                     .is_metric = true,
                     .cause = err->cause,
                     .why = arena_strdup(arena, err->text),
                 });
}

/* Shares are taken of the sum of level 1, so without one category all would be wrong. */
static const struct wish *gap_in_level_one(const struct draft *section, const struct wish *core)
{
    ARRAY_FOR_EACH (other, &section->formulas) {
        if (other->problem || !other->formula->slots || other->formula->detail)
            continue;
        const struct survey survey = survey_inputs(other);
        if (survey.troubled && core && survey.first[PMU_CORE] &&
            text_equal(survey.first[PMU_CORE]->event.pmu, core->event.pmu))
            return survey.troubled;
    }
    return NULL;
}

static void keep_level_one_whole(const struct draft *section, struct formula_draft *draft)
{
    if (draft->problem || !draft->formula->slots)
        return;
    const struct survey survey = survey_inputs(draft);
    const struct wish *gap = gap_in_level_one(section, survey.first[PMU_CORE]);
    if (gap && !survey.troubled)
        draft->problem = gap->problem;
}

static void finish_formula(struct planner *planner, const struct formula_draft *draft)
{
    struct plan_formula *formula = draft->formula;
    const struct survey survey = draft->problem ? (struct survey){0} : survey_inputs(draft);
    const struct wish *lead = survey.first[survey.first[PMU_CORE] ? PMU_CORE : PMU_SOFTWARE];
    struct error err;
    if (draft->problem || !is_computable(planner, draft, &survey, &err)) {
        if (!draft->optional && !(survey.troubled && survey.troubled->optional))
            omit(planner, draft, draft->line, draft->problem ? draft->problem : &err);
    } else if (survey.first[PMU_UNCORE]) {
        emit_uncore(planner, draft, &survey);
    } else if (lead) {
        formula->scope = formula->section->scope;
        formula->pmu = lead->event.pmu;
        formula->cpus = lead->cpus;
        formula->machine_wide &= formula->scope == SCOPE_CPU;
        emit(planner, draft, formula, NULL);
    }
}

void sources_finish(struct planner *planner, const struct draft *draft)
{
    ARRAY_FOR_EACH (formula, &draft->formulas)
        keep_level_one_whole(draft, formula);
    ARRAY_FOR_EACH (formula, &draft->formulas)
        finish_formula(planner, formula);
}
