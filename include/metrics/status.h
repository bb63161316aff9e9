#pragma once

#include "base/buffer.h"
#include "collector/snapshot.h"

/* What the status page shows, as JSON. */
void status_render(const struct snapshot *snapshot, struct buffer *out);
