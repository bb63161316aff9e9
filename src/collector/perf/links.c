#include "links.h"

#include "base/buffer.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct family *const unit_families[] = {
    [UNIT_EVENTS] = &family_events,
    [UNIT_SECONDS] = &family_seconds,
    [UNIT_BYTES] = &family_bytes,
    [UNIT_JOULES] = &family_joules,
};

enum amount {
    AMOUNT_SCALED,
    AMOUNT_RAW,
    AMOUNT_SCALED_DIFFERENCE,
    AMOUNT_RAW_DIFFERENCE,
    AMOUNT_LEVEL,
    AMOUNT_ENABLED,
    AMOUNT_RUNNING,
    AMOUNT_INPUT
};

/* It has no padding, so links can be compared as bytes. */
struct link {
    struct series *series;
    uint16_t member, subtrahend;
    enum amount amount;
};

/* Only an input has a source. To keep links small, the sources come after them, in their order. */
struct links {
    uint32_t count, inputs, holders;
    struct link items[];
};

static const struct plan_source *const *sources_of(const struct links *links)
{
    return (const void *)(links->items + links->count);
}

/* The health that tells of an omission, or NULL if it needs none. */
static struct health *health_of(struct store *store, const struct plan_omission *item)
{
    const struct health *known =
        store_find_health(store, item->scope, item->pmu, item->slots ? "topdown" : item->name);
    if (item->is_metric) /* where top-down is down as a whole, its formulas go without saying */
        return item->slots && known && known->lasting
                   ? NULL
                   : store_metric_health(store, item->scope, item->pmu, item->name, item->help);
    return item->counted_elsewhere && known
               ? NULL
               : store_declare_health(store, item->scope, item->pmu, item->name,
                                      item->section->name, item->help);
}

static struct health *formula_health(struct store *store, const struct plan_formula *formula)
{
    return formula->slots ? store_find_health(store, formula->scope, formula->pmu, "topdown")
                          : store_metric_health(store, formula->scope, formula->pmu, formula->name,
                                                formula->help);
}

void links_declare_health(struct store *store, const struct plan *plan)
{
    store_set_sections(store, &plan->section_names);
    store_clear_family(store, &family_event_up);
    store_clear_family(store, &family_metric_up);
    ARRAY_FOR_EACH (group, &plan->groups)
        ARRAY_FOR_EACH (item, &(*group)->exports)
            store_declare_health(store, (*group)->scope, item->event.pmu, item->event.label,
                                 (*group)->name, item->help)
                ->required |= (*group)->required;
    ARRAY_FOR_EACH (formula, &plan->formulas)
        formula_health(store, *formula);
    ARRAY_FOR_EACH (item, &plan->omissions) {
        struct health *health = health_of(store, item);
        if (!health)
            continue;
        health->lasting = true;
        health->problem = item->cause;
        health->why = item->why;
    }
}

struct linker {
    struct store *store;
    const struct attachment *at;
    struct series_owners *owners;
    struct arena scratch;
    ARRAY(struct link) links;
    ARRAY(const struct plan_source *) sources;
};

/* Whether this group's selection is the first to feed the series on this CPU. */
static bool owns(const struct linker *linker, const struct series *series)
{
    struct series_owners *owners = linker->owners;
    if (!owners)
        return true;
    const char *selection = linker->at->group->section->selection;
    const char *key = arena_printf(&owners->arena, "%p %d", (const void *)series, linker->at->cpu);
    const char *owner = map_get(&owners->by_series_and_cpu, key);
    if (!owner)
        map_put(&owners->arena, &owners->by_series_and_cpu, key, selection);
    return !owner || text_equal(owner, selection);
}

static bool covers(const struct cpuset *cpus, const struct attachment *at)
{
    return !cpus || at->cpu < 0 || cpuset_has(cpus, at->cpu);
}

/* Returns false if the series takes no part from this group. */
static bool add_link(struct linker *linker, struct part part, struct link link,
                     const struct section_chain *asked_by)
{
    const struct attachment *at = linker->at;
    for (; asked_by; asked_by = asked_by->rest)
        if (at->group->scope == SCOPE_UNCORE || covers(&asked_by->section->cpus, at))
            ARRAY_APPEND(&linker->scratch, &part.sections, asked_by->section->name);
    part.id.target = part.id.target ? part.id.target : &linker->at->target;
    if (!(link.series = store_add_part(linker->store, &part)))
        return false;
    if (!owns(linker, link.series)) {
        store_remove_part(linker->store, link.series);
        return false;
    }
    ARRAY_APPEND(&linker->scratch, &linker->links, link);
    return true;
}

static void link_export(struct linker *linker, const struct plan_export *export, bool raw)
{
    const struct event *event = &export->event;
    const struct plan_group *group = linker->at->group;
    struct series_id id = {event->snapshot ? &family_level : unit_families[event->unit],
                           .labels = LABELS(event->pmu, event->label)};
    struct health *health =
        store_find_health(linker->store, group->scope, event->pmu, event->label);
    struct link link = {.member = (uint16_t) export->member, .subtrahend = export->subtrahend};
    link.amount = event->snapshot         ? AMOUNT_LEVEL
                  : export->is_difference ? AMOUNT_SCALED_DIFFERENCE
                                          : AMOUNT_SCALED;
    add_link(linker, (struct part){id, event->scale, .health = health}, link, export->asked_by);
    id.family = &family_raw_events;
    link.amount = export->is_difference ? AMOUNT_RAW_DIFFERENCE : AMOUNT_RAW;
    if (raw && !event->snapshot)
        add_link(linker, (struct part){id, .scale = 1}, link, export->asked_by);
}

static void link_input(struct linker *linker, const struct plan_formula *formula,
                       const struct plan_source *source, uint64_t now)
{
    const struct target machine = target_unlabelled(formula->scope);
    struct part part = {
        .health = formula_health(linker->store, formula), .formula = formula, .since = now};
    part.id = (struct series_id){&family_metric, formula->machine_wide ? &machine : NULL,
                                 .labels = LABELS(formula->pmu, formula->mode, formula->name,
                                                  formula->detail, formula->cause)};
    if (formula->slots)
        part.id.family = formula->cause    ? &family_cause_slots
                         : formula->detail ? &family_detail_slots
                                           : &family_slots;
    const struct link link = {.member = (uint16_t)source->member, .amount = AMOUNT_INPUT};
    if (add_link(linker, part, link, formula->asked_by))
        ARRAY_APPEND(&linker->scratch, &linker->sources, source);
}

static struct links *share_or_copy(const struct linker *linker, struct links *neighbour)
{
    struct buffer bytes = {0};
    buffer_append(&bytes, linker->links.items, linker->links.count * sizeof(struct link));
    buffer_append(&bytes, (const void *)linker->sources.items,
                  linker->sources.count * sizeof *linker->sources.items);
    struct links *links = neighbour;
    if (!links || links->count != linker->links.count || links->inputs != linker->sources.count ||
        memcmp(links->items, buffer_text(&bytes), bytes.length) != 0) {
        links = xcalloc(1, sizeof *links + bytes.length);
        *links = (struct links){(uint32_t)linker->links.count, (uint32_t)linker->sources.count, 0};
        memcpy(links->items, buffer_text(&bytes), bytes.length);
    }
    links->holders++;
    buffer_free(&bytes);
    return links;
}

struct links *links_new(struct store *store, const struct plan *plan, const struct attachment *at,
                        uint64_t now, struct links *neighbour, struct series_owners *owners)
{
    struct linker linker = {store, at, .owners = owners};
    ARRAY_FOR_EACH (export, &at->group->exports)
        if (!export->health_only && covers(export->cpus, at))
            link_export(&linker, export, plan->settings.raw);
    ARRAY_FOR_EACH (formula, &plan->formulas)
        ARRAY_FOR_EACH (source, &(*formula)->sources)
            if (source->group == at->group && covers(&(*formula)->cpus, at))
                link_input(&linker, *formula, source, now);
    bool timed = !at->group->support && !at->group->hidden;
    for (enum amount time = AMOUNT_ENABLED; time <= AMOUNT_RUNNING && timed; time++) {
        const struct series_id id = {time == AMOUNT_ENABLED ? &family_enabled : &family_running,
                                     .labels = LABELS(at->group->pmu, at->group->name)};
        add_link(&linker, (struct part){id, .scale = 1e-9}, (struct link){.amount = time},
                 at->group->asked_by);
    }

    struct links *links = share_or_copy(&linker, neighbour);
    arena_free(&linker.scratch);
    return links;
}

void links_free(struct links *links, struct store *store)
{
    for (size_t i = 0; i < links->count; i++)
        store_remove_part(store, links->items[i].series);
    if (!--links->holders)
        free(links);
}

/* A group's members are read one after another, so the one that is subtracted can be ahead. */
static wide difference(wide amount, wide subtrahend)
{
    return amount > subtrahend ? amount - subtrahend : 0;
}

static void add_input(struct series *series, const struct plan_source *source,
                      const struct increment *increment, const struct part_report *report)
{
    series_add_input(series, source->input, (double)increment->scaled * source->scale, report);
}

void links_report(const struct links *links, const struct group_counts *counts)
{
    /* The times are shown for a starved group too: they are how its coverage of 0 can be seen. */
    enum part_state without = counts->report.state == PART_FAILED ? PART_FAILED : PART_GONE;
    const struct part_report times = {.state = counts->has_times ? PART_COUNTED : without};
    const struct link *end = links->items + links->count;
    const struct plan_source *const *source = sources_of(links);
    for (const struct link *link = links->items; link < end; link++) {
        if (end - link > 16)
            series_prefetch(link[16].series);
        const struct increment *increment = &counts->increments[link->member],
                               *less = &counts->increments[link->subtrahend];
        const struct part_report *report =
            counts->members_differ ? &counts->member_reports[link->member] : &counts->report;
        if (link->amount == AMOUNT_SCALED)
            series_add(link->series, increment->scaled, report);
        else if (link->amount == AMOUNT_INPUT)
            add_input(link->series, *source++, increment, report);
        else if (link->amount == AMOUNT_RAW)
            series_add(link->series, increment->raw, report);
        else if (link->amount == AMOUNT_SCALED_DIFFERENCE)
            series_add(link->series, difference(increment->scaled, less->scaled), report);
        else if (link->amount == AMOUNT_RAW_DIFFERENCE)
            series_add(link->series, difference(increment->raw, less->raw), report);
        else if (link->amount == AMOUNT_LEVEL)
            series_add(link->series, report->state == PART_GONE ? 0 : counts->values[link->member],
                       report);
        else
            series_add(link->series,
                       link->amount == AMOUNT_ENABLED ? counts->report.enabled
                                                      : counts->report.running,
                       &times);
    }
}
