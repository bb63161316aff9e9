#include "catalog.h"

#include "base/text.h"

void catalog_free(struct catalog *catalog)
{
    arena_free(&catalog->arena);
    *catalog = (struct catalog){0};
}

static const char *copy(struct catalog *catalog, const char *text)
{
    return text ? arena_strdup(&catalog->arena, text) : NULL;
}

static struct catalog_event *first_named(const struct catalog *catalog, const char *name)
{
    struct arena scratch = {0};
    struct catalog_event *first = map_get(&catalog->events_by_name, text_lower(&scratch, name));
    arena_free(&scratch);
    return first;
}

const struct catalog_event *catalog_find_event(const struct catalog *catalog, const char *name)
{
    return first_named(catalog, name);
}

void catalog_add_event(struct catalog *catalog, const struct catalog_event *event)
{
    enum { MOST_OF_ONE_NAME = 1024 }; /* perf lists an uncore event once for each unit */
    struct catalog_event *last = NULL;
    size_t namesakes = 0;
    for (struct catalog_event *other = first_named(catalog, event->name); other;
         other = other->next) {
        if (++namesakes == MOST_OF_ONE_NAME ||
            (other->core == event->core && (other->core || text_equal(other->unit, event->unit))))
            return;
        last = other;
    }
    struct catalog_event *added = ARENA_NEW(&catalog->arena, struct catalog_event);
    *added = (struct catalog_event){
        .name = last ? last->name : copy(catalog, event->name),
        .description = copy(catalog, event->description),
        .core = event->core,
        .unit = copy(catalog, event->unit),
        .terms = copy(catalog, event->terms),
        .scale_unit = copy(catalog, event->scale_unit),
        .problem = copy(catalog, event->problem),
        .needs_filter = event->needs_filter,
    };
    if (last) {
        last->next = added;
        return;
    }
    ARRAY_APPEND(&catalog->arena, &catalog->events, added);
    map_put(&catalog->arena, &catalog->events_by_name, text_lower(&catalog->arena, added->name),
            added);
}

static const char *metric_key(struct arena *arena, const char *name, const char *pmu)
{
    return arena_printf(arena, "%s/%s", pmu, text_lower(arena, name));
}

static const struct catalog_metric *metric_for(const struct catalog *catalog, const char *name,
                                               const char *pmu)
{
    struct arena scratch = {0};
    const size_t *index = map_get(&catalog->metrics_by_name, metric_key(&scratch, name, pmu));
    arena_free(&scratch);
    return index ? &catalog->metrics.items[*index] : NULL;
}

const struct catalog_metric *catalog_find_metric(const struct catalog *catalog, const char *name,
                                                 const char *pmu)
{
    const struct catalog_metric *own = metric_for(catalog, name, pmu);
    return own ? own : metric_for(catalog, name, "");
}

void catalog_add_metric(struct catalog *catalog, const struct catalog_metric *metric)
{
    if (metric_for(catalog, metric->name, metric->pmu))
        return;
    map_put(&catalog->arena, &catalog->metrics_by_name,
            metric_key(&catalog->arena, metric->name, metric->pmu),
            arena_copy(&catalog->arena, &catalog->metrics.count, sizeof catalog->metrics.count));
    ARRAY_APPEND(&catalog->arena, &catalog->metrics,
                 (struct catalog_metric){
                     .name = copy(catalog, metric->name),
                     .expr = copy(catalog, metric->expr),
                     .description = copy(catalog, metric->description),
                     .pmu = copy(catalog, metric->pmu),
                     .scale = metric->scale,
                 });
}
