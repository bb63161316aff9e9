/* The core PMU of each CPU, as Intel's and AMD's manuals describe it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Without `global_control`, as on Zen 3, a counter's own enable bit is all that starts it. */
void core_add(int cpu, int table, bool global_control);

/* Whether an Intel core's events that its table lacks have rates too. At first they count 0. */
void core_count_unlisted(bool counts);

bool core_read_msr(int cpu, uint32_t msr, uint64_t *value);
bool core_write_msr(int cpu, uint32_t msr, uint64_t value);

/* Whether a counter that asks for an interrupt has overflowed since the last call. */
bool core_take_overflow(int cpu);

enum {
    INTEL_COUNTER = 0x4c1,
    INTEL_FIXED_COUNTER = 0x309,
    INTEL_METRICS = 0x329,
};
#define AMD_SELECT 0xc0010200U /* each select register is followed by its counter */
