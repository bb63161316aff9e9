/* libpfm4's names for energy, such as RAPL_ENERGY_PKG. They are looked up in sysfs, because on a
 * machine without the power PMU the library would encode them as some unrelated core event. */
#include "base/text.h"
#include "sources.h"

#include <string.h>

static enum lookup_result resolve(struct event_query *query)
{
    const char *prefix_end = strstr(query->spec.name, "::");
    const char *name = prefix_end ? prefix_end + 2 : query->spec.name;
    if (!text_matches("RAPL_ENERGY_?*", name))
        return LOOKUP_UNKNOWN;
    const char *domain = name + strlen("RAPL_ENERGY_");
    const char *text = arena_printf(query->arena, "power/energy-%s/",
                                    text_equal_nocase(domain, "dram") ? "ram" : domain);
    struct event_query inner = {
        .resolver = query->resolver, .arena = query->arena, .err = query->err};
    enum lookup_result result = spec_parse(query->arena, text, &inner.spec, query->err)
                                    ? sysfs_source.resolve(&inner)
                                    : LOOKUP_FAILED;
    query->events = inner.events;
    return result;
}

const struct name_source rapl_source = {.resolve = resolve};
