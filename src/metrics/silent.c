#include "silent.h"

static bool shows_zero(const struct sample *sample)
{
    return sample->present && !sample->total;
}

static bool same_event(const struct sample *left, const struct sample *right)
{
    return left->id->head == right->id->head;
}

/* It takes only whole events. With many CPUs, some series rises from 0 in almost every scrape,
 * and the preamble would be written again each time. */
id_list silent_find(struct sample_span events)
{
    id_list silent = {0};
    for (const struct sample *first = events.first, *end; first < events.end; first = end) {
        end = first + 1;
        if (!shows_zero(first) || (first > events.first && same_event(first - 1, first)))
            continue;
        while (end < events.end && same_event(end, first) && shows_zero(end))
            end++;
        if (end == events.end || !same_event(end, first))
            for (; first < end; first++)
                ARRAY_APPEND(NULL, &silent, first->id);
    }
    ARRAY_APPEND(NULL, &silent, NULL);
    return silent;
}
