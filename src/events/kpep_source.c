/* Apple's event databases as catalogs. They are for browsing: only a Mac's own is counted from. */
#include "base/text.h"
#include "source.h"

bool kpep_source_load(struct resolver *resolver, const char *path, struct notes *notes)
{
    struct kpep database;
    struct error err;
    if (!kpep_load(&resolver->arena, path, &database, &err)) {
        notes_add(notes, LOG_LEVEL_ERROR, "%s", err.text);
        return false;
    }
    ARRAY_APPEND(&resolver->arena, &resolver->kpep_catalogs, database);
    return true;
}

struct event kpep_source_encode(const struct pmu *pmu, const struct kpep_event *entry)
{
    struct event event = event_on(pmu, "kpep", entry->name);
    event.description = entry->description;
    event.type = TYPE_KPEP;
    event.config = kpep_selector(entry);
    event.config1 = kpep_counters(entry);
    return event;
}

void kpep_source_list(const struct list_request *request, const struct kpep *database)
{
    ARRAY_FOR_EACH (entry, &database->events) {
        struct event_name name = {entry->name, "kpep", entry->description, NULL};
        ARRAY_FOR_EACH (alias, &database->aliases)
            if (alias->event == entry)
                name.alias = alias->name;
        request->visit(request->context, &name);
    }
}

static enum lookup_result resolve(struct event_query *query)
{
    static const struct pmu nowhere = {.name = "", .kind = PMU_CORE};
    ARRAY_FOR_EACH (database, &query->resolver->kpep_catalogs) {
        const struct kpep_event *entry = kpep_find(database, query->spec.name);
        if (!entry)
            continue;
        struct event event = kpep_source_encode(&nowhere, entry);
        event.foreign = arena_printf(
            query->arena, "it is an event of \"%.100s\" (%.100s), which only that Mac can count",
            text_printable(query->arena, database->marketing_name),
            text_printable(query->arena, database->name));
        ARRAY_APPEND(query->arena, &query->events, event);
        return LOOKUP_FOUND;
    }
    return LOOKUP_UNKNOWN;
}

static void list(const struct list_request *request)
{
    ARRAY_FOR_EACH (database, &request->resolver->kpep_catalogs)
        kpep_source_list(request, database);
}

const struct name_source kpep_catalog_source = {.resolve = resolve, .list = list};
