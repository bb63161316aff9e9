#include "scaling.h"

struct interval timeline_advance(struct timeline *timeline, uint64_t enabled, uint64_t running)
{
    const struct timeline before = *timeline;
    *timeline = (struct timeline){enabled, running, .sliver = before.sliver};
    if (enabled < before.enabled || running < before.running)
        return (struct interval){.restarted = true};

    struct interval interval = {enabled - before.enabled, running - before.running, 0, false};
    if ((double)interval.running <= (double)interval.enabled * before.sliver) {
        timeline->gap = before.gap + interval.enabled;
        return interval;
    }
    /* A short gap is ordinary rotation. A long one, made up for at once, would be a spike. */
    uint64_t carried = before.gap <= LONGEST_GAP ? before.gap : 0;
    if (interval.enabled < interval.running)
        interval.enabled = interval.running;
    if (__builtin_add_overflow(interval.enabled, carried, &interval.credited))
        interval.credited = UINT64_MAX;
    return interval;
}

wide baseline_scale(struct baseline *baseline, uint64_t count, const struct interval *interval)
{
    wide product = (wide)count * interval->credited;
    wide fraction = (product % interval->running << 32) / interval->running + baseline->fraction;
    baseline->fraction = (uint32_t)fraction;
    return product / interval->running + (fraction >> 32);
}
