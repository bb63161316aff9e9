#include "families.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *suffix, *label, *help;
} families[FAMILY_COUNT] = {
    [FAMILY_EVENTS] = {"events_total", "event", "Events counted, scaled for multiplexing."},
    [FAMILY_SECONDS] = {"seconds_total", "event", "Time counted by an event."},
    [FAMILY_BYTES] = {"bytes_total", "event", "Bytes counted, scaled for multiplexing."},
    [FAMILY_JOULES] = {"joules_total", "event", "Energy counted by an event."},
    [FAMILY_LEVEL] = {"level", "event", "Present level of a snapshot event."},
    [FAMILY_RAW] = {"raw_events_total", "event", "Events counted, unscaled."},
    [FAMILY_ENABLED] = {"enabled_seconds_total", "event_group", "Time the group was enabled."},
    [FAMILY_RUNNING] = {"running_seconds_total", "event_group", "Time the group was counting."},
    [FAMILY_SLOTS] = {"topdown_slots_total", "category", "Pipeline slots by top-down category."},
    [FAMILY_DETAIL_SLOTS] = {"topdown_detail_slots_total", "category",
                             "Pipeline slots at top-down level 2."},
    [FAMILY_METRIC] = {"metric", "metric", "A formula over its window."},
};

void labels_add(struct labels *labels, const char *name, const char *value)
{
    labels->items[labels->count].name = name;
    labels->items[labels->count++].value = value;
}

void labels_add_number(struct labels *labels, const char *name, int value)
{
    if (value == NO_LABEL)
        return;
    snprintf(labels->items[labels->count].number, sizeof labels->items[0].number, "%d", value);
    labels_add(labels, name, NULL);
}

const char *labels_value(const struct labels *labels, size_t index)
{
    return labels->items[index].value ? labels->items[index].value : labels->items[index].number;
}

struct labels series_labels(const struct series *series)
{
    const struct place *place = series->place;
    struct labels labels = {0};
    labels_add(&labels, "pmu", series->pmu);
    if (series->mode[0])
        labels_add(&labels, "mode", series->mode);
    labels_add(&labels, families[series->family].label, series->name);
    if (series->detail[0])
        labels_add(&labels, "detail", series->detail);
    labels_add_number(&labels, "cpu", place->cpu);
    labels_add_number(&labels, "package", place->package);
    labels_add_number(&labels, "core", place->core);
    labels_add_number(&labels, "numa_node", place->numa_node);
    labels_add_number(&labels, "domain", place->domain);
    if (place->name)
        labels_add(&labels, scope_name(place->scope), place->name);
    return labels;
}

const char *series_family_name(struct arena *arena, const struct series *series)
{
    return arena_printf(arena, "pmu_%s_%s", scope_name(series->place->scope),
                        families[series->family].suffix);
}

const char *series_family_help(const struct series *series)
{
    return families[series->family].help;
}

static int compare_numbers(int left, int right)
{
    return (left > right) - (left < right);
}

static int compare_places(const struct place *a, const struct place *b)
{
    const int left[] = {a->cpu, a->package, a->core, a->numa_node, a->domain};
    const int right[] = {b->cpu, b->package, b->core, b->numa_node, b->domain};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return compare_numbers(left[i], right[i]);
    return a->name && b->name ? strcmp(a->name, b->name) : 0;
}

int series_compare(const void *left, const void *right)
{
    const struct series *a = *(const struct series *const *)left;
    const struct series *b = *(const struct series *const *)right;
    int order = compare_numbers((int)a->place->scope, (int)b->place->scope);
    order = order ? order : compare_numbers((int)a->family, (int)b->family);
    order = order ? order : strcmp(a->pmu, b->pmu);
    order = order ? order : strcmp(a->mode, b->mode);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->detail, b->detail);
    return order ? order : compare_places(a->place, b->place);
}
