#include "libpfm_tables.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* Some of these tables came after libpfm4 4.13, and are passed over where they are missing. */
static const struct cpu_tables {
    const char *cpu, *core, *atom, *uncore;
} rows[] = {
    {"GenuineIntel-6-2A", "snb", NULL, "snb_unc_*"},
    {"GenuineIntel-6-2D", "snb_ep", NULL, "snbep_unc_*"},
    {"GenuineIntel-6-3A", "ivb", NULL, "ivb_unc_*"},
    {"GenuineIntel-6-3E", "ivb_ep", NULL, "ivbep_unc_*"},
    {"GenuineIntel-6-(3C|45|46)", "hsw", NULL, NULL},
    {"GenuineIntel-6-3F", "hsw_ep", NULL, "hswep_unc_*"},
    {"GenuineIntel-6-(3D|47)", "bdw", NULL, NULL},
    {"GenuineIntel-6-(4F|56)", "bdw_ep", NULL, "bdx_unc_*"},
    {"GenuineIntel-6-(4E|5E|8E|9E|A5|A6)", "skl", NULL, NULL},
    {"GenuineIntel-6-55-[0-4]", "skx", NULL, "skx_unc_*"},
    {"GenuineIntel-6-55", "clx", NULL, "skx_unc_*"},
    {"GenuineIntel-6-(7D|7E|8C|8D|9D|A7)", "icl", NULL, NULL},
    {"GenuineIntel-6-6[AC]", "icx", NULL, "icx_unc_*"},
    {"GenuineIntel-6-[8C]F", "spr", NULL, "spr_unc_*"},
    {"GenuineIntel-6-A[DE]", "gnr", NULL, "gnr_unc_*"},
    {"GenuineIntel-6-(97|9A|B7|BA|BF)", "adl_glc", "adl_grt", NULL},
    {"AuthenticAMD-23-[12]?[0-9A-F]", "amd64_fam17h_zen1", NULL, NULL},
    {"AuthenticAMD-23-[3-9A][0-9A-F]", "amd64_fam17h_zen2", NULL, NULL},
    {"AuthenticAMD-25-[2-5]?[0-9A-F]", "amd64_fam19h_zen3", NULL, "amd64_fam19h_zen3_l3"},
    {"AuthenticAMD-25-[16-9A][0-9A-F]", "amd64_fam19h_zen4", NULL, NULL},
    {"AuthenticAMD-26-[12467]?[0-9A-F]", "amd64_fam1ah_zen5", NULL, "amd64_fam1ah_zen5_l3"},
    {"0x410fd030", "arm_ac53", NULL, NULL},
    {"0x410fd070", "arm_ac57", NULL, NULL},
    {"0x410fd0c0", "arm_n1", NULL, NULL},
    {"0x410fd490", "arm_n2", NULL, NULL},
    {"0x410fd400", "arm_v1", NULL, NULL},
    {"0x410fd4f0", "arm_v2", NULL, NULL},
};

/* Where libpfm4 4.13 departs from Intel's tables. */
static const struct {
    const char *tables, *name;
    uint32_t config;
    uint8_t config1;
} corrections[] = {
    {"spr", "TOPDOWN:BAD_SPEC_SLOTS", 0x4a4, 0},
    {"spr", "TOPDOWN:MEMORY_BOUND_SLOTS", 0x10a4, 0},
    {"spr", "INT_MISC:UNKNOWN_BRANCH_CYCLES", 0x40ad, 0x7},
    {"spr", "UOPS_RETIRED:MS", 0x4c2, 0x8},
    {"spr", "ARITH:IDIV_ACTIVE", 0x10008b0, 0},
    {"spr", "ARITH:INT_DIVIDER_ACTIVE", 0x10008b0, 0},
    {"spr", "EXE:AMX_BUSY", 0x2b7, 0},
    {"spr", "MEM_TRANS_RETIRED:STORE_SAMPLE", 0x2cd, 0},
    {"icl icx spr", "TOPDOWN:BR_MISPREDICT_SLOTS", 0x8a4, 0},
    {"icl icx spr", "TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4, 0},
    {"icl icx spr", "INST_RETIRED:ANY", 0xc0, 0},
    {"icl icx spr", "CPU_CLK_UNHALTED:THREAD", 0x3c, 0},
    {"icl icx", "MEM_LOAD_MISC_RETIRED:UC", 0x4d4, 0},
    {"skl skx clx", "UOPS_RETIRED:STALL_CYCLES", 0x18002c2, 0},
    {"skl skx clx", "UOPS_RETIRED:TOTAL_CYCLES", 0x108002c2, 0},
    {"hsw bdw", "UOPS_RETIRED:TOTAL_CYCLES", 0x108001c2, 0},
    {"hsw bdw", "L2_RQSTS:DEMAND_DATA_RD_HIT", 0xc124, 0},
    {"hsw bdw", "L2_RQSTS:RFO_HIT", 0xc224, 0},
    {"hsw bdw", "L2_RQSTS:CODE_RD_HIT", 0xc424, 0},
    {"hsw bdw", "L2_RQSTS:L2_PF_HIT", 0xd024, 0},
    {"hsw bdw", "L2_RQSTS:L2_PF_MISS", 0x3024, 0},
    {"ivb", "MOVE_ELIMINATION:INT_ELIMINATED", 0x158, 0},
    {"ivb", "MOVE_ELIMINATION:INT_NOT_ELIMINATED", 0x458, 0},
};

struct libpfm_names libpfm_names_for(const struct pmu *core)
{
    for (const struct cpu_tables *row = rows; row < rows + COUNT_OF(rows); row++)
        if (pmu_matches_cpuid(core, row->cpu))
            return (struct libpfm_names){text_equal(core->name, "cpu_atom") ? row->atom : row->core,
                                         row->uncore};
    return (struct libpfm_names){0};
}

const char *libpfm_uncore_pmu(struct arena *arena, const char *table)
{
    const char *unit = strstr(table, "_unc_");
    if (text_starts_with(table, "amd64_"))
        return arena_printf(arena, "amd%s", strrchr(table, '_'));
    if (!unit)
        return text_ends_with(table, "_unc") ? "uncore" : table;
    unit += strlen("_unc_");
    int length = (int)strlen(unit);
    while (length && strchr("0123456789", unit[length - 1]))
        length--;
    bool box = length == 3 && strncmp(unit + 1, "bo", 2) == 0; /* cbo, sbo and ubo */
    return arena_printf(arena, "uncore_%.*s%s%s%s", length, unit, box ? "x" : "",
                        unit[length] ? "_" : "", unit + length);
}

/* A modifier may follow, but a further unit mask makes it another event. */
static bool names_only(const char *name, const char *wanted)
{
    const char *rest = text_starts_with(name, wanted) ? name + strlen(wanted) : NULL;
    return rest && (!*rest || (*rest == ':' && !strpbrk(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")));
}

void libpfm_correct(const char *table, const char *name, struct event *event)
{
    const uint64_t code = 0xffff, cmask = 0xff000000;
    char design[sizeof "hsw"]; /* which stands for hsw_ep too */
    snprintf(design, sizeof design, "%.3s", table);
    for (size_t i = 0; i < COUNT_OF(corrections); i++) {
        if (!strstr(corrections[i].tables, design) || !names_only(name, corrections[i].name))
            continue;
        uint64_t replaced = strstr(name, ":c=") ? code : code | cmask; /* modifiers stay */
        event->config = (event->config & ~replaced) | (corrections[i].config & replaced);
        event->config1 = corrections[i].config1;
    }
}
