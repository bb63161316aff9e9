/* Linux only. */
#pragma once

#include "base/memory.h"

/* The readable folder of tracepoints below a root. NULL, with the remedy in *err, if there is none.
 */
const char *tracefs_events(struct arena *arena, const char *root, struct error *err);
