/* Bipartite matching by augmenting paths. First fit is not enough: an event that fits anywhere may
 * have taken the only counter that a later one fits. */
#include "platform/placement.h"

struct matching {
    const uint32_t *masks;
    int *counters;
    size_t holders[PLACEMENT_COUNTERS];
    uint32_t taken, visited;
};

static bool assign(struct matching *matching, size_t event, int counter)
{
    matching->taken |= 1U << counter;
    matching->holders[counter] = event;
    matching->counters[event] = counter;
    return true;
}

/* Gives the event a free counter, or else one whose holder can move to another. */
static bool find_counter(struct matching *matching, size_t event)
{
    uint32_t vacant = matching->masks[event] & ~matching->taken;
    if (vacant)
        return assign(matching, event, __builtin_ctz(vacant));
    for (uint32_t untried; (untried = matching->masks[event] & ~matching->visited);) {
        int counter = __builtin_ctz(untried);
        matching->visited |= 1U << counter;
        if (find_counter(matching, matching->holders[counter]))
            return assign(matching, event, counter);
    }
    return false;
}

size_t placement_find(const uint32_t *masks, size_t count, int *counters)
{
    struct matching matching = {.masks = masks, .counters = counters};
    size_t placed = 0;
    for (; placed < count && find_counter(&matching, placed); placed++)
        matching.visited = 0;
    return placed;
}
