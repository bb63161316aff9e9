#include "open_group.h"

#include <stdlib.h>

/* Coarse kernel clocks stand still for up to a tick. */
#define FROZEN_AFTER (20 * MILLISECOND)
#define CLOCK_TOLERANCE (2 * MILLISECOND)

/* Energy counters move about once a millisecond, and the coarsest counts whole joules. */
#define ENERGY_PATIENCE SECOND

enum { MOST_FAILED_READS = 3 };

static const char unreadable[] = "its group cannot be read; it is reopened if that lasts";
static const char unmoved[] = "its counter has not moved, so this machine does not feed it";
static const char partial[] = "its process started threads while it was being attached to, and "
                              "those may not be counted; the next rescan tries again";
static const char offline[] = "its CPU went offline; the next rescan reopens it";
static const char resumed[] =
    "its group was interrupted, and is in step again from the next reading";

struct open_group {
    struct backend *backend;
    const struct plan_group *planned;
    struct counter_group *handle; /* NULL if it could not be opened */
    const struct error *failure;  /* then, why */
    struct error *refusal;        /* the same if the backend gave it, for us to free */
    size_t copies;                /* descriptors held for each member */
    const struct open_group *timer;
    struct open_group *preview; /* a copy with baselines of its own, for open_group_preview */
    struct timeline timeline;
    uint64_t read_at;
    unsigned failed_reads; /* in a row */
    bool whole_cpu;        /* it counts whatever runs, and not one workload */
    bool active;           /* its target ran in the last interval */
    bool unscheduled;      /* pinned, and without counters */
    bool partial;          /* some of its process's threads may not be counted */
    bool frozen;           /* its CPU went offline */
    bool lagging;          /* its time fell behind the clock, so it may be frozen */
    struct baseline baselines[];
};

static struct counter_group *open_members(struct backend *backend, const struct attachment *at,
                                          const event_list *members, struct error *err)
{
    const struct workload *workload = at->workload;
    const struct event **events = xcalloc(members->count, sizeof *events);
    for (size_t i = 0; i < members->count; i++)
        events[i] = &members->items[i];
    const struct group_request request = {
        .events = events,
        .count = members->count,
        .pinned = at->group->pinned,
        .cpu = at->cpu,
        .cgroup_dir = workload && !workload->pid ? workload->dir : NULL,
        .pid = workload ? workload->pid : 0,
        .task_dir = workload && workload->pid ? workload->dir : NULL,
        .from_exec = workload && workload->section->command_pid,
        .with_children = workload && workload->section->pids.count,
    };
    size_t culprit;
    struct counter_group *handle = backend->open(backend, &request, &culprit, err);
    free(events);
    return handle;
}

struct open_group *open_group_new(struct backend *backend, const struct attachment *attachment,
                                  const struct error *obstacle)
{
    const event_list *members = &attachment->group->members;
    struct open_group *group = xcalloc(1, sizeof *group + members->count * sizeof(struct baseline));
    group->backend = backend;
    group->planned = attachment->group;
    group->active = group->whole_cpu = !attachment->workload;
    group->failure = obstacle;
    if (obstacle)
        return group;
    struct error err;
    group->handle = open_members(backend, attachment, members, &err);
    if (group->handle) {
        group->copies = attachment_copies(attachment);
    } else {
        group->failure = group->refusal = xcalloc(1, sizeof err);
        *group->refusal = err;
    }
    return group;
}

void open_group_free(struct open_group *group)
{
    if (group->handle)
        group->backend->close(group->backend, group->handle);
    free(group->preview);
    free(group->refusal);
    free(group);
}

size_t open_group_descriptors(const struct open_group *group)
{
    return group->planned->members.count * group->copies;
}

const struct counter_group *open_group_handle(const struct open_group *group)
{
    return group->handle;
}

bool open_group_is_frozen(const struct open_group *group)
{
    return group->frozen;
}

int open_group_lend(const struct open_group *group, size_t member)
{
    return group->backend->lend(group->backend, group->handle, member);
}

static enum read_result read_kernel(const struct open_group *group, struct reading *reading)
{
    enum read_result result = group->backend->read(group->backend, group->handle, reading);
    if (group->timer)
        reading->enabled = group->timer->timeline.running;
    return result;
}

void open_group_start(struct open_group *group, uint64_t now, uint64_t *values)
{
    struct reading reading = {.values = values};
    group->read_at = now;
    if (!group->handle || read_kernel(group, &reading) > READ_PARTIAL)
        return; /* a new group starts from zero */
    group->timeline = (struct timeline){.enabled = reading.enabled, .running = reading.running};
    for (size_t i = 0; i < group->planned->members.count; i++)
        group->baselines[i].raw = values[i];
}

uint64_t open_group_peek(const struct open_group *group, uint64_t *values)
{
    struct reading reading = {.values = values};
    if (!group->handle || read_kernel(group, &reading) > READ_PARTIAL)
        return 0;
    return reading.enabled > group->timeline.enabled ? reading.enabled - group->timeline.enabled
                                                     : 0;
}

void open_group_set_timer(struct open_group *group, const struct open_group *timer)
{
    if (timer && timer != group->timer) /* either may have been open for longer */
        group->timeline.enabled = timer->timeline.running;
    group->timer = timer;
}

/* A CPU's own group is always enabled, so its time keeps up with the clock unless it is frozen. */
static void watch_clock(struct open_group *group, uint64_t enabled, uint64_t now)
{
    uint64_t elapsed = now - group->read_at;
    group->read_at = now;
    if (!group->whole_cpu)
        return;
    group->frozen |= enabled == 0 && elapsed >= FROZEN_AFTER && group->timeline.running > 0;
    group->lagging |= enabled + CLOCK_TOLERANCE + elapsed / 1000 < elapsed;
}

static bool has_counted(const struct open_group *group, const uint64_t *values)
{
    for (size_t i = 0; i < group->planned->members.count; i++)
        if (values[i] > group->baselines[i].raw)
            return true;
    return false;
}

/* Returns false if the kernel gave no values. */
static bool advance(struct open_group *group, uint64_t now, struct group_counts *counts,
                    struct interval *interval)
{
    struct reading reading = {.values = counts->values};
    enum read_result result = read_kernel(group, &reading);
    group->failed_reads = result == READ_FAILED ? group->failed_reads + 1 : 0;
    group->unscheduled = result == READ_UNSCHEDULED;
    if (result == READ_FAILED || result == READ_UNSCHEDULED)
        return false;

    /* A timer is meant to run only while its process is on one type of core. */
    group->timeline.sliver = group->planned->support ? 0 : sliver_for(group->planned->coverage);
    *interval = timeline_advance(&group->timeline, reading.enabled, reading.running);
    /* On Linux 6.12, a cgroup that was running when its group opened has no times until it leaves
     * the CPU or the groups rotate. Its counts are exact, so any equal times will do. */
    if (group->planned->scope == SCOPE_CGROUP && !interval->enabled && !interval->restarted &&
        has_counted(group, reading.values))
        *interval = (struct interval){.enabled = 1, .running = 1, .credited = 1};
    for (size_t i = 0; i < group->planned->members.count; i++)
        baseline_advance(&group->baselines[i], reading.values[i], interval, &counts->increments[i]);
    group->partial = result == READ_PARTIAL;
    group->frozen |= result == READ_LAST;
    group->active = interval->enabled > 0 || group->whole_cpu;
    if (!interval->restarted)
        watch_clock(group, interval->enabled, now);
    return true;
}

static bool is_starved(const struct open_group *group)
{
    return group->unscheduled || (group->active && timeline_is_starved(&group->timeline));
}

void open_group_warn(const struct open_group *group, const char *why_withheld, struct notes *notes)
{
    const char *why = group->failure      ? group->failure->text
                      : is_starved(group) ? group->planned->why_starved
                                          : why_withheld;
    if (why && !(group->failure && group->failure->cause == CAUSE_OFFLINE))
        notes_add(notes, LOG_LEVEL_WARN, "%s group %s on %s: %s",
                  group->failure ? "cannot open" : "withholding", group->planned->name,
                  group->planned->pmu, why);
}

static struct part_report diagnose(const struct open_group *group, bool late, bool ran)
{
    const struct open_group *timer = group->timer;
    const struct error *failure = group->failure;
    const char *starved = group->planned->why_starved;
    if (failure)
        return (struct part_report){failure->cause == CAUSE_OFFLINE ? PART_GONE : PART_FAILED,
                                    failure->cause, .why = failure->text};
    if (group->failed_reads)
        return (struct part_report){PART_FAILED, CAUSE_SYSTEM, .why = unreadable};
    if (group->frozen)
        return (struct part_report){PART_GONE, CAUSE_OFFLINE, .why = offline};
    if (is_starved(group) || (timer && (timer->unscheduled || timer->failure)))
        return (struct part_report){PART_FAILED, CAUSE_NOT_SCHEDULED, .why = starved};
    if (group->partial)
        return (struct part_report){PART_FAILED, CAUSE_NOT_SCHEDULED, .why = partial};
    if (late)
        return (struct part_report){PART_LATE, CAUSE_NOT_SCHEDULED, .why = resumed};
    if (!ran && group->active)
        return (struct part_report){PART_WAITING, CAUSE_NOT_SCHEDULED, .why = starved};
    return (struct part_report){.state = ran ? PART_COUNTED : PART_IDLE};
}

struct part_report open_group_state(const struct open_group *group)
{
    return diagnose(group, false, true);
}

/* Nothing uses no energy, but drivers offer counters that the platform or hypervisor never feeds.
 */
static void find_unmoved_energy(const struct open_group *group, struct group_counts *counts)
{
    const struct part_report still =
        group->timeline.running < ENERGY_PATIENCE
            ? (struct part_report){PART_WAITING, CAUSE_NOT_SCHEDULED, .why = unmoved}
            : (struct part_report){PART_FAILED, CAUSE_UNSUPPORTED, .why = unmoved};
    const event_list *members = &group->planned->members;
    for (size_t i = 0; i < members->count; i++)
        counts->member_reports[i] =
            members->items[i].unit == UNIT_JOULES && !counts->values[i] ? still : counts->report;
}

bool open_group_read(struct open_group *group, uint64_t now, struct group_counts *counts)
{
    free(group->preview);
    group->preview = NULL;
    bool missed_last = group->failed_reads || group->unscheduled;
    struct interval interval = {0};
    if (!group->handle || !advance(group, now, counts, &interval))
        for (size_t i = 0; i < group->planned->members.count; i++)
            counts->increments[i] = (struct increment){0};
    counts->report = diagnose(group, missed_last || interval.restarted, interval.credited > 0);
    counts->report.enabled = interval.enabled;
    counts->report.running = interval.running;
    counts->report.made_up = interval_made_up(&interval);
    counts->has_times = group->handle && !group->frozen;
    counts->members_differ =
        group->planned->scope == SCOPE_UNCORE && counts->report.state == PART_COUNTED;
    if (counts->members_differ)
        find_unmoved_energy(group, counts);
    return !group->failed_reads;
}

void open_group_preview(struct open_group *group, uint64_t now, struct group_counts *counts)
{
    size_t size = sizeof *group + group->planned->members.count * sizeof(struct baseline);
    if (!group->preview)
        group->preview = memcpy(xcalloc(1, size), group, size);
    open_group_read(group->preview, now, counts);
}

bool open_group_has_preview(const struct open_group *group)
{
    return group->preview;
}

/* A group that lagged is frozen if its time has stood still since. */
enum group_fault open_group_check(struct open_group *group, uint64_t *values)
{
    struct reading reading = {.values = values};
    if (group->lagging && !group->frozen)
        group->frozen =
            read_kernel(group, &reading) == READ_OK && reading.enabled == group->timeline.enabled;
    group->lagging = false;
    if (group->frozen || group->failed_reads >= MOST_FAILED_READS)
        return GROUP_CPU_LOST;
    bool broken = group->failure || (group->backend->is_whole &&
                                     !group->backend->is_whole(group->backend, group->handle));
    return broken ? GROUP_BROKEN : GROUP_SOUND;
}

/* Members keep their order, so one that stays is the next after the `kept` before it. */
static bool is_shed(const struct event *member, const struct plan_group *to, size_t kept)
{
    return kept == to->members.count || !event_same_encoding(member, &to->members.items[kept]);
}

void open_group_shed(struct open_group *group, const struct plan_group *to)
{
    size_t kept = 0;
    for (size_t member = 0; member < group->planned->members.count; member++) {
        if (is_shed(&group->planned->members.items[member], to, kept)) {
            group->backend->drop(group->backend, group->handle, kept);
            continue;
        }
        if (group->preview)
            group->preview->baselines[kept] = group->preview->baselines[member];
        group->baselines[kept++] = group->baselines[member];
    }
    group->planned = to;
    if (group->preview)
        group->preview->planned = to;
}

struct counter_group *open_group_hold_shed(const struct open_group *group,
                                           const struct attachment *to)
{
    struct arena scratch = {0};
    event_list shed = {0};
    size_t kept = 0;
    ARRAY_FOR_EACH (member, &group->planned->members) {
        if (!is_shed(member, to->group, kept))
            kept++;
        else if (member->pmu_kind == PMU_SOFTWARE)
            ARRAY_APPEND(&scratch, &shed, *member);
    }
    struct error err;
    struct counter_group *handle =
        shed.count ? open_members(group->backend, to, &shed, &err) : NULL;
    arena_free(&scratch);
    return handle;
}
