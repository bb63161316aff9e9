/* An arena that is freed when its last holder lets go. It lets a frame outlive its series. */
#pragma once

#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

struct shared_arena {
    struct arena arena;
    atomic_size_t holders;
};

static inline struct shared_arena *shared_arena_hold(struct shared_arena *shared)
{
    shared->holders++;
    return shared;
}

static inline void shared_arena_release(struct shared_arena *shared)
{
    if (--shared->holders)
        return;
    arena_free(&shared->arena);
    free(shared);
}
