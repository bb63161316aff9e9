/* perf also takes terms after an event's name, as in cycles/name=clock/ or
 * UOPS_ISSUED.ANY/cmask=1/. */
#include "source.h"

#include "base/text.h"
#include "formats.h"

#include <string.h>

static bool changes_encoding(const term_list *terms)
{
    ARRAY_FOR_EACH (term, terms)
        if (!text_equal_nocase(term->name, "name") && !formats_ignore(term->name))
            return true;
    return false;
}

/* Asks again in the form pmu/name,terms/. */
static bool refine(struct query *query, struct event *event)
{
    struct query inner = {.resolver = query->resolver, .arena = query->arena, .err = query->err};
    const char *text = arena_printf(query->arena, "%s/%s,%s", event->pmu, query->spec.pmu,
                                    strchr(query->spec.name, '/') + 1);
    if (!*event->pmu)
        return FAIL(query->err, CAUSE_UNSUPPORTED, "this machine has no PMU that takes its terms");
    if (!spec_parse(query->arena, text, &inner.spec, query->err) ||
        sources_ask(&inner) != ANSWER_FOUND)
        return false;
    *event = inner.events.items[0];
    event->label = text_lower(query->arena, query->spec.name);
    return true;
}

enum answer suffixed_ask(struct query *query)
{
    struct error unused;
    struct query plain = {.resolver = query->resolver, .arena = query->arena, .err = &unused};
    if (!spec_parse(query->arena, query->spec.pmu, &plain.spec, &unused) ||
        sources_ask(&plain) != ANSWER_FOUND)
        return ANSWER_FAILED;
    const struct term *name = terms_find(&query->spec.terms, "name");
    ARRAY_FOR_EACH (event, &plain.events) {
        if (changes_encoding(&query->spec.terms) && !refine(query, event))
            return ANSWER_FAILED;
        if (name && name->value)
            event->label = name->value;
    }
    query->events = plain.events;
    return ANSWER_FOUND;
}
