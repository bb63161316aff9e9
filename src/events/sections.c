/* [event] sections: one name for whichever spec this machine has. */
#include "source.h"

#include "base/text.h"

static void adopt(struct query *query, const struct config_event *section,
                  const struct query *inner)
{
    query->events = inner->events;
    query->spec.restriction.excluded |= inner->spec.restriction.excluded;
    query->spec.restriction.names_level |= inner->spec.restriction.names_level;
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
    enum answer answer = sources_ask(inner);
    if (answer == ANSWER_PASS && inner->err->cause == CAUSE_NONE)
        error_set(inner->err, CAUSE_UNKNOWN, "unknown");
    if (answer != ANSWER_FOUND)
        error_prefix(inner->err, "%.100s: ", text);
    return answer == ANSWER_FOUND;
}

enum answer sections_ask(struct query *query)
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
            adopt(query, section, &inner);
            return ANSWER_FOUND;
        } else if (!foreign.events.count) {
            foreign = inner;
        }
    }
    if (!foreign.events.count)
        return REFUSE(query, cause, "no spec of its section resolves here (%s)",
                      text_join(query->arena, &reasons, "; "));
    adopt(query, section, &foreign);
    return ANSWER_FOUND;
}

void sections_list(const struct listing *listing)
{
    ARRAY_FOR_EACH (section, &listing->resolver->config->events)
        listing->visit(listing->context,
                       &(struct event_name){section->name, "config", section->help, NULL});
}
