#include "machine/machine.h"

#include "base/text.h"

#include <stdlib.h>

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    struct arena arena = machine->arena; /* the machine lives in its own arena */
    arena_free(&arena);
}

static int compare_ids(const void *id, const void *cpu)
{
    int left = *(const int *)id, right = ((const struct cpu *)cpu)->id;
    return (left > right) - (left < right);
}

const struct cpu *machine_cpu(const struct machine *machine, int id)
{
    if (!machine->cpus.count)
        return NULL;
    return bsearch(&id, machine->cpus.items, machine->cpus.count, sizeof(struct cpu), compare_ids);
}

const struct pmu *machine_pmu(const struct machine *machine, const char *name)
{
    ARRAY_FOR_EACH (pmu, &machine->pmus)
        if (text_equal(pmu->name, name))
            return pmu;
    return NULL;
}

size_t machine_count(const struct machine *machine, enum level level)
{
    size_t count = 0;
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        count += cpu->first_of[level] == cpu->id;
    return count;
}

size_t machine_core_pmus(const struct machine *machine)
{
    size_t count = 0;
    ARRAY_FOR_EACH (pmu, &machine->pmus)
        count += pmu->kind == PMU_CORE;
    return count;
}

const char *core_type_name(enum core_type type)
{
    static const char *const names[] = {
        [CORE_TYPE_UNIFORM] = "",
        [CORE_TYPE_PERFORMANCE] = "performance",
        [CORE_TYPE_EFFICIENCY] = "efficiency",
    };
    return names[type];
}
