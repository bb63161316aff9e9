/* The kernel's generic events, which it maps to each CPU itself. */
#include "tables.h"

// clang-format off
const struct preset_table basic_tables[] = {
    {"*", ROWS(
        EVENT("cycles", "cycles", "Clock cycles while not idle."),
        EVENT("instructions", "instructions", "Instructions retired."),
        EVENT("branches", "branches", "Branch instructions."),
        EVENT("branch-misses", "branch-misses", "Mispredicted branches."),
        METRIC("ipc", "instructions / cycles", "Instructions for each cycle."))},
    /* Apple has no event for accesses to a cache. */
    {"apple", ROWS(
        EVENT("cache-misses", "cache-misses", "Loads that missed the level 1 data cache."))},
    {"*", .unless = "cache-misses", ROWS(
        EVENT("cache-references", "cache-references",
              "Accesses to a cache: the last level on Intel, level 2 on AMD, level 1 on Arm."),
        EVENT("cache-misses", "cache-misses", "The cache references that missed."),
        METRIC("cache_miss_ratio", "cache\\-misses / cache\\-references",
               "The share of cache references that missed."))},
    {0},
};

const struct preset_table system_tables[] = {
    {"*", ROWS(
        EVENT("cpu-clock", "cpu-clock", "Time that passed on the CPU."),
        EVENT("context-switches", "context-switches", "Switches from one task to another."),
        EVENT("cpu-migrations", "cpu-migrations", "Moves of a task from one CPU to another."),
        EVENT("page-faults", "page-faults", "Page faults, minor and major."))},
    {0},
};
