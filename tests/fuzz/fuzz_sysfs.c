/* The values in sysfs. Each line of the input is one file, and the rest is cpuinfo. */
#include "fuzz.h"

#include <string.h>

#define CPUS "sys/devices/system/cpu/"
#define PMUS "sys/bus/event_source/devices/"

static const char *const files[] = {
    CPUS "online",
    CPUS "present",
    CPUS "nohz_full",
    CPUS "cpu0/topology/physical_package_id",
    CPUS "cpu0/topology/core_id",
    CPUS "cpu0/topology/thread_siblings",
    CPUS "cpu0/cpu_capacity",
    CPUS "cpu1/topology/physical_package_id",
    CPUS "cpu1/topology/core_siblings_list",
    CPUS "cpu1/topology/thread_siblings_list",
    CPUS "cpu1/topology/cluster_id",
    CPUS "cpu1/topology/cluster_cpus_list",
    CPUS "cpu1/regs/identification/midr_el1",
    "sys/devices/system/node/node1/cpumap",
    "proc/sys/kernel/osrelease",
    PMUS "cpu_core/type",
    PMUS "cpu_core/cpus",
    PMUS "cpu_core/caps/slots",
    PMUS "cpu_core/format/event",
    PMUS "cpu_core/events/slots",
    PMUS "unit_0/type",
    PMUS "unit_0/cpumask",
    PMUS "unit_0/format/event",
    PMUS "unit_0/format/umask",
    PMUS "unit_0/events/bytes",
    PMUS "unit_0/events/bytes.scale",
    PMUS "unit_0/events/bytes.unit",
    PMUS "unit_0/events/bytes.snapshot",
    "sys/kernel/tracing/events/sched/sched_switch/id",
};

static const char *const specs[] = {"slots",
                                    "cycles",
                                    "unit/bytes/",
                                    "unit/bytes,umask=3/",
                                    "unit_0/event=0x1ff/",
                                    "cpu_core/event=1/u"};

static void check_topology(const struct machine *machine)
{
    REQUIRE(machine->cpus.count == cpuset_count(&machine->online) && machine_is_current(machine));
    REQUIRE(machine->vendor && machine->family && machine->model && machine->microarchitecture);
    ARRAY_FOR_EACH (cpu, &machine->cpus) {
        REQUIRE(cpu->package >= 0 && cpu->core >= 0 && cpu->numa_node >= 0);
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            REQUIRE(cpu->first_of[level] <= cpu->id && machine_cpu(machine, cpu->first_of[level]));
    }
    ARRAY_FOR_EACH (pmu, &machine->pmus)
        REQUIRE(cpuset_contains(&machine->online, &pmu->cpus));
}

static void resolve_all(const struct machine *machine)
{
    const struct config config = {0};
    struct notes notes = {0};
    struct resolver *resolver = resolver_new(machine, &config, &notes);
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        fuzz_resolve(resolver, specs[i], MODE_USER);
    resolver_knows(resolver, "sched:sched_switch");
    resolver_free(resolver);
    notes_free(&notes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    const char *text = fuzz_text(&arena, data, size);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t length = strcspn(text, "\n");
        fuzz_write(&arena, files[i], text, length);
        text += length + (text[length] != '\0');
    }
    fuzz_write(&arena, "proc/cpuinfo", text, strlen(text));

    struct error err;
    struct machine *machine = machine_load(fuzz_folder(), &err);
    if (machine) {
        check_topology(machine);
        resolve_all(machine);
    }
    machine_free(machine);
    arena_free(&arena);
    return 0;
}
