#include "crowding.h"

#include "base/text.h"
#include "members.h"

#include <math.h>

enum { MOST_NAMED = 4 };

/* How many events one item of the configuration brings. */
struct cost {
    const char *item;
    size_t events, order;
};

typedef ARRAY(struct cost *) cost_list;

static int most_events_first(const void *left, const void *right)
{
    const struct cost *a = *(struct cost *const *)left, *b = *(struct cost *const *)right;
    return (a->events != b->events ? a->events > b->events : a->order > b->order) ? -1 : 1;
}

/* An event that several items need is charged to the first. */
static cost_list find_costs(struct arena *arena, const packed_list *groups)
{
    cost_list costs = {0};
    struct map by_item = {0}, seen = {0};
    ARRAY_FOR_EACH (packed, groups) {
        ARRAY_FOR_EACH (request, &(*packed)->requests) {
            const char *key = arena_printf(arena, "%s %s", (*request)->section->selection,
                                           encoding_key(arena, &(*request)->event));
            if (!map_add(arena, &seen, key))
                continue;
            const char *item = arena_printf(arena, "%s in [group %s]", (*request)->item,
                                            (*request)->section->name);
            struct cost *cost = map_get(&by_item, item);
            if (!cost) {
                cost = arena_copy(arena, &(struct cost){item, 0, costs.count}, sizeof *cost);
                map_put(arena, &by_item, item, cost);
                ARRAY_APPEND(arena, &costs, cost);
            }
            cost->events++;
        }
    }
    ARRAY_SORT(&costs, most_events_first);
    return costs;
}

void crowding_advise(struct plan *plan, struct arena *scratch, const struct packing *packing)
{
    const struct plan_group *least = NULL;
    ARRAY_FOR_EACH (packed, &packing->groups) {
        const struct plan_group *group = &(*packed)->group;
        if (!group->support && group->coverage > 0 &&
            group->coverage < (least ? least->coverage : LOW_COVERAGE - COVERAGE_NOISE))
            least = group;
    }
    if (!least)
        return;

    const cost_list costs = find_costs(scratch, &packing->groups);
    size_t events = 0;
    string_list named = {0};
    ARRAY_FOR_EACH (cost, &costs) {
        events += (*cost)->events;
        if (named.count < MOST_NAMED)
            ARRAY_APPEND(scratch, &named,
                         arena_printf(scratch, "%s (%zu)", (*cost)->item, (*cost)->events));
    }
    const char *advice = arena_printf(
        &plan->arena,
        "%sgroups on %s will count only %.1f%% of the time, and so miss short bursts. To reach "
        "10%%, drop about %.0f of the %zu events there. The most come from %s",
        least->section->origin, least->pmu, 100 * least->coverage,
        ceil((double)events * (1 - least->coverage / LOW_COVERAGE) - COVERAGE_NOISE), events,
        text_join(scratch, &named, ", "));
    ARRAY_APPEND(&plan->arena, &plan->advice, advice);
}
