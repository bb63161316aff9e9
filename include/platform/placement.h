/* Gives each event a counter of its own, where the kernel leaves that to us. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PLACEMENT_COUNTERS = 32 };

/* Each mask has a bit for every counter that the event fits. Finds an assignment whenever there is
 * one, preferring low counters: a fixed counter before those of the event's fallback.
 * Returns how many of the first events were placed, which is `count` on success. */
size_t placement_find(const uint32_t *masks, size_t count, int *counters);
