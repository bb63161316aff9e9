/* The registers of an x86 machine's PMUs. QEMU loads the model as a shared library and calls it
 * from the hooks in ../qemu. Every call gets the guest's time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pmu_model {
    /* Reads the description of a machine, as tests/x86/description.py writes it. */
    void (*describe)(const char *path);

    /* Edits EAX, EBX, ECX and EDX. Returns true if the CPU is to wait for its next interrupt. */
    bool (*cpuid)(int cpu, int64_t now, uint32_t leaf, uint32_t subleaf, uint32_t *registers);

    /* Both return false for a register that is not the model's. */
    bool (*read_msr)(int cpu, int64_t now, uint32_t msr, uint64_t *value);
    bool (*write_msr)(int cpu, int64_t now, uint32_t msr, uint64_t value);
    uint64_t (*read_pmc)(int cpu, int64_t now, uint32_t index);

    /* The memory of a package's discovery device, which the guest has mapped at `base`. */
    uint64_t (*read_memory)(int package, int64_t now, uint64_t base, uint64_t offset);
    void (*write_memory)(int package, int64_t now, uint64_t offset, uint64_t value);

    void (*halt)(int cpu, int64_t now);
    /* The CPU is about to run. Returns true if a counter's overflow is to interrupt it. */
    bool (*resume)(int cpu, int64_t now);
};
