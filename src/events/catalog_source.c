/* Vendor tables as a source of names. */
#include "base/text.h"
#include "formats.h"
#include "units.h"

/* Units that the kernel lists under another name on some CPUs. */
static const struct {
    const char *unit, *fallback;
} renamed_units[] = {{"uncore_clock", "uncore_cbox_0"}, {"uncore_cncu", "uncore_clock"}};

static bool is_for(const struct resolver *resolver, const struct catalog_event *entry,
                   const struct pmu *pmu)
{
    if (entry->core || pmu->kind == PMU_CORE)
        return entry->core == pmu;
    for (size_t i = 0; i < COUNT_OF(renamed_units); i++)
        if (text_equal(entry->unit, renamed_units[i].unit) &&
            !machine_pmu(resolver->machine, entry->unit))
            return text_equal(pmu->name, renamed_units[i].fallback);
    return pmu_name_matches(entry->unit, pmu->name) ||
           (text_starts_with(entry->unit, "uncore_") &&
            pmu_name_matches(entry->unit + sizeof "uncore", pmu->name));
}

const struct catalog_event *catalog_source_find(struct event_query *query, const char *name,
                                                const struct pmu *pmu)
{
    const struct catalog_event *entry = catalog_find_event(&query->resolver->catalog, name);
    while (entry && !is_for(query->resolver, entry, pmu))
        entry = entry->next;
    return entry;
}

static bool gives_filter(const struct spec *spec)
{
    ARRAY_FOR_EACH (term, &spec->terms)
        if (text_matches("filter*", term->name) || text_matches("config[12]", term->name))
            return true;
    return false;
}

bool catalog_source_encode(struct event_query *query, const struct catalog_event *entry,
                           const struct pmu *pmu, struct event *event)
{
    *event = event_on(pmu, "catalog", entry->name);
    event->description = entry->description;
    if (entry->problem)
        return FAIL(query->err, CAUSE_UNSUPPORTED, "%s", entry->problem);
    if (entry->needs_filter && !gives_filter(&query->spec))
        return FAIL(query->err, CAUSE_UNSUPPORTED,
                    "it counts only what a filter selects, and the table gives none; add a filter "
                    "term or config1=, as in %s/%s,config1=VALUE/ (the terms are %s)",
                    entry->unit ? entry->unit : pmu->name, entry->name, formats_names(query, pmu));
    if (formats_encode_text(query, pmu, entry->terms, event) &&
        (!entry->scale_unit || units_apply_joined(event, entry->scale_unit, query->err)))
        return true;
    /* The table and the kernel disagree, which is no mistake of the user's. */
    query->err->cause = CAUSE_UNSUPPORTED;
    error_prefix(query->err, "the catalog gives it as %.200s, but ", entry->terms);
    return false;
}

/* On a hybrid, an event that one core type cannot encode is still counted on the other. */
static void add_on(struct event_query *query, const struct pmu *pmu)
{
    const struct catalog_event *entry = catalog_source_find(query, query->spec.name, pmu);
    struct event event;
    if (entry && catalog_source_encode(query, entry, pmu, &event))
        ARRAY_APPEND(query->arena, &query->events, event);
}

static enum lookup_result resolve(struct event_query *query)
{
    const struct catalog_event *first =
        catalog_find_event(&query->resolver->catalog, query->spec.name);
    if (!first)
        return LOOKUP_UNKNOWN;
    error_set(query->err, CAUSE_UNSUPPORTED, "it needs the %s PMU, which this machine lacks",
              first->core ? first->core->name : first->unit);
    ARRAY_FOR_EACH (core, &query->resolver->cores)
        add_on(query, *core);
    if (query->events.count)
        return LOOKUP_FOUND;
    ARRAY_FOR_EACH (pmu, &query->resolver->machine->pmus)
        if (pmu->kind != PMU_CORE)
            add_on(query, pmu);
    return query->events.count ? LOOKUP_FOUND : LOOKUP_FAILED;
}

static void list(const struct list_request *request)
{
    ARRAY_FOR_EACH (entry, &request->resolver->catalog.events)
        request->visit(request->context, &(struct event_name){(*entry)->name, "catalog",
                                                              (*entry)->description, NULL});
}

const struct name_source catalog_source = {.resolve = resolve, .list = list};
