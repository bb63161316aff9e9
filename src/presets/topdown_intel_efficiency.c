/* Intel's efficiency cores have an event for each category, which counts slots. */
#include "topdown.h"

// clang-format off
const struct preset_table topdown_intel_efficiency_tables[] = {
    {"gracemont", ROWS(
        RETIRING("rc2"),
        BAD_SPECULATION("5 * cycles - rc2 - r71 - r74"),
        FRONTEND_BOUND("r71"),
        BACKEND_BOUND("r74"))},
    {"crestmont", ROWS(
        RETIRING("r72"),
        BAD_SPECULATION("r73"),
        FRONTEND_BOUND("r71"),
        BACKEND_BOUND("r74"))},
    {"skymont", ROWS(
        RETIRING("r2c2"),
        BAD_SPECULATION("r73"),
        FRONTEND_BOUND("r19c"),
        BACKEND_BOUND("r2a4"))},
    /* The rest of the backend is Intel's "resource bound", which is more than memory. */
    {INTEL_EFFICIENCY, ROWS(
        BRANCH_MISPREDICTS("r473"),
        MACHINE_CLEARS("r373"),
        FETCH_LATENCY("r7271"),
        FETCH_BANDWIDTH("r8d71"),
        CORE_BOUND("r174"))},
    {0},
};
