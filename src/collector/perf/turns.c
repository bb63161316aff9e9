#include "turns.h"

#include "base/file.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* /proc/stat counts in hundredths of a second, and no turn is longer by default. */
#define JIFFY (10 * MILLISECOND)

enum { LARGEST_STAT = 1 << 24 };

static const char only_idle[] =
    "its group gets counters mostly while the CPU is idle, so its counts would be too low. A task "
    "with pinned events, such as a virtual machine, seems to hold them; set reserve_counters";

/* What some groups counted of one event, and for how long they ran. */
struct pace {
    double count, running;
};

/* One CPU since the last reading, in nanoseconds. */
struct cpu_turns {
    double enabled, idle;
    double running;     /* of all its rotating groups together; */
    double concurrency; /* how many of those run at once while no counted cgroup does; */
    double crowded;     /* and how many while one does */
    size_t groups;
    double cgroups_running;
    double
        most_missed; /* the largest share of its turns that a group missed, when they are judged */
    struct pace pooled; /* their first pooled event, which is cycles */
};

struct added_group {
    const struct attachment *at;
    struct rotating_group *group;
};

struct turns {
    uint64_t *idle_jiffies; /* of each CPU at the last reading; 0 if unknown */
    struct buffer stat;
    uint64_t judged_at;
    bool plan_is_new; /* until the end of its first reading */

    struct arena arena; /* of what follows, which lasts as long as the plan */
    const char *stat_path;
    size_t cpu_count; /* 0 if no group rotates */
    struct cpu_turns *cpus;
    event_list shared;  /* the events that every cgroup counts */
    struct pace *paces; /* the cgroups', of each of those on each CPU */

    struct arena reading; /* of the list below, and of the groups' counts */
    ARRAY(struct added_group) added;
};

static bool rotates(const struct plan_group *group)
{
    return group->scope == SCOPE_CPU && group->pmu_kind == PMU_CORE && !group->pinned;
}

static bool takes_from_cpus(const struct plan_group *group)
{
    return group->scope == SCOPE_CGROUP && group->pmu_kind == PMU_CORE && !group->view_of;
}

struct rotating_group *rotating_group_new(const struct plan_group *planned)
{
    return rotates(planned) ? xcalloc(1, sizeof(struct rotating_group)) : NULL;
}

struct turns *turns_new(void)
{
    return xcalloc(1, sizeof(struct turns));
}

void turns_free(struct turns *turns)
{
    free(turns->idle_jiffies);
    buffer_free(&turns->stat);
    arena_free(&turns->arena);
    free(turns);
}

static bool selection_counts(const struct plan *plan, const char *selection,
                             const struct event *event)
{
    ARRAY_FOR_EACH (group, &plan->groups)
        if (takes_from_cpus(*group) && text_equal((*group)->section->selection, selection) &&
            plan_group_find(*group, event) < (*group)->members.count)
            return true;
    return false;
}

static bool every_cgroup_counts(const struct plan *plan, const char *pmu, const struct event *event)
{
    ARRAY_FOR_EACH (group, &plan->groups)
        if (takes_from_cpus(*group) && text_equal((*group)->pmu, pmu) &&
            !selection_counts(plan, (*group)->section->selection, event))
            return false;
    return true;
}

/* NULL unless every cgroup counts the event. */
static struct pace *pace_of_cgroups(const struct turns *turns, int cpu, const struct event *event)
{
    for (size_t i = 0; i < turns->shared.count; i++)
        if (event_same_encoding(&turns->shared.items[i], event))
            return &turns->paces[(size_t)cpu * turns->shared.count + i];
    return NULL;
}

void turns_set_plan(struct turns *turns, const struct plan *plan, const struct machine *machine,
                    uint64_t now)
{
    size_t count = 0;
    ARRAY_FOR_EACH (group, &plan->groups)
        if (rotates(*group))
            count = (size_t)machine->cpus.items[machine->cpus.count - 1].id + 1;
    if (count != turns->cpu_count) {
        free(turns->idle_jiffies);
        turns->idle_jiffies = xcalloc(count, sizeof *turns->idle_jiffies);
    }
    arena_free(&turns->arena);
    *turns = (struct turns){turns->idle_jiffies, turns->stat, now, true, .cpu_count = count};

    struct arena *arena = &turns->arena;
    struct plan_group shared = {0};
    ARRAY_FOR_EACH (group, &plan->groups)
        ARRAY_FOR_EACH (event, &(*group)->members)
            if (takes_from_cpus(*group) &&
                plan_group_find(&shared, event) == shared.members.count &&
                every_cgroup_counts(plan, (*group)->pmu, event))
                ARRAY_APPEND(arena, &shared.members, *event);
    turns->shared = shared.members;
    turns->stat_path = arena_printf(arena, "%s/proc/stat", machine->root);
    turns->cpus = arena_alloc(arena, count * sizeof *turns->cpus);
    turns->paces = arena_alloc(arena, count * turns->shared.count * sizeof *turns->paces);
}

/* A CPU whose idle time cannot be read is taken to be busy, which changes none of its counts. */
void turns_begin(struct turns *turns)
{
    enum { IDLE = 3, IOWAIT, FIELDS };
    struct error ignored;
    turns->stat.length = 0;
    if (!turns->cpu_count)
        return;
    if (!file_read(turns->stat_path, LARGEST_STAT, &turns->stat, &ignored))
        memset(turns->idle_jiffies, 0, turns->cpu_count * sizeof *turns->idle_jiffies);
    for (char *at = strstr(buffer_text(&turns->stat), "\ncpu"); at; at = strstr(at, "\ncpu")) {
        uint64_t cpu = strtoull(at + strlen("\ncpu"), &at, 10), fields[FIELDS];
        for (size_t i = 0; i < FIELDS; i++)
            fields[i] = strtoull(at, &at, 10);
        if (cpu >= turns->cpu_count)
            continue;
        uint64_t before = turns->idle_jiffies[cpu], idle = fields[IDLE] + fields[IOWAIT];
        turns->idle_jiffies[cpu] = idle;
        turns->cpus[cpu].idle = before && idle > before ? (double)(idle - before) * JIFFY : 0;
    }
}

static void add_to_pace(struct pace *pace, const struct group_counts *counts, size_t member)
{
    pace->count += (double)counts->increments[member].raw;
    pace->running += (double)counts->report.running;
}

void turns_keep_counts(struct turns *turns, const struct attachment *at,
                       struct rotating_group *group, const struct group_counts *counts)
{
    struct arena *arena = &turns->reading;
    size_t members = at->group->members.count;
    group->counts = arena_copy(arena, counts, sizeof *counts);
    group->counts->values = arena_copy(arena, counts->values, members * sizeof *counts->values);
    group->counts->increments =
        arena_copy(arena, counts->increments, members * sizeof *counts->increments);
}

void turns_add_cpu(struct turns *turns, const struct attachment *at, struct rotating_group *group)
{
    const struct group_counts *counts = group->counts;
    if (turns->plan_is_new)
        group->window = (struct group_window){0};
    const struct part_report *report = &counts->report;
    if (!report->enabled)
        return;
    struct cpu_turns *cpu = &turns->cpus[at->cpu];
    cpu->enabled = fmax(cpu->enabled, (double)report->enabled);
    cpu->running += (double)report->running;
    cpu->concurrency += at->group->coverage_alone;
    cpu->crowded += at->group->coverage_in_bursts;
    cpu->groups++;
    if (at->group->pool)
        add_to_pace(&cpu->pooled, counts,
                    plan_group_find(at->group, at->group->pool->members.items));
    ARRAY_APPEND(&turns->reading, &turns->added, (struct added_group){at, group});
}

void turns_add_cgroup(struct turns *turns, const struct attachment *at,
                      const struct group_counts *counts)
{
    if (!turns->cpu_count || !counts->report.running || !takes_from_cpus(at->group))
        return;
    turns->cpus[at->cpu].cgroups_running += (double)counts->report.running;
    for (size_t i = 0; i < at->group->members.count; i++) {
        struct pace *pace = pace_of_cgroups(turns, at->cpu, &at->group->members.items[i]);
        if (pace)
            add_to_pace(pace, counts, i);
    }
}

/* The time in which the CPU's own groups had no turn. */
static double time_lost(const struct cpu_turns *cpu)
{
    return fmax(cpu->enabled - cpu->running / fmax(cpu->concurrency, 1), 0);
}

/* The part of that which went to cgroups. Theirs may also run beside the CPU's, and take none. */
static double time_of_cgroups(const struct cpu_turns *cpu)
{
    return fmin(time_lost(cpu), cpu->cgroups_running);
}

/* In the time that the cgroups leave, each of n groups comes first at one tick in n. So a group
 * that always fits has seen all of that time. */
static void add_to_window(const struct cpu_turns *cpu, struct rotating_group *group)
{
    struct group_window *window = &group->window;
    window->enabled += (double)group->counts->report.enabled;
    window->left += fmax((double)group->counts->report.enabled - cpu->cgroups_running, 0);
    window->seen += (double)group->counts->report.running * (double)cpu->groups;
    window->idle += fmin(cpu->idle, cpu->enabled);
    window->unclaimed += time_lost(cpu) - time_of_cgroups(cpu);
}

/* How one of the plan's groups did on its best CPU. */
struct best_cpu {
    double share; /* of the time, that its turns stand for; above 1 if it ran beside others */
    size_t groups;
    double missed_everywhere; /* on each of its CPUs, some group missed this share of its turns */
};

static void note_missed_turns(struct cpu_turns *cpu, const struct group_window *time)
{
    double due = time->left * fmax(floor(cpu->concurrency + 1e-6), 1);
    if (time->left >= SECOND)
        cpu->most_missed = fmax(cpu->most_missed, 1 - time->seen / due);
}

/* How many groups run at once when nothing is in their way. The plan knows that only of a group's
 * first CPU, so a CPU with as many groups has to bear it out. It fails beside a cgroup's groups. */
static double groups_at_once(const struct group_window *time, const struct cpu_turns *cpu,
                             struct best_cpu best)
{
    if (cpu->groups != best.groups || time->left < 0.95 * time->enabled)
        return 1;
    return fmax(fmin(floor(cpu->concurrency + 1e-6), best.share), 1);
}

/* A group also misses turns while another program counts whole CPUs, which does no harm. That takes
 * turns on every CPU, though not from the same groups, since each CPU's list has its own order. So
 * a group is in doubt only if it is behind the `best`, and missed twice what is missed everywhere.
 * If a task took its turns, then all the idle time lies in the time that it saw. It is withheld if
 * that leaves the time seen under half as busy as the whole, and from then on until it fits beside
 * the task. */
static bool sees_only_idle(const struct rotating_group *group, const struct cpu_turns *cpu,
                           struct best_cpu best)
{
    const struct group_window *time = &group->window;
    double at_once = groups_at_once(time, cpu, best), seen = time->seen / at_once;
    double missed = time->left - seen, slack = time->left / 20;
    if (missed < 2 * slack || time->seen > best.share * time->left - slack ||
        time->unclaimed < fmax(missed / (double)cpu->groups / 2, 2 * JIFFY))
        return false;
    double busy = time->left - time->idle, busy_seen = seen - time->idle;
    bool fits = busy_seen * at_once > busy - 2 * slack; /* if only one group at a time */
    return (group->why_withheld && !fits) ||
           (missed > 2 * best.missed_everywhere * time->left && busy_seen > -slack &&
            busy_seen * time->left < seen * busy / 2);
}

/* Judges one of the plan's groups on all its CPUs, and returns the first entry of the next. The
 * best is by the whole time, since cgroups may have run beside the group and taken none of it. */
static const struct added_group *judge_group(const struct turns *turns,
                                             const struct added_group *first)
{
    const struct added_group *end = first;
    struct best_cpu best = {.missed_everywhere = 1};
    for (; end < turns->added.items + turns->added.count && end->at->group == first->at->group;
         end++) {
        const struct group_window *time = &end->group->window;
        const struct cpu_turns *cpu = &turns->cpus[end->at->cpu];
        if (time->left < SECOND)
            continue;
        best.missed_everywhere = fmin(best.missed_everywhere, cpu->most_missed);
        if (time->seen > best.share * time->enabled) {
            best.share = time->seen / time->enabled;
            best.groups = cpu->groups;
        }
    }
    for (const struct added_group *item = first; item < end; item++) {
        struct rotating_group *group = item->group;
        if (group->window.left < SECOND)
            continue;
        group->why_withheld =
            sees_only_idle(group, &turns->cpus[item->at->cpu], best) ? only_idle : NULL;
        group->window = (struct group_window){0};
    }
    return end;
}

void turns_judge(struct turns *turns, uint64_t now)
{
    ARRAY_FOR_EACH (item, &turns->added)
        add_to_window(&turns->cpus[item->at->cpu], item->group);
    if (turns->added.count && now - turns->judged_at >= LONGEST_GAP) {
        turns->judged_at = now;
        ARRAY_FOR_EACH (item, &turns->added)
            note_missed_turns(&turns->cpus[item->at->cpu], &item->group->window);
        const struct added_group *next = turns->added.items;
        while (next < turns->added.items + turns->added.count)
            next = judge_group(turns, next);
    }
    ARRAY_FOR_EACH (item, &turns->added) {
        struct part_report *report = &item->group->counts->report;
        if (item->group->why_withheld && report->state != PART_FAILED && report->state != PART_GONE)
            *report = (struct part_report){PART_FAILED,     CAUSE_NOT_SCHEDULED, only_idle,
                                           report->enabled, report->running,     report->made_up};
    }
}

/* How much more work the CPU did in the cgroups' turns than in as long a time of its own groups'.
 * Cycles tell where both count them in every turn. Else all time that is not idle counts alike. */
static double relative_load(const struct turns *turns, const struct attachment *at)
{
    const struct cpu_turns *cpu = &turns->cpus[at->cpu];
    const struct plan_group *pool = at->group->is_pool ? at->group : at->group->pool;
    const struct pace *theirs = pool ? pace_of_cgroups(turns, at->cpu, pool->members.items) : NULL;
    if (theirs && theirs->running > 0 && cpu->pooled.count > 0)
        return theirs->count / theirs->running / (cpu->pooled.count / cpu->pooled.running);
    double own = cpu->enabled - time_of_cgroups(cpu);
    return fmax(own / fmax(own - cpu->idle, 2 * JIFFY), 1);
}

/* Whether the cgroups have just counted all of the group's events. */
static bool cgroups_counted(const struct turns *turns, const struct attachment *at)
{
    ARRAY_FOR_EACH (event, &at->group->members) {
        const struct pace *pace = pace_of_cgroups(turns, at->cpu, event);
        if (!pace || pace->running == 0)
            return false;
    }
    return true;
}

/* A small group can fit beside a cgroup's where a large one cannot. It then sees more of the
 * cgroups' time than the CPU's average group, and the large one less. */
struct skew {
    double more; /* how much more, by the plan; 0 for an average group, and always above -1 */
    double seen; /* the share of the average group's turns in which a cgroup ran */
};

static struct skew skew_of(const struct plan_group *group, const struct cpu_turns *cpu)
{
    if (group->is_pool ||
        !(group->cgroup_coverage * group->coverage_in_bursts * group->coverage_alone > 0))
        return (struct skew){0};
    double kept = cpu->crowded / cpu->concurrency;
    double seen = kept * cpu->cgroups_running / group->cgroup_coverage;
    return (struct skew){group->coverage_in_bursts / group->coverage_alone / kept - 1,
                         fmin(seen / (cpu->running / cpu->concurrency), 1)};
}

/* The count is first made that of an average group. Its pace then stands for all but the cgroups'
 * turns, and their pace for those. If they lack one of its events, all members grow by one factor,
 * which keeps the ratios between them. A software event may be a clock, which runs on while the CPU
 * is idle, so it is left as it is. */
void turns_correct(const struct turns *turns, const struct attachment *at,
                   struct group_counts *counts)
{
    const struct part_report *report = &counts->report;
    if (!rotates(at->group) || !report->running || report->running == report->enabled ||
        report->state < PART_COUNTED || report->state == PART_FAILED)
        return;
    const struct cpu_turns *cpu = &turns->cpus[at->cpu];
    if (cpu->cgroups_running == 0 || cpu->running == 0)
        return;
    double share = time_of_cgroups(cpu) / cpu->enabled;
    struct skew skew = skew_of(at->group, cpu);
    double extra = skew.more * skew.seen;
    bool counted = cgroups_counted(turns, at);
    double load = relative_load(turns, at), time = (double)report->enabled / (1 - report->made_up);
    for (size_t i = 0; i < at->group->members.count; i++) {
        const struct event *event = &at->group->members.items[i];
        const struct pace *pace = pace_of_cgroups(turns, at->cpu, event);
        double own = (double)counts->increments[i].scaled, theirs = own;
        if (counted) {
            theirs = pace->count / pace->running * time;
            own = fmax(own + extra * (own - theirs), 0);
        } else if (event->pmu_kind != PMU_SOFTWARE) {
            own *= (1 + extra) / (1 + skew.more * fmin(skew.seen * load, 1));
            theirs = own * load;
        }
        counts->increments[i].scaled = (wide)fmin(round(own + share * (theirs - own)), 0x1p127);
    }
}

void turns_end(struct turns *turns)
{
    memset(turns->cpus, 0, turns->cpu_count * sizeof *turns->cpus);
    memset(turns->paces, 0, turns->cpu_count * turns->shared.count * sizeof *turns->paces);
    arena_free(&turns->reading);
    memset(&turns->added, 0, sizeof turns->added);
    turns->plan_is_new = false;
}
