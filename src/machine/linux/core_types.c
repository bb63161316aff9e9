/* Tells performance cores from efficiency cores. */
#include "base/file.h"
#include "base/text.h"
#include "loader.h"

#include <limits.h>

static void assign(struct machine *machine, const struct cpuset *efficient)
{
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        cpu->core_type =
            cpuset_has(efficient, cpu->id) ? CORE_TYPE_EFFICIENCY : CORE_TYPE_PERFORMANCE;
}

static void assign_if_mixed(struct machine *machine, const struct cpuset *efficient)
{
    if (cpuset_count(efficient) && !cpuset_equal(efficient, &machine->online))
        assign(machine, efficient);
}

static void assign_by_pmu(struct machine *machine, const struct pmu *performance)
{
    struct cpuset efficient = machine->online;
    cpuset_subtract(&efficient, &performance->cpus);
    assign(machine, &efficient);
}

/* Intel's efficiency cores share their cluster with other cores; a performance core is alone. */
static void assign_by_cluster(struct machine *machine)
{
    struct cpuset shared = {0}, efficient = {0};
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        if (cpu->first_of[LEVEL_CLUSTER] != cpu->first_of[LEVEL_CORE])
            cpuset_add(&shared, cpu->first_of[LEVEL_CLUSTER]);
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        if (cpuset_has(&shared, cpu->first_of[LEVEL_CLUSTER]))
            cpuset_add(&efficient, cpu->id);
    assign_if_mixed(machine, &efficient);
}

/* The design of the weakest CPU is the efficient one. Capacity alone would split cores that differ
 * only in their top frequency. */
static void assign_by_capacity(struct machine_loader *loader)
{
    struct machine *machine = loader->machine;
    struct cpuset efficient = {0}, little = {0};
    uint32_t weakest = 0;
    long least = LONG_MAX, most = 0;
    for (size_t i = 0; i < machine->cpus.count; i++) {
        int id = machine->cpus.items[i].id;
        long capacity = file_number(0, CPU_FOLDER "/cpu%d/cpu_capacity", machine->root, id);
        most = capacity > most ? capacity : most;
        if (capacity < least) {
            least = capacity;
            weakest = midr_core(loader->midrs[i]);
        }
        if (arm_design(loader->midrs[i]).little)
            cpuset_add(&little, id);
    }
    for (size_t i = 0; i < machine->cpus.count; i++)
        if (midr_core(loader->midrs[i]) == weakest)
            cpuset_add(&efficient, machine->cpus.items[i].id);
    assign_if_mixed(machine, least < most ? &efficient : &little);
}

void core_types_assign(struct machine_loader *loader)
{
    struct machine *machine = loader->machine;
    const struct pmu *performance = machine_pmu(machine, "cpu_core");
    if (performance)
        assign_by_pmu(machine, performance);
    else if (loader->x86.atom && !machine_core_pmus(machine))
        assign_by_cluster(machine);
    else if (loader->midrs)
        assign_by_capacity(loader);

    ARRAY_FOR_EACH (pmu, &machine->pmus) {
        const struct cpu *first = machine_cpu(machine, cpuset_next(&pmu->cpus, 0));
        if (pmu->kind == PMU_CORE && first && machine_core_pmus(machine) > 1)
            pmu->core_type = first->core_type;
    }
}
