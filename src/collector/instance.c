/* Opening, trimming and closing one kernel group. */
#include "state.h"

#include <stdlib.h>

static struct counter_group *open_members(struct backend *backend, const struct target *target,
                                          const event_list *members, struct error *err)
{
    const struct workload *workload = target->workload;
    const struct event **events = xcalloc(members->count, sizeof *events);
    for (size_t i = 0; i < members->count; i++)
        events[i] = &members->items[i];
    const struct group_request request = {
        .events = events,
        .count = members->count,
        .pinned = target->group->pinned,
        .cpu = target->cpu,
        .cgroup_dir = workload && !workload->pid ? workload->dir : NULL,
        .pid = workload ? workload->pid : 0,
        .task_dir = workload && workload->pid ? workload->dir : NULL,
        .from_exec = workload && workload->section->command_pid,
    };
    size_t culprit;
    struct counter_group *handle = backend->open(backend, &request, &culprit, err);
    free(events);
    return handle;
}

struct instance *instance_open(struct backend *backend, const struct target *target,
                               bool affordable)
{
    const event_list *members = &target->group->members;
    struct instance *instance =
        xcalloc(1, sizeof *instance + members->count * sizeof(struct tally));
    instance->target = target;
    instance->active = !target->workload;
    struct error err = {CAUSE_DESCRIPTORS,
                        "over the descriptor limit; raise LimitNOFILE= or \"ulimit -Hn\""};
    if (affordable)
        instance->handle = open_members(backend, target, members, &err);
    if (instance->handle) {
        instance->copies = target_copies(target);
    } else {
        instance->failure = xcalloc(1, sizeof err);
        *instance->failure = err;
    }
    return instance;
}

void instance_free(struct backend *backend, struct instance *instance)
{
    if (instance->handle)
        backend->close(backend, instance->handle);
    free(instance->failure);
    free(instance);
}

/* Members keep their order, so one that stays is the next after the `kept` before it. */
static bool is_shed(const struct event *member, const struct plan_group *to, size_t kept)
{
    return kept == to->members.count || !event_same_encoding(member, &to->members.items[kept]);
}

void instance_retarget(struct backend *backend, struct instance *instance,
                       const struct target *target)
{
    const struct plan_group *old = instance->target->group;
    size_t kept = 0;
    for (size_t member = 0; member < old->members.count; member++) {
        if (is_shed(&old->members.items[member], target->group, kept))
            backend->drop(backend, instance->handle, kept);
        else
            instance->tallies[kept++] = instance->tallies[member];
    }
    instance->target = target;
}

struct counter_group *instance_hold_shed(struct backend *backend, const struct instance *instance,
                                         const struct target *target)
{
    struct arena scratch = {0};
    event_list shed = {0};
    size_t kept = 0;
    ARRAY_FOR_EACH (member, &instance->target->group->members) {
        if (!is_shed(member, target->group, kept))
            kept++;
        else if (member->pmu_kind == PMU_SOFTWARE)
            ARRAY_APPEND(&scratch, &shed, *member);
    }
    struct error err;
    struct counter_group *handle = shed.count ? open_members(backend, target, &shed, &err) : NULL;
    arena_free(&scratch);
    return handle;
}
