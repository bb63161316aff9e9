/* Intel's performance cores. A term that names one event is called after Intel's name for it. */
#include "topdown.h"

// clang-format off
const struct preset_table topdown_intel_tables[] = {
    /* From Ice Lake the hardware tells each category's share of the slots. A virtual machine may
     * lack that, and the same codes would then count nothing; sysfs says which. */
    {"sunny_cove", "topdown-retiring", ROWS(
        TERM("int_misc.uop_dropping", "r100d"),
        TERM("td_backend", "td_scale * r8300 + 5 * int_misc.clears_count"),
        TERM("td_latency", "5 * idq_uops_not_delivered.cycles_0_uops_deliv.core"
                           " - int_misc.uop_dropping"),
        TERM("td_heavy", "d_ratio(uops_retired.slots, uops_issued.any) * idq.ms_uops"
                         " + td_retiring * d_ratio(uops_decoded.dec0 - td_dec0_cycles,"
                         " idq.mite_uops)"),
        TERM("int_misc.clears_count", "r104010d"),
        TERM("idq_uops_not_delivered.cycles_0_uops_deliv.core", "r500019c"),
        TERM("exe_activity.bound_on_stores", "r20040a6"),
        TERM("uops_retired.slots", "r2c2"),
        TERM("idq.ms_uops", "r3079"),
        TERM("idq.mite_uops", "r479"),
        TERM("uops_decoded.dec0", "r156"),
        TERM("td_dec0_cycles", "r1000156"))},
    {"golden_cove redwood_cove", "topdown-retiring", ROWS(
        TERM("int_misc.uop_dropping", "r10ad"))},
    {"lion_cove", "topdown-retiring", ROWS(
        TERM("td_frontend", "td_scale * r8200"),
        TERM("td_latency", "td_scale * r8600"))},
    {"sunny_cove " FROM_GOLDEN_COVE, "topdown-retiring", ROWS(
        TERM("td_slots", "r400"),
        /* The shares are rounded to 8 bits, so they do not quite add up to the slots. */
        TERM("td_scale", "d_ratio(td_slots, r8000 + r8100 + r8200 + r8300)"),
        TERM("td_retiring", "td_scale * r8000"),
        TERM("td_frontend", "td_scale * r8200 - int_misc.uop_dropping"),
        TERM("td_backend", "td_scale * r8300"),
        TERM("td_bad", "max(td_slots - td_retiring - td_frontend - td_backend, 0)"),
        LEVEL_1_FROM_TERMS)},
    {"sunny_cove", "topdown-retiring", ROWS(LEVEL_2_FROM_TERMS)},
    /* Alder Lake's and later cores tell level 2 in the same way. */
    {FROM_GOLDEN_COVE, "topdown-heavy-ops", ROWS(
        TERM("td_heavy", "td_scale * r8400"),
        TERM("td_mispredicts", "td_scale * r8500"),
        TERM("td_latency", "td_scale * r8600 - int_misc.uop_dropping"),
        TERM("td_memory", "td_scale * r8700"),
        LEVEL_2_FROM_TERMS)},

    /* Up to Skylake, two threads share a core's four slots. Each has half of them, and all of them
     * while the other sleeps. The kernel's topdown-total-slots gives even a sleeping thread half,
     * which is right only when summed over the core. */
    {BEFORE_HASWELL "haswell broadwell skylake", ROWS(
        TERM("td_slots", "2 * cycles * (1 + d_ratio(cpu_clk_unhalted.one_thread_active,"
                         " cpu_clk_unhalted.ref_xclk)) if #SMT_on else 4 * cycles"),
        TERM("cpu_clk_unhalted.one_thread_active", "r23c"),
        TERM("cpu_clk_unhalted.ref_xclk", "r13c"))},
    {"skylake", ROWS(
        TERM("td_recovery", "int_misc.recovery_cycles_any / 2 if #SMT_on"
                            " else int_misc.recovery_cycles"),
        TERM("td_retiring", "uops_retired.retire_slots"),
        TERM("td_bad", "uops_issued.any - td_retiring + 4 * td_recovery"),
        TERM("td_frontend", "idq_uops_not_delivered.core"),
        TERM("td_backend", "td_slots - td_frontend - uops_issued.any - 4 * td_recovery"),
        TERM("td_heavy", "td_retiring + uops_retired.macro_fused - instructions"),
        TERM("td_latency", "4 * idq_uops_not_delivered.cycles_0_uops_deliv.core"),
        TERM("int_misc.recovery_cycles", "r10d"),
        TERM("int_misc.recovery_cycles_any", "r20010d"),
        TERM("uops_retired.retire_slots", "r2c2"),
        TERM("uops_retired.macro_fused", "r4c2"),
        TERM("idq_uops_not_delivered.core", "r19c"),
        TERM("idq_uops_not_delivered.cycles_0_uops_deliv.core", "r400019c"),
        TERM("exe_activity.bound_on_stores", "r40a6"),
        LEVEL_1_FROM_TERMS,
        LEVEL_2_FROM_TERMS)},
    {"skylake sunny_cove", ROWS(
        TERM("td_mispredicts", "td_bad * d_ratio(br_misp_retired.all_branches,"
                               " br_misp_retired.all_branches + machine_clears.count)"),
        TERM("td_memory", "td_backend * d_ratio(cycle_activity.stalls_mem_any"
                          " + exe_activity.bound_on_stores, td_backend_cycles)"),
        TERM("td_backend_cycles", "cycle_activity.stalls_total + exe_activity.1_ports_util"
                                  " + d_ratio(td_retiring, td_slots) * exe_activity.2_ports_util"
                                  " + exe_activity.bound_on_stores"),
        TERM("uops_issued.any", "r10e"),
        TERM("br_misp_retired.all_branches", "rc5"),
        TERM("machine_clears.count", "r10401c3"),
        TERM("cycle_activity.stalls_mem_any", "r140014a3"),
        TERM("cycle_activity.stalls_total", "r40004a3"),
        TERM("exe_activity.1_ports_util", "r2a6"),
        TERM("exe_activity.2_ports_util", "r4a6"))},

    /* For older cores the kernel names the inputs, and scales them to slots. */
    {BEFORE_HASWELL "haswell broadwell intel", "topdown-recovery-bubbles", ROWS(
        TERM("td_slots", "topdown\\-total\\-slots"),
        TERM("td_retiring", "topdown\\-slots\\-retired"),
        TERM("td_bad", "topdown\\-slots\\-issued - td_retiring + topdown\\-recovery\\-bubbles"),
        TERM("td_frontend", "topdown\\-fetch\\-bubbles"),
        TERM("td_backend", "td_slots - td_retiring - td_bad - td_frontend"),
        LEVEL_1_FROM_TERMS)},
    /* For Tremont, and for cores newer than these tables, it names the categories. */
    {"intel", "topdown-be-bound", ROWS(
        RETIRING("topdown\\-retiring"),
        BAD_SPECULATION("topdown\\-bad\\-spec"),
        FRONTEND_BOUND("topdown\\-fe\\-bound"),
        BACKEND_BOUND("topdown\\-be\\-bound"))},
    {"sunny_cove " FROM_GOLDEN_COVE, .unless = "retiring", ROWS(
        NOTICE("topdown", "the kernel offers no topdown-* events for this CPU; a hypervisor "
                          "may be hiding them"))},
    {0},
};
