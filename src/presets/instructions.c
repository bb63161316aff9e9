/* The divisor of every metric that is given for each thousand instructions. */
#include "tables.h"

// clang-format off
const struct preset_table instruction_tables[] = {
    /* A configurable counter sees what the dividend sees, which may be user mode alone. */
    {"apple", ROWS(TERM("all_instructions", "INST_ALL"))},
    {"*", ROWS(TERM("all_instructions", "instructions"))},
    {0},
};
