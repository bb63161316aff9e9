/* libpfm4's names for energy, such as RAPL_ENERGY_PKG. They are looked up in sysfs, because on a
 * machine without the power PMU the library would encode them as some unrelated core event. */
#include "base/text.h"
#include "sources.h"

#include <string.h>

static enum answer resolve(struct query *query)
{
    const char *prefix_end = strstr(query->spec.name, "::");
    const char *name = prefix_end ? prefix_end + 2 : query->spec.name;
    if (!text_matches("RAPL_ENERGY_?*", name))
        return ANSWER_PASS;
    const char *domain = name + strlen("RAPL_ENERGY_");
    const char *text = arena_printf(query->arena, "power/energy-%s/",
                                    text_equal_nocase(domain, "dram") ? "ram" : domain);
    struct query inner = {.resolver = query->resolver, .arena = query->arena, .err = query->err};
    enum answer answer = spec_parse(query->arena, text, &inner.spec, query->err)
                             ? sysfs_source.resolve(&inner)
                             : ANSWER_FAILED;
    query->events = inner.events;
    return answer;
}

const struct source rapl_source = {.resolve = resolve};
