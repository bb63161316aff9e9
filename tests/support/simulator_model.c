/* Who gets the counters, and what they count meanwhile. */
#include "support/simulator_model.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define TICK (4 * MILLISECOND)
#define BURST (37 * MILLISECOND)

struct counters {
    int general;
    unsigned fixed; /* a bit for each that is free */
};

const struct rule *model_rule(const struct simulator *simulator, const char *kind, const char *pmu,
                              const struct member *member)
{
    const struct rule *found = NULL;
    ARRAY_FOR_EACH (rule, &simulator->rules) {
        uint64_t config;
        if (text_equal(rule->kind, kind) && text_matches(rule->pmu, pmu) &&
            (!member ||
             (text_to_u64(rule->event, &config) ? config == member->config
                                                : text_matches(rule->event, member->label))))
            found = rule;
    }
    return found;
}

static double rule_value(const struct rule *rule, double fallback)
{
    return rule ? rule->value : fallback;
}

static struct counters all_counters(const struct simulator *simulator, const char *pmu)
{
    const struct rule *rule = model_rule(simulator, "counters", pmu, NULL);
    unsigned fixed = rule ? (1U << (unsigned)rule->second_value) - 1 : 0;
    return (struct counters){(int)rule_value(rule, 6), fixed | 1U << SLOTS_COUNTER};
}

static bool take(struct counters *counters, int fixed)
{
    if (fixed == NO_COUNTER)
        return true;
    if (fixed >= 0 && (counters->fixed >> fixed & 1)) {
        counters->fixed &= ~(1U << fixed);
        return true;
    }
    return fixed != SLOTS_COUNTER && counters->general-- > 0;
}

static size_t take_members(struct counters *counters, const struct counter_group *group)
{
    size_t taken = 0;
    while (taken < group->count && take(counters, group->members[taken].fixed))
        taken++;
    return taken;
}

size_t model_members_that_fit(const struct simulator *simulator, const struct counter_group *group)
{
    struct counters counters = all_counters(simulator, group->members[0].pmu);
    return take_members(&counters, group);
}

static bool take_group(struct counters *counters, const struct counter_group *group)
{
    struct counters left = *counters;
    if (take_members(&left, group) < group->count)
        return false;
    *counters = left;
    return true;
}

static void apply_rules(const struct simulator *simulator, struct counter_group *group,
                        size_t turns)
{
    group->turn_count = group->pinned || !turns ? 1 : turns;
    free(group->turns);
    group->turns = xcalloc(group->turn_count, sizeof *group->turns);
    group->busy =
        group->cgroup ? rule_value(model_rule(simulator, "busy", group->cgroup, NULL), 1) : 1;
    group->residency =
        group->cpu < 0
            ? rule_value(model_rule(simulator, "residency", group->members[0].pmu, NULL), 1)
            : 1;
    for (struct member *member = group->members; member < group->members + group->count; member++)
        member->rate = rule_value(model_rule(simulator, "rate", member->pmu, member),
                                  text_ends_with(member->label, "-clock") ? 1e9 : 1e6);
}

void model_reschedule(const struct simulator *simulator, const struct context *context)
{
    struct arena scratch = {0};
    ARRAY(struct counter_group *) rotating = {0};
    ARRAY_FOR_EACH (group, &context->groups)
        if (!(*group)->pinned && !(*group)->frozen)
            ARRAY_APPEND(&scratch, &rotating, *group);

    struct counters free_now = {0};
    ARRAY_FOR_EACH (group, &context->groups) {
        const char *pmu = (*group)->members[0].pmu;
        if (group == context->groups.items) {
            free_now = all_counters(simulator, pmu);
            free_now.general -= (int)rule_value(model_rule(simulator, "steal", pmu, NULL), 0);
            if (simulator->watchdog && !(*group)->uncore)
                take(&free_now, 0);
        }
        apply_rules(simulator, *group, rotating.count);
        if ((*group)->pinned && !(*group)->frozen)
            (*group)->turns[0] = take_group(&free_now, *group);
    }
    for (size_t tick = 0; tick < rotating.count; tick++) {
        struct counters left = free_now;
        for (size_t i = 0; i < rotating.count; i++) {
            struct counter_group *group = rotating.items[(tick + i) % rotating.count];
            if (!take_group(&left, group))
                break;
            group->turns[tick] = true;
        }
    }
    arena_free(&scratch);
}

static double load_in(const struct simulator *simulator, int cpu, uint64_t burst)
{
    uint64_t mixed =
        (simulator->burst_seed + burst * 8209 + (uint64_t)(cpu + 1)) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U;
    return (mixed ^ mixed >> 29) % 10 < 3 ? 1 : 0.05;
}

double simulator_true_work(const struct backend *backend, int cpu, uint64_t from, uint64_t to)
{
    const struct simulator *simulator = (const struct simulator *)backend;
    if (!simulator->burst_seed)
        return (double)(to - from) / SECOND;
    double work = 0;
    for (uint64_t end; from < to; from = end) {
        end = (from / BURST + 1) * BURST < to ? (from / BURST + 1) * BURST : to;
        work += (double)(end - from) / SECOND * load_in(simulator, cpu, from / BURST);
    }
    return work;
}

/* How long the group would have run from time 0. */
static uint64_t running_until(const struct counter_group *group, uint64_t time)
{
    uint64_t rounds = time / TICK / group->turn_count, tick = time / TICK % group->turn_count;
    uint64_t running = 0;
    for (size_t turn = 0; turn < group->turn_count; turn++)
        if (group->turns[turn])
            running += (rounds + (turn < tick)) * TICK + (turn == tick ? time % TICK : 0);
    return running;
}

static double work_seen(const struct simulator *simulator, const struct counter_group *group,
                        uint64_t from, uint64_t to)
{
    double work = 0;
    for (uint64_t end; from < to; from = end) {
        end = (from / TICK + 1) * TICK < to ? (from / TICK + 1) * TICK : to;
        if (group->turns[from / TICK % group->turn_count])
            work += simulator_true_work(&simulator->backend, group->cpu, from, end);
    }
    return work;
}

void model_advance(const struct simulator *simulator, struct counter_group *group)
{
    uint64_t from = group->updated, to = group->updated = clock_now(simulator->clock);
    if (group->frozen || (group->pinned && !group->turns[0]))
        return;
    double running = (double)(running_until(group, to) - running_until(group, from));
    double work = simulator->burst_seed ? work_seen(simulator, group, from, to) : running / SECOND;
    double share = group->busy * group->residency;
    group->enabled += (double)(to - from) * group->busy;
    group->running += running * share;
    for (struct member *member = group->members; member < group->members + group->count; member++)
        member->count =
            member->snapshot ? member->rate : member->count + member->rate * work * share;
}

void model_advance_all(const struct simulator *simulator, const struct context *context)
{
    ARRAY_FOR_EACH (group, &context->groups)
        model_advance(simulator, *group);
}
