/* What the status page shows, as JSON. */
#pragma once

#include "base/buffer.h"
#include "series/frame.h"

/* The earlier frames that rates are taken against. Zeroed, it is empty. For one thread at a time.
 */
struct status_history {
    const struct frame *older, *newer;
};

void status_render(struct status_history *history, const struct frame *frame, struct buffer *out);
void status_history_free(struct status_history *history);
