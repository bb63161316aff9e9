/* Arm's Neoverse cores count stalled slots. A mispredicted branch costs four cycles, which the
 * stall events charge to the frontend and the backend; the formulas move them. */
#include "topdown.h"

// clang-format off
const struct preset_table topdown_arm_tables[] = {
    /* Before r0p3, N2 counts one frontend stall too many in each cycle. */
    {"neoverse-n2-early", ROWS(
        TERM("stall_slot_frontend", "r3e - cpu_cycles"),
        TERM("stall_slot", "r3f - cpu_cycles"))},
    {"neoverse-n2 neoverse-n2-early", ROWS(
        TERM("td_width", "5"))},
    {"neoverse-v1", ROWS(
        FRONTEND_BOUND("stall_slot_frontend - 4 * td_width * br_mis_pred"),
        BACKEND_BOUND("stall_slot_backend"))},
    {"neoverse-n2 neoverse-n2-early neoverse-v1 neoverse-v2", ROWS(
        TERM("td_width", "8"),
        TERM("td_used", "td_width * cpu_cycles - stall_slot"),
        TERM("td_retiring", "td_used * d_ratio(op_retired, op_spec)"),
        TERM("br_mis_pred", "r10"),
        TERM("cpu_cycles", "cycles"),
        TERM("op_retired", "r3a"),
        TERM("op_spec", "r3b"),
        TERM("stall_slot_backend", "r3d"),
        TERM("stall_slot_frontend", "r3e"),
        TERM("stall_slot", "r3f"),
        RETIRING("td_retiring"),
        BAD_SPECULATION("td_used - td_retiring + 4 * td_width * br_mis_pred"),
        FRONTEND_BOUND("stall_slot_frontend - td_width * br_mis_pred"),
        BACKEND_BOUND("stall_slot_backend - 3 * td_width * br_mis_pred"))},
    {"neoverse-n1", ROWS(
        NOTICE("topdown", "Neoverse N1 does not account for its slots"))},
    {0},
};
