#include "layout.h"

#include "targets/cgroup_name.h"

static const struct {
    const char *name, *help;
} figures[FIGURE_COUNT] = {
    [FIGURE_READINGS] = {"pmu_exporter_reads_total", "Times the counters were read."},
    [FIGURE_READ_ERRORS] = {"pmu_exporter_read_errors_total", "Failed reads of a group."},
    [FIGURE_READ_DURATION] = {"pmu_exporter_read_duration_seconds", "Time the last reading took."},
    [FIGURE_GROUPS] = {"pmu_exporter_open_groups", "Counter groups open."},
    [FIGURE_DESCRIPTORS] = {"pmu_exporter_open_counters", "Counters open."},
    [FIGURE_RELOAD_SUCCESSFUL] = {"pmu_exporter_config_last_reload_successful",
                                  "Whether the last reload succeeded."},
    [FIGURE_RELOAD_TIME] = {"pmu_exporter_config_last_reload_success_timestamp_seconds",
                            "When the configuration was loaded."},
    [FIGURE_CPU_TIME] = {"process_cpu_seconds_total", "User and system CPU time."},
    [FIGURE_START_TIME] = {"process_start_time_seconds", "When the process started."},
    [FIGURE_RESIDENT_BYTES] = {"process_resident_memory_bytes", "Resident memory."},
    [FIGURE_VIRTUAL_BYTES] = {"process_virtual_memory_bytes", "Virtual memory."},
    [FIGURE_OPEN_DESCRIPTORS] = {"process_open_fds", "Open file descriptors."},
    [FIGURE_MAX_DESCRIPTORS] = {"process_max_fds", "Limit on file descriptors."},
};

struct builder {
    struct layout layout;
    struct arena scratch;
    const char *name; /* of the family being built */
};

static struct span span_since(const struct layout *layout, size_t start)
{
    return (struct span){(uint32_t)start, (uint32_t)(layout->text.length - start)};
}

static void begin_block(struct builder *builder, struct block block, const char *name,
                        const char *help)
{
    struct layout *layout = &builder->layout;
    for (int openmetrics = 0; openmetrics <= 1; openmetrics++) {
        size_t start = layout->text.length;
        syntax_header(&layout->text, name, help, openmetrics);
        block.headers[openmetrics] = span_since(layout, start);
    }
    block.first_line = layout->lines.count;
    builder->name = name;
    ARRAY_APPEND(&layout->arena, &layout->blocks, block);
}

static void add_line(struct builder *builder, const struct labels *labels, const void *source)
{
    struct layout *layout = &builder->layout;
    size_t start = layout->text.length;
    syntax_prefix(&layout->text, builder->name, labels);
    ARRAY_APPEND(&layout->arena, &layout->lines, (struct line){span_since(layout, start), source});
    layout->blocks.items[layout->blocks.count - 1].line_count++;
}

static void add_series(struct builder *builder, const struct snapshot *snapshot)
{
    __typeof__(snapshot->series) all = snapshot->series;
    ARRAY(const struct series *) sorted = {
        arena_copy(&builder->scratch, all.items, all.count * sizeof *all.items), all.count,
        all.count};
    ARRAY_SORT(&sorted, series_compare);
    const struct series *last = NULL;
    ARRAY_FOR_EACH (item, &sorted) {
        const struct series *series = *item;
        if (!last || series->family != last->family || series->place->scope != last->place->scope)
            begin_block(builder, (struct block){.kind = BLOCK_SERIES},
                        series_family_name(&builder->scratch, series), series_family_help(series));
        const struct labels labels = series_labels(series);
        add_line(builder, &labels, series);
        last = series;
    }
}

struct labels health_labels(const struct health *health)
{
    struct labels labels = {0};
    labels_add(&labels, "scope", scope_name(health->scope));
    labels_add(&labels, "pmu", health->pmu);
    labels_add(&labels, "event", health->event);
    return labels;
}

static void add_health(struct builder *builder, const struct snapshot *snapshot)
{
    begin_block(builder, (struct block){.kind = BLOCK_UP}, "pmu_event_up",
                "Whether the event counts on every target that is not idle.");
    ARRAY_FOR_EACH (health, &snapshot->health) {
        struct labels labels = health_labels(*health);
        labels_add(&labels, "event_group", (*health)->group);
        add_line(builder, &labels, *health);
    }
    begin_block(builder, (struct block){.kind = BLOCK_PROBLEMS}, "pmu_event_problem",
                "Why an event is down.");

    begin_block(builder, (struct block){.kind = BLOCK_SKIPPED}, "pmu_targets_skipped",
                "Targets that are not counted.");
    for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++) {
        if (scope != SCOPE_CPU && (scope == SCOPE_UNCORE || !snapshot->scopes[scope]))
            continue;
        for (enum skip_reason reason = SKIP_ISOLATED; reason < SKIP_REASON_COUNT; reason++) {
            struct labels labels = {0};
            labels_add(&labels, "scope", scope_name(scope));
            labels_add(&labels, "reason", skip_reason_name(reason));
            if (reason != (scope == SCOPE_CPU ? SKIP_MAX_TARGETS : SKIP_ISOLATED))
                add_line(builder, &labels, &snapshot->skipped[scope][reason]);
        }
    }
}

static void begin_info(struct builder *builder, const char *name, const char *help)
{
    begin_block(builder, (struct block){.kind = BLOCK_FIGURE, .figure = FIGURE_ONE}, name, help);
}

static void add_machine(struct builder *builder, const struct machine *machine)
{
    begin_info(builder, "pmu_cpu_info", "Where each online CPU sits.");
    ARRAY_FOR_EACH (cpu, &machine->cpus) {
        struct labels labels = {0};
        labels_add_number(&labels, "cpu", cpu->id);
        labels_add_number(&labels, "core", cpu->core);
        labels_add_number(&labels, "package", cpu->package);
        labels_add_number(&labels, "numa_node", cpu->numa_node);
        labels_add(&labels, "core_type", core_type_name(cpu->core_type));
        add_line(builder, &labels, NULL);
    }
    begin_info(builder, "pmu_machine_info", "The processor.");
    struct labels labels = {0};
    labels_add(&labels, "vendor", machine->vendor);
    labels_add(&labels, "family", machine->family);
    labels_add(&labels, "model", machine->model);
    labels_add(&labels, "microarchitecture", machine->microarchitecture);
    add_line(builder, &labels, NULL);
}

static void add_cgroups(struct builder *builder, const string_list *cgroups)
{
    begin_info(builder, "pmu_cgroup_info", "Whom each cgroup belongs to.");
    ARRAY_FOR_EACH (cgroup, cgroups) {
        const struct cgroup_owner owner = cgroup_owner_of(&builder->scratch, *cgroup);
        struct labels labels = {0};
        labels_add(&labels, "cgroup", *cgroup);
        labels_add(&labels, "unit", owner.unit);
        labels_add(&labels, "uid", owner.pod_uid);
        labels_add(&labels, "container_id", owner.container_id);
        add_line(builder, &labels, NULL);
    }
}

static void add_exporter(struct builder *builder)
{
    begin_info(builder, "pmu_exporter_build_info", "The exporter's version.");
    struct labels labels = {0};
    labels_add(&labels, "version", PMU_VERSION);
    add_line(builder, &labels, NULL);
    for (enum figure figure = FIGURE_READINGS; figure < FIGURE_COUNT; figure++) {
        begin_block(builder, (struct block){.kind = BLOCK_FIGURE, .figure = figure},
                    figures[figure].name, figures[figure].help);
        add_line(builder, &(struct labels){0}, NULL);
    }
}

struct layout layout_build(const struct snapshot *snapshot)
{
    struct builder builder = {0};
    add_series(&builder, snapshot);
    add_health(&builder, snapshot);
    add_machine(&builder, snapshot->machine);
    add_cgroups(&builder, &snapshot->cgroups);
    add_exporter(&builder);
    arena_free(&builder.scratch);
    return builder.layout;
}

void layout_free(struct layout *layout)
{
    buffer_free(&layout->text);
    arena_free(&layout->arena);
}
