/* The planner's group tester: it opens a group for a moment to see whether it really runs. */
#pragma once

#include "plan/group_tester.h"
#include "platform/backend.h"

struct trial {
    struct group_tester tester;
    struct backend *backend;
    struct arena arena;
    ARRAY(struct counter_group *) held;
    size_t most_held;
};

/* Closing a tracepoint's last descriptor takes some 60 ms, so up to `most_held` of those tried
 * stay open. End the trial once the collector has opened its own. */
struct trial trial_begin(struct backend *backend, size_t most_held);
void trial_end(struct trial *trial);
