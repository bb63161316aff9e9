#include "inventory_collector.h"

#include <stdlib.h>
#include <string.h>

static const struct family cpu_info = {
    "pmu_cpu_info", "Where each online CPU sits.", FAMILY_INFO,
    .labels = {"cpu", "core", "package", "numa_node", "core_type"}};
static const struct family build_info = {"pmu_exporter_build_info", "The exporter's version.",
                                         FAMILY_INFO, .labels = {"version"}};

struct constant {
    struct series *series;
    const size_t *value; /* NULL for 1 */
};

struct inventory_collector {
    struct collector base;
    const struct collector_options *options;
    struct collector_request request;
    struct arena arena;
    ARRAY(struct constant) constants;
    size_t skipped[SCOPE_COUNT][SKIP_REASON_COUNT];
    size_t cores, packages;
};

static void add(struct inventory_collector *self, struct series_id id, const size_t *value)
{
    struct series *series = store_add_part(self->options->store, &(struct part){id, .scale = 1});
    ARRAY_APPEND(&self->arena, &self->constants, (struct constant){series, value});
}

static void add_skipped(struct inventory_collector *self, enum scope scope)
{
    const enum skip_reason reasons[] = {scope == SCOPE_CPU ? SKIP_ISOLATED : SKIP_MAX_TARGETS,
                                        SKIP_DESCRIPTORS};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        add(self,
            (struct series_id){&family_targets_skipped,
                               .labels = {scope_name(scope), skip_reason_name(reasons[i])}},
            &self->skipped[scope][reasons[i]]);
}

static void declare(struct inventory_collector *self, const struct plan *plan,
                    const struct machine *machine)
{
    ARRAY_FOR_EACH (constant, &self->constants)
        store_remove_part(self->options->store, constant->series);
    arena_free(&self->arena);
    memset(&self->constants, 0, sizeof self->constants);

    ARRAY_FOR_EACH (cpu, &machine->cpus) {
        struct series_id id = {&cpu_info, .labels = {[4] = core_type_name(cpu->core_type)}};
        const int numbers[] = {cpu->id, cpu->core, cpu->package, cpu->numa_node};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            id.labels[i] = arena_printf(&self->arena, "%d", numbers[i]);
        add(self, id, NULL);
    }
    add(self,
        (struct series_id){&family_machine_info,
                           .labels = {machine->vendor, machine->family, machine->model,
                                      machine->microarchitecture}},
        NULL);
    add(self, (struct series_id){&build_info, .labels = {PMU_VERSION}}, NULL);
    for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++)
        if (scope == SCOPE_CPU || (scope != SCOPE_UNCORE && targets_are_planned(plan, scope)))
            add_skipped(self, scope);
    self->cores = machine_count(machine, LEVEL_CORE);
    self->packages = machine_count(machine, LEVEL_PACKAGE);
}

static void apply(struct collector *collector, const struct collector_request *request,
                  struct notes *notes)
{
    struct inventory_collector *self = (struct inventory_collector *)collector;
    (void)notes;
    pthread_mutex_lock(self->options->lock);
    if (request->plan != self->request.plan || request->machine != self->request.machine)
        declare(self, request->plan, request->machine);
    memcpy(self->skipped, request->targets->skipped, sizeof self->skipped);
    self->request = *request;
    pthread_mutex_unlock(self->options->lock);
}

static void report(struct collector *collector, uint64_t now, struct frame_stats *stats)
{
    const struct inventory_collector *self = (struct inventory_collector *)collector;
    (void)now;
    ARRAY_FOR_EACH (constant, &self->constants)
        series_add(constant->series, constant->value ? *constant->value : 1,
                   &(struct part_report){.state = PART_COUNTED});
    stats->descriptors_wanted = self->request.targets->descriptors_wanted;
    stats->cpus = self->request.machine->cpus.count;
    stats->cores = self->cores;
    stats->packages = self->packages;
}

static void destroy(struct collector *collector)
{
    arena_free(&((struct inventory_collector *)collector)->arena);
    free(collector);
}

struct collector *inventory_collector_new(const struct collector_options *options)
{
    struct inventory_collector *self = xcalloc(1, sizeof *self);
    *self = (struct inventory_collector){{apply, report, destroy}, .options = options};
    return &self->base;
}
