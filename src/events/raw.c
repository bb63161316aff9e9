/* Raw codes, such as r1c2. */
#include "base/text.h"
#include "source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool raw_parse(const char *name, uint64_t *config, bool *fits)
{
    if (*name != 'r' && *name != 'R')
        return false;
    const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    errno = 0;
    *config = strtoull(digits, NULL, 16);
    *fits = errno == 0;
    return true;
}

static enum lookup_result resolve(struct event_query *query)
{
    uint64_t config;
    bool fits;
    if (!raw_parse(query->spec.name, &config, &fits))
        return LOOKUP_UNKNOWN;
    if (!fits)
        return REFUSE(query, CAUSE_INVALID, "a raw code holds at most 64 bits");
    ARRAY_FOR_EACH (core, &query->resolver->cores) {
        struct event event = event_on(*core, "raw", text_lower(query->arena, query->spec.name));
        event.config = config;
        ARRAY_APPEND(query->arena, &query->events, event);
    }
    return LOOKUP_FOUND;
}

const struct name_source raw_source = {.resolve = resolve};
