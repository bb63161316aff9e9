/* Packs a PMU with and without sharing and pools, and keeps the best packing. */
#include "pack.h"

#include "base/text.h"
#include "pooling.h"

#include <math.h>

void packing_estimate(struct arena *arena, struct fit *fit, const struct requests *requests,
                      struct packing *packing)
{
    rotation_estimate(fit, &packing->groups);
    packing->missed = arena_alloc(arena, requests->count * sizeof *packing->missed);
    ARRAY_FOR_EACH (packed, &packing->groups)
        ARRAY_FOR_EACH (request, &(*packed)->requests)
            packing->missed[(*request)->number] = 1 - (*packed)->group.coverage;
    ARRAY_FOR_EACH (section, &requests->sections) {
        double unpooled = 1;
        ARRAY_FOR_EACH (packed, &packing->groups)
            if ((*section)->continuous.count &&
                pooling_section(requests, &(*packed)->group) == *section)
                unpooled -= (*packed)->group.coverage;
        ARRAY_FOR_EACH (request, &(*section)->continuous)
            packing->shortfall += fmax(0, fmin(unpooled, packing->missed[(*request)->number]));
    }
}

static struct packing pack_and_share(struct arena *arena, struct fit *fit,
                                     const struct requests *requests, struct packing like)
{
    const packed_list none = {0};
    struct packing best = pack_around(arena, fit, requests, &like, &none, false);
    /* A process that has to wait for a gap between unshared groups usually gets very little time.
     */
    while (like.sharing != SHARING_TICKS &&
           (best.outlook.starved || (best.outlook.waits && best.sharing == SHARING_NONE))) {
        like.sharing = like.sharing == SHARING_NONE ? SHARING_COUNTERS : SHARING_TICKS;
        const struct packing next = pack_around(arena, fit, requests, &like, &none, false);
        if (!next.outlook.starved || next.outlook.starved < best.outlook.starved)
            best = next;
    }
    packing_estimate(arena, fit, requests, &best);
    return best;
}

static size_t count_starved(const struct packing *packing)
{
    size_t starved = packing->outlook.starved;
    ARRAY_FOR_EACH (packed, &packing->groups)
        starved += (*packed)->group.coverage == 0 ? (*packed)->requests.count : 0;
    return starved;
}

/* The least coverage of a process's groups, if they run beside groups of CPUs; else 1. */
static double least_beside_cpus(const struct packing *packing, const char *selection)
{
    double least = 1;
    ARRAY_FOR_EACH (packed, &packing->groups) {
        const struct plan_group *group = &(*packed)->group;
        if (group->scope == SCOPE_PROCESS && !group->support && group->coverage > 0 &&
            text_equal(group->section->selection, selection) &&
            rotation_trial_cpu(&packing->groups, group) >= 0)
            least = fmin(least, group->coverage);
    }
    return least;
}

/* Beside a CPU's groups a process has few counters, so a pool can triple its groups. The inputs of
 * its formulas then count so far apart that a change of load makes the results wrong. So a process
 * with low coverage goes without its pool, if that helps. */
static struct packing pack_and_pool(struct arena *arena, struct fit *fit,
                                    const struct requests *requests, const char *pmu)
{
    struct packing like = {.pmu = pmu, .pools = true};
    const struct packing all = pack_and_share(arena, fit, requests, like);
    ARRAY_FOR_EACH (section, &requests->sections) {
        const char *selection = (*section)->section->selection;
        if ((*section)->continuous.count &&
            least_beside_cpus(&all, selection) < LOW_COVERAGE - COVERAGE_NOISE)
            ARRAY_APPEND(arena, &like.unpooled, selection);
    }
    if (!like.unpooled.count)
        return all;

    struct packing fewer = pack_and_share(arena, fit, requests, like);
    like.unpooled = (string_list){0};
    ARRAY_FOR_EACH (selection, &fewer.unpooled)
        if (least_beside_cpus(&fewer, *selection) >
            least_beside_cpus(&all, *selection) + COVERAGE_NOISE)
            ARRAY_APPEND(arena, &like.unpooled, *selection);
    if (like.unpooled.count < fewer.unpooled.count)
        fewer = pack_and_share(arena, fit, requests, like);
    return count_starved(&fewer) <= count_starved(&all) ? fewer : all;
}

struct packing pack(struct arena *arena, struct fit *fit, const struct requests *requests,
                    const char *pmu)
{
    const struct packing plain = pack_and_share(arena, fit, requests, (struct packing){.pmu = pmu});
    if (plain.shortfall < COVERAGE_NOISE)
        return plain;
    const struct packing pooled = pack_and_pool(arena, fit, requests, pmu);
    bool better = pooled.shortfall < plain.shortfall - COVERAGE_NOISE &&
                  count_starved(&pooled) <= count_starved(&plain);
    return better ? pooled : plain;
}
