/* Reads a machine's description, and hands each access to the part that has the register. */
#include "model.h"

#include "core.h"
#include "counter.h"
#include "imc.h"
#include "msr.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EDITS = 256, MOST_NUMBERS = 2 + STATES };

static struct cpuid_edit {
    unsigned cpus;
    uint32_t leaf, subleaf; /* a subleaf of UINT32_MAX stands for all */
    unsigned index;         /* of the register */
    uint32_t keep, set;
} edits[MOST_EDITS];

static size_t edit_count;
static bool is_amd;

static void add_rates(const uint64_t *numbers)
{
    double rates[STATES];
    for (int state = 0; state < STATES; state++)
        rates[state] = (double)numbers[2 + state];
    rates_add((int)numbers[0], numbers[1], rates);
}

static void describe_part(const char *part, const uint64_t *n)
{
    if (strcmp(part, "amd") == 0) {
        is_amd = true;
    } else if (strcmp(part, "rates") == 0) {
        add_rates(n);
    } else if (strcmp(part, "core") == 0) {
        cpu_set_threads((int)n[0], (unsigned)n[1]);
        core_add((int)n[0], (int)n[2], n[3]);
    } else if (strcmp(part, "cpuid") == 0) {
        assert(edit_count < MOST_EDITS);
        edits[edit_count++] = (struct cpuid_edit){(unsigned)n[0], (uint32_t)n[1], (uint32_t)n[2],
                                                  (unsigned)n[3], (uint32_t)n[4], (uint32_t)n[5]};
    } else if (strcmp(part, "plain") == 0) {
        msr_add_plain((unsigned)n[0], (uint32_t)n[1], n[2]);
    } else if (strcmp(part, "free_running") == 0) {
        msr_add_free_running((unsigned)n[0], (uint32_t)n[1], (int)n[2]);
    } else if (strcmp(part, "programmable") == 0) {
        msr_add_programmable((unsigned)n[0], (uint32_t)n[1], (int)n[2], n[3], n[4]);
    } else {
        assert(strcmp(part, "imc") == 0);
        imc_add((int)n[0], (unsigned)n[1], (int)n[2]);
    }
}

/* Each line names a part, and gives the arguments of the function that adds it. */
static void describe(const char *path)
{
    FILE *file = fopen(path, "re");
    assert(file);
    char line[1024];
    while (fgets(line, sizeof line, file)) {
        char *end = line + strcspn(line, " \n");
        *end++ = '\0';
        uint64_t numbers[MOST_NUMBERS];
        for (int i = 0; i < MOST_NUMBERS; i++)
            numbers[i] = strtoull(end, &end, 0);
        describe_part(line, numbers);
    }
    fclose(file);
}

static bool cpuid(int cpu, int64_t now, uint32_t leaf, uint32_t subleaf, uint32_t *registers)
{
    time_advance(now);
    if (leaf == LEAF_WORK)
        cpu_set_phase(cpu, (int)subleaf);
    if (leaf == LEAF_UNLISTED)
        core_count_unlisted(subleaf);
    if (leaf == LEAF_TIME) {
        int64_t time = time_in_state((int)(subleaf / STATES), (int)(subleaf % STATES));
        registers[0] = (uint32_t)time;
        registers[3] = (uint32_t)(time >> 32);
    }
    for (const struct cpuid_edit *edit = edits; edit < edits + edit_count; edit++)
        if (edit->leaf == leaf && (edit->cpus >> cpu & 1) &&
            (edit->subleaf == subleaf || edit->subleaf == UINT32_MAX))
            registers[edit->index] = (registers[edit->index] & edit->keep) | edit->set;
    return leaf == LEAF_WORK;
}

static bool read_msr(int cpu, int64_t now, uint32_t msr, uint64_t *value)
{
    time_advance(now);
    return core_read_msr(cpu, msr, value) || msr_read(cpu, msr, value);
}

static bool write_msr(int cpu, int64_t now, uint32_t msr, uint64_t value)
{
    time_advance(now);
    return core_write_msr(cpu, msr, value) || msr_write(cpu, msr, value);
}

/* RDPMC numbers the counters in its own way. */
static uint32_t msr_of_pmc(uint32_t index)
{
    const uint32_t amd_l3 = 0xc0010231, amd_fabric = 0xc0010241;
    if (!is_amd)
        return index >> 29 & 1   ? INTEL_METRICS
               : index >> 30 & 1 ? INTEL_FIXED_COUNTER + (index & 0xff)
                                 : INTEL_COUNTER + index;
    return index < 6    ? AMD_SELECT + 1 + 2 * index
           : index < 10 ? amd_fabric + 2 * (index - 6)
           : index < 16 ? amd_l3 + 2 * (index - 10)
                        : amd_fabric + 2 * (index - 12);
}

static uint64_t read_pmc(int cpu, int64_t now, uint32_t index)
{
    uint64_t value = 0;
    read_msr(cpu, now, msr_of_pmc(index), &value);
    return value;
}

static uint64_t read_memory(int package, int64_t now, uint64_t base, uint64_t offset)
{
    time_advance(now);
    return imc_read(package, base, offset - offset % 8) >> 8 * (offset % 8);
}

static void write_memory(int package, int64_t now, uint64_t offset, uint64_t value)
{
    time_advance(now);
    imc_write(package, offset, value);
}

static void halt(int cpu, int64_t now)
{
    time_advance(now);
    cpu_set_phase(cpu, PHASE_ASLEEP);
}

/* A busy CPU keeps its phase through its interrupts. An overflow is noticed here and not at its
 * moment, so it is up to a tick late, which matters to sampling but not to counting. */
static bool resume(int cpu, int64_t now)
{
    time_advance(now);
    if (cpu_phase(cpu) == PHASE_ASLEEP)
        cpu_set_phase(cpu, PHASE_HOUSEKEEPING);
    return core_take_overflow(cpu);
}

const struct pmu_model pmu_model = {describe,    cpuid,        read_msr, write_msr, read_pmc,
                                    read_memory, write_memory, halt,     resume};
