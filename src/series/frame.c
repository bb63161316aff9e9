#include "series/frame.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct shared_arena *shared_arena_new(size_t room)
{
    struct shared_arena *shared = xrealloc(NULL, sizeof *shared + room);
    *shared = (struct shared_arena){.holders = 1};
    return shared;
}

void shared_arena_release(struct shared_arena *shared)
{
    if (--shared->holders)
        return;
    ARRAY_FOR_EACH (other, &shared->held)
        shared_arena_release(*other);
    arena_free(&shared->arena);
    free(shared);
}

const struct frame *frame_hold(const struct frame *frame)
{
    frame->memory->holders++;
    return frame;
}

void frame_release(const struct frame *frame)
{
    if (frame)
        shared_arena_release(frame->memory);
}

static int compare_families(const void *sample, const void *id)
{
    return series_id_compare_families(((const struct sample *)sample)->id, id);
}

/* The family's own samples count as less, so a search ends behind them. */
static int compare_past_family(const void *sample, const void *id)
{
    return compare_families(sample, id) <= 0 ? -1 : 1;
}

struct sample_span frame_family(const struct frame *frame, enum scope scope,
                                const struct family *family)
{
    const struct target target = target_unlabelled(scope);
    const struct series_id key = {family, .target = &target};
    size_t first = ARRAY_SEARCH(&frame->samples, &key, compare_families);
    size_t end = ARRAY_SEARCH(&frame->samples, &key, compare_past_family);
    return (struct sample_span){frame->samples.items + first, frame->samples.items + end};
}

size_t frame_first_untargeted(const struct frame *frame)
{
    size_t first = frame->samples.count;
    while (first && !frame->samples.items[first - 1].id->target)
        first--;
    return first;
}

size_t frame_count(const struct frame *frame, const struct family *family)
{
    size_t count = 0;
    ARRAY_FOR_EACH (sample, &frame->samples)
        count += sample->id->family == family;
    return count;
}

static int compare_changes(const void *left, const void *right)
{
    const struct sample *a = ((const struct change *)left)->sample;
    const struct sample *b = ((const struct change *)right)->sample;
    int order = (a->id->target && a->id->target->scope == SCOPE_UNCORE) -
                (b->id->target && b->id->target->scope == SCOPE_UNCORE);
    return order ? order : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Totals are subtracted before they are scaled, as a double cannot hold a large one exactly. A
 * total only falls when its cgroup was forgotten and came back, starting from zero. */
static double increase_of(const struct sample *old, const struct sample *new)
{
    if (old && old->scale != new->scale)
        return fmax(sample_value(new) - sample_value(old), 0);
    return (double)(new->total - (old && old->total <= new->total ? old->total : 0)) * new->scale;
}

/* Finds a series in a frame, from `*at` on, and leaves `*at` past it. Frames are in one order, and
 * a series that lasts keeps its address, so few are compared. */
static const struct sample *seek(const struct frame *frame, size_t *at, const struct series_id *id)
{
    for (; frame && *at < frame->samples.count; ++*at) {
        const struct sample *sample = &frame->samples.items[*at];
        int order = sample->id == id ? 0 : series_id_compare(sample->id, id);
        if (order < 0)
            continue;
        *at += !order;
        return order ? NULL : sample;
    }
    return NULL;
}

change_list frame_changes_unsorted(struct arena *arena, const struct frame *before,
                                   const struct frame *after)
{
    size_t count = after->samples.count, at = 0;
    change_list changes = {arena_alloc(arena, count * sizeof(struct change)), 0, count};
    ARRAY_FOR_EACH (sample, &after->samples) {
        const struct sample *old = seek(before, &at, sample->id);
        struct change change = {sample, sample_value(sample), sample_value(sample)};
        if (sample->id->family->type == FAMILY_COUNTER) {
            change.increase = increase_of(old, sample);
            change.rate = old && old->present && after->time > before->time
                              ? change.increase / (double)(after->time - before->time) * SECOND
                              : NAN;
        }
        change.rate = sample->present ? change.rate : NAN;
        changes.items[changes.count++] = change;
    }
    return changes;
}

change_list frame_changes(struct arena *arena, const struct frame *before,
                          const struct frame *after)
{
    change_list changes = frame_changes_unsorted(arena, before, after);
    ARRAY_SORT(&changes, compare_changes);
    return changes;
}
