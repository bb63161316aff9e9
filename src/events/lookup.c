#include "lookup.h"

#include "base/text.h"
#include "formats.h"
#include "lookup_order.h"

#include <string.h>

static bool changes_encoding(const term_list *terms)
{
    ARRAY_FOR_EACH (term, terms)
        if (!text_equal_nocase(term->name, "name") && !formats_ignore(term->name))
            return true;
    return false;
}

/* Applies the terms to an event that was found by name, by looking up pmu/name,terms/. */
static bool apply_terms(struct query *query, struct event *event)
{
    struct query inner = {.resolver = query->resolver, .arena = query->arena, .err = query->err};
    const char *text = arena_printf(query->arena, "%s/%s,%s", event->pmu, query->spec.pmu,
                                    strchr(query->spec.name, '/') + 1);
    if (!*event->pmu)
        return FAIL(query->err, CAUSE_UNSUPPORTED, "this machine has no PMU that takes its terms");
    if (!spec_parse(query->arena, text, &inner.spec, query->err) ||
        lookup_in_sources(&inner) != ANSWER_FOUND)
        return false;
    *event = inner.events.items[0];
    event->label = text_lower(query->arena, query->spec.name);
    return true;
}

/* perf also takes terms after an event's name, as in cycles/name=clock/ or
 * UOPS_ISSUED.ANY/cmask=1/. This reads pmu/terms/ in that way. If "pmu" is no event either, the
 * query keeps its error. */
static enum answer lookup_name_with_terms(struct query *query)
{
    struct error unused;
    struct query plain = {.resolver = query->resolver, .arena = query->arena, .err = &unused};
    if (!spec_parse(query->arena, query->spec.pmu, &plain.spec, &unused) ||
        lookup_in_sources(&plain) != ANSWER_FOUND)
        return ANSWER_FAILED;
    const struct term *name = terms_find(&query->spec.terms, "name");
    ARRAY_FOR_EACH (event, &plain.events) {
        if (changes_encoding(&query->spec.terms) && !apply_terms(query, event))
            return ANSWER_FAILED;
        if (name && name->value)
            event->label = name->value;
    }
    query->events = plain.events;
    return ANSWER_FOUND;
}

enum answer lookup_in_sources(struct query *query)
{
    enum answer answer = ANSWER_PASS;
    query->err->cause = CAUSE_NONE;
    for (const struct source *const *source = lookup_order; *source && answer == ANSWER_PASS;
         source++)
        if (!query->spec.pmu || (*source)->takes_terms)
            answer = (*source)->resolve(query);
    bool names_no_pmu = query->spec.pmu && answer == ANSWER_FAILED &&
                        query->err->cause == CAUSE_UNKNOWN &&
                        !machine_pmu(query->resolver->machine, query->spec.pmu);
    return names_no_pmu ? lookup_name_with_terms(query) : answer;
}

static void use_for_section(struct query *query, const struct config_event *section,
                            const struct query *inner)
{
    query->events = inner->events;
    query->spec.modifiers.excluded |= inner->spec.modifiers.excluded;
    query->spec.modifiers.names_level |= inner->spec.modifiers.names_level;
    ARRAY_FOR_EACH (event, &query->events) {
        event->label = section->name;
        if (*section->help)
            event->description = section->help;
    }
}

static bool try_spec(struct query *inner, const char *text)
{
    if (!spec_parse(inner->arena, text, &inner->spec, inner->err))
        return false;
    enum answer answer = lookup_in_sources(inner);
    if (answer == ANSWER_PASS && inner->err->cause == CAUSE_NONE)
        error_set(inner->err, CAUSE_UNKNOWN, "unknown");
    if (answer != ANSWER_FOUND)
        error_prefix(inner->err, "%.100s: ", text);
    return answer == ANSWER_FOUND;
}

/* An [event] section stands for the first of its specs that can be counted here. Failing that, it
 * stands for the first that resolves at all, which then shows as down with its reason. */
enum answer lookup_in_sections(struct query *query)
{
    const struct config_event *section =
        config_find_event(query->resolver->config, query->spec.name);
    if (!section)
        return ANSWER_PASS;
    struct query foreign = {0};
    string_list reasons = {0};
    enum cause cause = CAUSE_UNKNOWN;
    ARRAY_FOR_EACH (spec, &section->spec) {
        struct query inner = {
            .resolver = query->resolver, .arena = query->arena, .err = query->err};
        if (!try_spec(&inner, spec->text)) {
            ARRAY_APPEND(query->arena, &reasons,
                         arena_printf(query->arena, "%.300s", query->err->text));
            if (cause == CAUSE_UNKNOWN)
                cause = query->err->cause;
        } else if (!inner.events.items[0].foreign) {
            use_for_section(query, section, &inner);
            return ANSWER_FOUND;
        } else if (!foreign.events.count) {
            foreign = inner;
        }
    }
    if (!foreign.events.count)
        return REFUSE(query, cause, "no spec of its section resolves here (%s)",
                      text_join(query->arena, &reasons, "; "));
    use_for_section(query, section, &foreign);
    return ANSWER_FOUND;
}

void lookup_list(struct resolver *resolver, event_visitor *visit, void *context)
{
    struct arena scratch = {0};
    const struct listing listing = {resolver, &scratch, visit, context};
    ARRAY_FOR_EACH (section, &resolver->config->events)
        visit(context, &(struct event_name){section->name, "config", section->help, NULL});
    for (const struct source *const *source = lookup_order; *source; source++)
        if ((*source)->list)
            (*source)->list(&listing);
    arena_free(&scratch);
}
