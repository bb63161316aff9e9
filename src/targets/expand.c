/* From group templates to the places where each is opened. */
#include "targets/targets.h"

#include <inttypes.h>

struct expansion {
    struct arena *arena;
    const struct targets *targets;
    const struct machine *machine;
    target_list list;
};

struct place place_unlabelled(enum scope scope)
{
    return (struct place){scope, NO_LABEL, NO_LABEL, NO_LABEL, NO_LABEL, NO_LABEL, NULL};
}

static struct place place_of_cpu(const struct cpu *cpu, enum aggregate aggregate)
{
    struct place place = place_unlabelled(SCOPE_CPU);
    if (aggregate == AGGREGATE_CPU)
        place.cpu = cpu->id;
    if (aggregate == AGGREGATE_CORE || aggregate == AGGREGATE_PACKAGE)
        place.package = cpu->package;
    if (aggregate == AGGREGATE_CORE)
        place.core = cpu->core;
    if (aggregate == AGGREGATE_NUMA_NODE)
        place.numa_node = cpu->numa_node;
    return place;
}

const char *target_key(struct arena *arena, const struct plan_group *group, int number,
                       const struct workload *workload)
{
    return arena_printf(arena, "%" PRIu64 " %d %s", group->id, number,
                        workload ? workload->identity : "");
}

size_t target_copies(const struct target *target)
{
    return target->workload ? target->workload->threads : 1;
}

static void add_target(struct expansion *expansion, const struct plan_group *group, int key_number,
                       struct target target)
{
    target.group = group;
    target.key = target_key(expansion->arena, group, key_number, target.workload);
    target.over_budget = !target.workload && cpuset_has(&expansion->targets->unfunded, target.cpu);
    ARRAY_APPEND(expansion->arena, &expansion->list, target);
}

static void expand_cpus(struct expansion *expansion, const struct plan_group *group,
                        enum aggregate aggregate)
{
    ARRAY_FOR_EACH (cpu, &expansion->machine->cpus)
        if (cpuset_has(&group->cpus, cpu->id))
            add_target(expansion, group, cpu->id,
                       (struct target){.place = place_of_cpu(cpu, aggregate), .cpu = cpu->id});
}

/* A cpumask has one CPU for each unit, so a unit covers the widest level that tells them apart. */
static enum level unit_level(const struct machine *machine, const struct cpuset *mask)
{
    enum level level = LEVEL_PACKAGE;
    for (; level < LEVEL_COUNT; level++) {
        struct cpuset units = {0};
        size_t members = 0;
        ARRAY_FOR_EACH (cpu, &machine->cpus) {
            if (cpuset_has(mask, cpu->id)) {
                cpuset_add(&units, cpu->first_of[level]);
                members++;
            }
        }
        if (cpuset_count(&units) == members)
            break;
    }
    return level;
}

/* The kernel moves an uncore event when its CPU goes offline, so the key is the domain. */
static void expand_units(struct expansion *expansion, const struct plan_group *group)
{
    const struct machine *machine = expansion->machine;
    const struct pmu *pmu = machine_pmu(machine, group->pmu);
    enum level level = group->per_package || !pmu ? LEVEL_PACKAGE : unit_level(machine, &pmu->cpus);
    struct cpuset domains = {0};
    ARRAY_FOR_EACH (cpu, &machine->cpus) {
        struct place place = place_unlabelled(SCOPE_UNCORE);
        place.package = cpu->package;
        place.domain = level < LEVEL_COUNT ? cpu->first_of[level] : cpu->id;
        if (!cpuset_has(&group->cpus, cpu->id) || cpuset_has(&domains, place.domain))
            continue;
        cpuset_add(&domains, place.domain);
        add_target(expansion, group, place.domain, (struct target){.place = place, .cpu = cpu->id});
    }
}

static void expand_workloads(struct expansion *expansion, const struct plan_group *group)
{
    ARRAY_FOR_EACH (workload, &expansion->targets->workloads) {
        if (workload->section != group->section)
            continue;
        struct target target = {
            .place = place_unlabelled(group->scope), .cpu = -1, .workload = workload};
        target.place.name = workload->name;
        if (group->scope == SCOPE_PROCESS) {
            add_target(expansion, group, -1, target);
            continue;
        }
        CPUSET_FOR_EACH (cpu, &group->cpus) {
            target.cpu = cpu;
            if (cpuset_has(&expansion->machine->online, cpu))
                add_target(expansion, group, cpu, target);
        }
    }
}

target_list targets_expand(struct arena *arena, const struct targets *targets,
                           const struct plan *plan, const struct machine *machine)
{
    struct expansion expansion = {.arena = arena, .targets = targets, .machine = machine};
    ARRAY_FOR_EACH (item, &plan->groups) {
        const struct plan_group *group = *item;
        if (group->scope == SCOPE_CPU)
            expand_cpus(&expansion, group, plan->settings.aggregate);
        else if (group->scope == SCOPE_UNCORE)
            expand_units(&expansion, group);
        else
            expand_workloads(&expansion, group);
    }
    return expansion.list;
}
