/* Times and durations are nanoseconds. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Passed as an argument, so that a simulation can bring its own. */
struct clock {
    uint64_t (*now)(const struct clock *clock);
};

extern const struct clock monotonic_clock;

uint64_t clock_now(const struct clock *clock);
void clock_sleep(uint64_t duration);

/* Parses "100ms", "1.5 s", "1m30s" or "0". Any other number needs its unit. */
bool duration_parse(const char *text, uint64_t *duration, struct error *err);
