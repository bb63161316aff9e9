/* What a formula may ask about the machine. */
#include "planner.h"

#include "base/file.h"
#include "base/text.h"

#include <math.h>

double literal_value(const struct machine *machine, const struct pmu *core, const char *name)
{
    size_t cores = machine_count(machine, LEVEL_CORE);
    const struct {
        const char *name;
        double value;
    } literals[] = {
        {"smt_on", machine->cpus.count > cores},
        {"core_wide", 0}, /* the formulas for one thread are right for any sum of threads too */
        {"system_tsc_freq", machine->tsc_hertz > 0 ? machine->tsc_hertz : NAN},
        {"num_cpus", (double)machine->present_cpus},
        {"num_cpus_online", (double)machine->cpus.count},
        {"num_cores", (double)cores},
        {"num_dies", (double)machine_count(machine, LEVEL_DIE)},
        {"num_packages", (double)machine_count(machine, LEVEL_PACKAGE)},
        {"slots", core && core->slots ? (double)core->slots : NAN},
        {"has_pmem", file_exists("%s/sys/firmware/acpi/tables/NFIT", machine->root)},
    };
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (text_equal(name, literals[i].name))
            return literals[i].value;
    return NAN;
}
