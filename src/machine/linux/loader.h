/* The steps of machine_load, in the order in which they run. */
#pragma once

#include "../designs.h"
#include "machine/machine.h"

#define CPU_FOLDER "%s/sys/devices/system/cpu"

struct machine_loader {
    struct machine *machine;
    struct arena scratch;
    struct x86_design x86; /* zeroed on any other architecture */
    uint32_t *midrs;       /* on Arm, one for each of machine->cpus; else NULL */
};

/* The online CPUs below a root. Empty if there is no sysfs. */
struct cpuset topology_online(const char *root);

void topology_read(struct machine_loader *loader);
void identity_read(struct machine_loader *loader);
void pmus_read(struct machine_loader *loader);
void core_types_assign(struct machine_loader *loader);

/* Asks the CPU that this runs on. */
struct counter_facts counters_from_cpuid(const struct machine *machine);

struct cpuid_leaf {
    unsigned eax, ebx, ecx, edx;
};

/* From CPUID leaf 0xA; and from leaves 0x80000001 and 0x80000022. */
struct counter_facts counters_of_intel(struct cpuid_leaf leaf_a);
struct counter_facts counters_of_amd(struct cpuid_leaf features, struct cpuid_leaf monitoring);

/* Reads a list of CPUs, such as "0-3,8". False, with *set empty, if there is no such list. */
bool cpu_list_read(struct cpuset *set, const char *folder, const char *name);
