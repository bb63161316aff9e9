#include "machine_series.h"

static const struct family cpu_info = {
    "pmu_cpu_info", "Where each online CPU sits.", FAMILY_INFO,
    .labels = {"cpu", "core", "package", "numa_node", "core_type"}};
static const struct family build_info = {"pmu_exporter_build_info", "The exporter's version.",
                                         FAMILY_INFO, .labels = {"version"}};

static void describe_machine(struct store *store, struct frame_stats *stats,
                             const struct machine *machine)
{
    struct arena scratch = {0};
    store_clear_family(store, &cpu_info);
    ARRAY_FOR_EACH (cpu, &machine->cpus) {
        struct series_id id = {&cpu_info, .labels = {[4] = core_type_name(cpu->core_type)}};
        const int numbers[] = {cpu->id, cpu->core, cpu->package, cpu->numa_node};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            id.labels[i] = arena_printf(&scratch, "%d", numbers[i]);
        store_set_constant(store, id, 1);
    }
    arena_free(&scratch);
    const struct series_id id = {
        &family_machine_info,
        .labels = {machine->vendor, machine->family, machine->model, machine->microarchitecture}};
    store_clear_family(store, id.family);
    store_set_constant(store, id, 1);
    store_set_constant(store, (struct series_id){&build_info, .labels = {PMU_VERSION}}, 1);
    stats->cpus = machine->cpus.count;
    stats->cores = machine_count(machine, LEVEL_CORE);
    stats->packages = machine_count(machine, LEVEL_PACKAGE);
}

void machine_series_set(struct store *store, struct frame_stats *stats,
                        const struct collector_request *request,
                        const struct collector_request *last)
{
    if (request->machine != last->machine)
        describe_machine(store, stats, request->machine);
    if (request->plan != last->plan)
        store_clear_family(store, &family_targets_skipped);
    for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++) {
        if (scope != SCOPE_CPU &&
            (scope == SCOPE_UNCORE || !targets_are_planned(request->plan, scope)))
            continue;
        for (enum skip_reason reason = SKIP_ISOLATED; reason < SKIP_REASON_COUNT; reason++) {
            const struct series_id id = {&family_targets_skipped,
                                         .labels = {scope_name(scope), skip_reason_name(reason)}};
            if (reason != (scope == SCOPE_CPU ? SKIP_MAX_TARGETS : SKIP_ISOLATED))
                store_set_constant(store, id, request->targets->skipped[scope][reason]);
        }
    }
    stats->descriptors_wanted = request->targets->descriptors_wanted;
}
