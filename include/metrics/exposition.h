/* A snapshot as Prometheus text 0.0.4 or OpenMetrics 1.0. */
#pragma once

#include "base/buffer.h"
#include "collector/snapshot.h"

/* Keeps the text that stays the same from one scrape to the next. */
struct exposition;

struct reload_state {
    bool successful;
    double succeeded_at; /* seconds since 1970 */
};

struct exposition *exposition_new(void);
void exposition_free(struct exposition *exposition);

void exposition_render(struct exposition *exposition, const struct snapshot *snapshot,
                       struct reload_state reload, bool openmetrics, struct buffer *out);

/* How many series a scrape has when none is withheld. */
size_t exposition_count(const struct snapshot *snapshot);
