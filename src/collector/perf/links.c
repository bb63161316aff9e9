#include "links.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct family *const unit_families[] = {
    [UNIT_EVENTS] = &family_events,
    [UNIT_SECONDS] = &family_seconds,
    [UNIT_BYTES] = &family_bytes,
    [UNIT_JOULES] = &family_joules,
};

/* One for each event, PMU and scope. */
struct event_health {
    struct health health;
    struct series *series;
    bool lacks_formulas;       /* it stands for top-down, and no set has been found for it */
    struct event_health *next; /* with the same event */
};

/* A member of a group as an input of a formula. */
struct formula_use {
    const struct plan_formula *formula;
    const struct plan_source *source;
    const struct event_health *health; /* NULL for a metric */
};

struct group_uses {
    struct event_health **health; /* for each export */
    ARRAY(struct formula_use) formulas;
};

struct plan_links {
    struct arena arena;
    const struct plan *plan;
    struct map health_by_event;
    ARRAY(struct event_health *) health;
    struct group_uses *groups; /* for each of the plan's */
};

enum amount {
    AMOUNT_SCALED,
    AMOUNT_RAW,
    AMOUNT_LEVEL,
    AMOUNT_ENABLED,
    AMOUNT_RUNNING,
    AMOUNT_INPUT
};

/* It has no padding, so links can be compared as bytes. */
struct link {
    struct series *series;
    const struct plan_source *source; /* for an input */
    uint32_t member;
    enum amount amount;
};

struct links {
    size_t count, holders;
    struct link items[];
};

static struct event_health *find_health(struct plan_links *self, struct health wanted)
{
    struct event_health *first = map_get(&self->health_by_event, wanted.event);
    for (struct event_health *known = first; known; known = known->next)
        if (known->health.scope == wanted.scope && text_equal(known->health.pmu, wanted.pmu))
            return known;
    struct event_health *added = ARENA_NEW(&self->arena, struct event_health);
    *added = (struct event_health){wanted, .next = first};
    map_put(&self->arena, &self->health_by_event, wanted.event, added);
    ARRAY_APPEND(&self->arena, &self->health, added);
    return added;
}

static struct group_uses *uses_of(const struct plan_links *self, const struct plan_group *group)
{
    size_t index = 0;
    while (self->plan->groups.items[index] != group)
        index++;
    return &self->groups[index];
}

static void note_exports(struct plan_links *self, const struct plan_group *group)
{
    struct event_health **list = arena_alloc(&self->arena, group->exports.count * sizeof *list);
    uses_of(self, group)->health = list;
    for (size_t i = 0; i < group->exports.count; i++) {
        const struct plan_export *export = &group->exports.items[i];
        list[i] =
            find_health(self, (struct health){export->event.label, export->event.pmu, group->name,
                                              export->help, .scope = group->scope});
        list[i]->health.required |= group->required;
        list[i]->lacks_formulas |= export->health_only;
    }
}

static void note_formula(struct plan_links *self, const struct plan_formula *formula)
{
    struct event_health *health = NULL;
    if (formula->slots) {
        health = find_health(self, (struct health){"topdown", formula->pmu, formula->section->name,
                                                   "", .scope = formula->scope});
        health->lacks_formulas = false;
    }
    ARRAY_FOR_EACH (source, &formula->sources)
        ARRAY_APPEND(&self->arena, &uses_of(self, source->group)->formulas,
                     (struct formula_use){formula, source, health});
}

static void note_omission(struct plan_links *self, const struct plan_omission *omission)
{
    size_t known = self->health.count;
    struct event_health *found =
        find_health(self, (struct health){omission->name, omission->pmu, omission->section->name,
                                          omission->help, .scope = omission->scope});
    if (self->health.count > known || !omission->made_good) {
        found->health.problem = omission->cause;
        found->health.why = omission->why;
    }
}

struct plan_links *plan_links_new(struct store *store, const struct plan *plan,
                                  struct plan_links *previous)
{
    struct plan_links *self = xcalloc(1, sizeof *self);
    self->plan = plan;
    self->groups = arena_alloc(&self->arena, plan->groups.count * sizeof *self->groups);
    ARRAY_FOR_EACH (group, &plan->groups)
        note_exports(self, *group);
    ARRAY_FOR_EACH (formula, &plan->formulas)
        note_formula(self, *formula);
    ARRAY_FOR_EACH (omission, &plan->omissions)
        if (!omission->is_metric)
            note_omission(self, omission);

    for (size_t i = 0; previous && i < previous->health.count; i++)
        store_remove_part(store, previous->health.items[i]->series);
    plan_links_free(previous);
    ARRAY_FOR_EACH (item, &self->health) {
        struct health *health = &(*item)->health;
        if ((*item)->lacks_formulas && !health->problem) {
            health->problem = CAUSE_UNSUPPORTED;
            health->why =
                "an event that it needs cannot be counted; \"pmu-exporter check\" tells which";
        }
        (*item)->series = store_add_health(store, health);
    }
    return self;
}

void plan_links_free(struct plan_links *plan_links)
{
    if (plan_links)
        arena_free(&plan_links->arena);
    free(plan_links);
}

static void add_link(struct store *store, struct links *links, const struct part *part,
                     struct link link)
{
    if ((link.series = store_add_part(store, part)))
        links->items[links->count++] = link;
}

static void link_export(struct store *store, struct links *links, struct part part,
                        const struct plan_export *export, bool raw)
{
    const struct event *event = &export->event;
    part.id = (struct series_id){event->snapshot ? &family_level : unit_families[event->unit],
                                 part.id.target,
                                 {event->pmu, event->label}};
    part.scale = event->scale;
    struct link link = {.member = (uint32_t) export->member,
                        .amount = event->snapshot ? AMOUNT_LEVEL : AMOUNT_SCALED};
    add_link(store, links, &part, link);
    link.amount = AMOUNT_RAW;
    part.id.family = &family_raw_events;
    if (raw && !event->snapshot)
        add_link(store, links, &(struct part){part.id, 1, .owner = part.owner}, link);
}

static bool covers(const struct cpuset *cpus, int cpu)
{
    return !cpus || cpu < 0 || cpuset_has(cpus, cpu);
}

struct links *links_new(struct store *store, const struct plan_links *plan_links,
                        const struct attachment *attachment, uint64_t now, struct links *neighbour)
{
    const struct plan_group *group = attachment->group;
    const struct group_uses *uses = uses_of(plan_links, group);
    size_t most = 2 * group->exports.count + uses->formulas.count + 2;
    struct links *links = xcalloc(1, sizeof *links + most * sizeof(struct link));
    struct part part = {.id.target = &attachment->target, .owner = group->section->selection};
    for (size_t i = 0; i < group->exports.count; i++) {
        const struct plan_export *export = &group->exports.items[i];
        part.health = uses->health[i]->series;
        if (!export->health_only && covers(export->cpus, attachment->cpu))
            link_export(store, links, part, export, plan_links->plan->settings.raw);
    }
    ARRAY_FOR_EACH (use, &uses->formulas) {
        const struct plan_formula *formula = use->formula;
        const struct target machine = target_unlabelled(formula->scope);
        const struct part input = {
            .id.target = formula->machine_wide ? &machine : &attachment->target,
            .owner = formula->section->selection,
            .health = use->health ? use->health->series : NULL,
            .formula = formula,
            .since = now,
        };
        if (covers(&formula->cpus, attachment->cpu))
            add_link(store, links, &input,
                     (struct link){NULL, use->source, (uint32_t)use->source->member, AMOUNT_INPUT});
    }
    if (!group->support) {
        part = (struct part){
            .id = {&family_enabled, &attachment->target, {group->pmu, group->name}}, .scale = 1e-9};
        add_link(store, links, &part, (struct link){.amount = AMOUNT_ENABLED});
        part.id.family = &family_running;
        add_link(store, links, &part, (struct link){.amount = AMOUNT_RUNNING});
    }

    size_t size = links->count * sizeof(struct link);
    if (neighbour && neighbour->count == links->count &&
        memcmp(neighbour->items, links->items, size) == 0) {
        free(links);
        links = neighbour;
    } else {
        links = xrealloc(links, sizeof *links + size);
    }
    links->holders++;
    return links;
}

void links_free(struct links *links, struct store *store)
{
    for (size_t i = 0; store && i < links->count; i++)
        store_remove_part(store, links->items[i].series);
    if (!--links->holders)
        free(links);
}

void links_report(const struct links *links, const struct group_counts *counts)
{
    const struct part_report *report = &counts->report;
    /* The times are shown for a starved group too: they are how its coverage of 0 can be seen. */
    const struct part_report times = {.state = counts->has_times ? PART_COUNTED : PART_GONE};
    for (const struct link *link = links->items; link < links->items + links->count; link++) {
        const struct increment *increment = &counts->increments[link->member];
        if (link->amount == AMOUNT_SCALED)
            series_add(link->series, increment->scaled, report);
        else if (link->amount == AMOUNT_INPUT)
            series_add_input(link->series, link->source->input,
                             (double)increment->scaled * link->source->scale, report);
        else if (link->amount == AMOUNT_RAW)
            series_add(link->series, increment->raw, report);
        else if (link->amount == AMOUNT_LEVEL)
            series_add(link->series, report->state == PART_GONE ? 0 : counts->values[link->member],
                       report);
        else
            series_add(link->series,
                       link->amount == AMOUNT_ENABLED ? report->enabled : report->running, &times);
    }
}
