/* Every series at one reading. A frame never changes and keeps alive all that it points to, so any
 * thread may use it for any time without a lock. */
#pragma once

#include "base/clock.h"
#include "series/family.h"

#include <stdatomic.h>

/* 512 CPUs would fill 64 bits of pipeline slots in under three weeks. */
__extension__ typedef unsigned __int128 wide;

/* Stops at the largest value rather than wrap. */
static inline void total_add(wide *total, wide amount)
{
    if (__builtin_add_overflow(*total, amount, total))
        *total = ~(wide)0;
}

/* What is behind one pmu_event_up or pmu_metric_up: the state of an event or a metric on one PMU,
 * over all targets of a scope. */
struct health {
    const char *help;
    bool required;
    bool lasting;       /* the problem is the plan's, and not one reading's */
    enum cause problem; /* CAUSE_NONE while it is up */
    const char *why;
    enum cause shown;      /* its problem in the last frame, for the store to tell a change by */
    wide enabled, running; /* in the last interval */
};

/* One series in a frame. */
struct sample {
    wide total; /* the value is total * scale; a metric has a total of 1 */
    double scale;
    const struct series_id *id;
    struct health *health; /* only for a pmu_event_up or a pmu_metric_up */
    uint32_t sequence;     /* rises in the order in which the plan asked for the series */
    bool present;          /* false while it is withheld */
};

static inline double sample_value(const struct sample *sample)
{
    return (double)sample->total * sample->scale;
}

/* A group that is enabled this long without running has starved. */
#define LONGEST_GAP (2 * SECOND)

/* A flexible group that gets no counters, although its plan expects it to run. */
struct starved_group {
    uint64_t id;
    size_t members; /* 0 if there is none */
    int cpu;
    bool divisible; /* and it is not a process's, which any busy CPU group can starve */
};

/* What the collectors say of themselves and of the machine. */
struct frame_stats {
    uint64_t readings, read_errors, read_duration;
    size_t open_groups, descriptors, descriptors_wanted;
    size_t cpus, cores, packages;
    struct starved_group starved; /* the one that a new plan is most likely to help */
};

/* An arena that is freed when its last holder lets go. It lets a frame outlive its series. */
struct shared_arena {
    struct arena arena;
    atomic_size_t holders;
    ARRAY(struct shared_arena *) held; /* others, which it lets go of then */
    _Alignas(wide) char room[];
};

/* The caller is its first holder. The room is not zeroed. */
struct shared_arena *shared_arena_new(size_t room);
void shared_arena_release(struct shared_arena *shared);

struct frame {
    struct shared_arena *memory;
    uint64_t time;
    struct frame_stats stats;
    ARRAY(struct sample) samples; /* in the order of series_id_compare */
    /* Rises whenever a series without a target comes, goes, or changes its value or its problem. */
    uint64_t edition;
};

/* Each frame_hold needs a frame_release, which also takes NULL. */
const struct frame *frame_hold(const struct frame *frame);
void frame_release(const struct frame *frame);

struct sample_span {
    const struct sample *first, *end;
};

/* The samples of a scoped family in one scope, which are side by side. */
struct sample_span frame_family(const struct frame *frame, enum scope scope,
                                const struct family *family);

/* The index at which the samples without a target start. They go on to the end. */
size_t frame_first_untargeted(const struct frame *frame);

/* How many of a family's series it has, withheld or not. */
size_t frame_count(const struct frame *frame, const struct family *family);

/* How one series moved between two frames. For a gauge, both numbers are its value. */
struct change {
    const struct sample *sample; /* in the later frame */
    double increase;             /* a new series has risen from zero */
    double rate;                 /* for each second; NaN unless both frames show the series */
};

typedef ARRAY(struct change) change_list;

/* One for each sample of `after`, in the order of the plan and with the uncore last. `before` may
 * be NULL. */
change_list frame_changes(struct arena *arena, const struct frame *before,
                          const struct frame *after);

/* The same in the order of the frame, which costs much less. */
change_list frame_changes_unsorted(struct arena *arena, const struct frame *before,
                                   const struct frame *after);
