/* A frame as Prometheus text 0.0.4 or OpenMetrics 1.0. */
#pragma once

#include "base/rendering.h"
#include "series/frame.h"

struct reload_state {
    bool successful;
    double succeeded_at; /* seconds since 1970 */
};

/* Renders the frame's series and those about the exporter's own process. The ones that seldom
 * change are the preamble. If `out` holds an earlier rendering, that must be of the same store. */
void exposition_render(const struct frame *frame, struct reload_state reload, bool openmetrics,
                       struct rendering *out);

/* How many series a scrape has when none is withheld. */
size_t exposition_count(const struct frame *frame);
