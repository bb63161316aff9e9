/* Reconciles the groups that are open with those that are wanted. Opening and closing are slow,
 * so both happen outside the lock; a scrape waits only for the switch from one wiring to the next.
 */
#include "state.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FAILED_READS = 3 };

struct collector *collector_new(struct backend *backend, const struct clock *clock,
                                struct budget budget)
{
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector = (struct collector){.backend = backend, .clock = clock, .budget = budget};
    pthread_mutex_init(&collector->lock, NULL);
    return collector;
}

static void wiring_free(struct collector *collector, struct wiring *wiring)
{
    ARRAY_FOR_EACH (instance, &wiring->instances) {
        if ((*instance)->carried_over)
            (*instance)->carried_over = false;
        else
            instance_free(collector->backend, *instance);
    }
    targets_free(wiring->targets);
    arena_free(&wiring->arena);
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    wiring_free(collector, &collector->wiring);
    ledger_free(&collector->ledger);
    notes_free(&collector->said);
    pthread_mutex_destroy(&collector->lock);
    free(collector);
}

static void read_if_due(struct collector *collector)
{
    const struct wiring *wiring = &collector->wiring;
    uint64_t age = clock_now(collector->clock) - wiring->snapshot.time;
    if (wiring->plan && (collector->just_wired || age >= wiring->plan->settings.min_interval))
        reading_take(collector);
    collector->just_wired = false;
}

const struct snapshot *collector_acquire(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    read_if_due(collector);
    return &collector->wiring.snapshot;
}

void collector_release(struct collector *collector)
{
    pthread_mutex_unlock(&collector->lock);
}

void collector_restart_windows(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    ARRAY_FOR_EACH (account, &collector->wiring.accounts)
        if ((*account)->meter)
            meter_restart_window((*account)->meter);
    pthread_mutex_unlock(&collector->lock);
}

/* Marks what must be opened anew, and returns whether there is any. */
static bool retire_broken(struct collector *collector)
{
    const instance_list *instances = &collector->wiring.instances;
    reading_find_frozen(collector);
    struct cpuset lost = {0};
    ARRAY_FOR_EACH (instance, instances)
        if ((*instance)->frozen && (*instance)->target->group->scope != SCOPE_UNCORE)
            cpuset_add(&lost, (*instance)->target->cpu);
    bool any = false;
    ARRAY_FOR_EACH (item, instances) {
        struct instance *instance = *item;
        const struct target *target = instance->target;
        instance->retiring =
            !instance->handle || instance->frozen || instance->failed_reads >= MOST_FAILED_READS ||
            (target->group->scope != SCOPE_UNCORE && cpuset_has(&lost, target->cpu));
        any |= instance->retiring && !target->over_budget;
    }
    return any;
}

/* Fills next->instances: with the open instance where there is one, else with a new one. */
static void open_wanted(struct collector *collector, struct wiring *next, const target_list *wanted)
{
    size_t available = collector->budget.limit - collector->budget.reserved;
    size_t held = collector->wiring.snapshot.descriptors, largest = 0;
    ARRAY_FOR_EACH (target, wanted) {
        struct instance *instance = map_get(&collector->wiring.instances_by_key, target->key);
        size_t members = target->group->members.count;
        if (instance && !instance->retiring && !target->over_budget) {
            instance->carried_over = true;
        } else {
            bool room = held + members * target_copies(target) <= available;
            instance = instance_open(collector->backend, target, room && !target->over_budget);
            next->postponed |= !room && !target->over_budget;
            held += members * instance->copies;
        }
        next->snapshot.descriptors += members * instance->copies;
        next->snapshot.open_groups += instance->handle != NULL;
        largest = members > largest ? members : largest;
        ARRAY_APPEND(&next->arena, &next->instances, instance);
        map_put(&next->arena, &next->instances_by_key, target->key, instance);
    }
    next->values = arena_alloc(&next->arena, largest * sizeof *next->values);
    next->increments = arena_alloc(&next->arena, largest * sizeof *next->increments);
}

/* New groups start counting before the old ones are read a last time, so no count falls between. */
static void switch_wiring(struct collector *collector, struct wiring *next,
                          const target_list *wanted)
{
    struct wiring *wiring = &collector->wiring;
    ARRAY_FOR_EACH (instance, &next->instances)
        if ((*instance)->handle && !(*instance)->carried_over)
            reading_baseline(collector, *instance, next->values);
    reading_take(collector);
    for (size_t i = 0; i < wanted->count; i++)
        instance_retarget(collector->backend, next->instances.items[i], &wanted->items[i]);

    uint64_t now = wiring->snapshot.time;
    wiring_connect(next, &collector->ledger);
    /* A workload that a new plan leaves out may well still run, so its totals would lie flat. */
    ledger_sweep(&collector->ledger, now, now + next->plan->settings.grace_period,
                 next->plan == wiring->plan);
    wiring_list_series(next, &collector->ledger);
    next->snapshot.time = now;
    next->snapshot.readings = wiring->snapshot.readings;
    next->snapshot.read_errors = wiring->snapshot.read_errors;

    const struct wiring old = *wiring;
    *wiring = *next;
    *next = old;
    reading_settle(collector);
    collector->just_wired = true;
}

static void publish_skipped(struct snapshot *snapshot, const struct targets *targets)
{
    memcpy(snapshot->skipped, targets->skipped, sizeof snapshot->skipped);
    snapshot->descriptors_wanted = targets->descriptors_wanted;
}

static void rewire(struct collector *collector, const struct plan *plan,
                   const struct machine *machine, struct targets *targets)
{
    struct wiring next = {.plan = plan, .targets = targets, .snapshot.machine = machine};
    const target_list wanted = targets_expand(&next.arena, targets, plan, machine);
    publish_skipped(&next.snapshot, targets);
    open_wanted(collector, &next, &wanted);

    struct backend *backend = collector->backend;
    ARRAY(struct counter_group *) held = {0};
    for (size_t i = 0; i < wanted.count; i++)
        if (i == 0 || wanted.items[i].group != wanted.items[i - 1].group)
            ARRAY_APPEND(&next.arena, &held,
                         instance_hold_shed(backend, next.instances.items[i], &wanted.items[i]));
    pthread_mutex_lock(&collector->lock);
    switch_wiring(collector, &next, &wanted);
    pthread_mutex_unlock(&collector->lock);
    ARRAY_FOR_EACH (handle, &held)
        if (*handle)
            backend->close(backend, *handle);
    wiring_free(collector, &next);
}

/* Returns whether groups are waiting for descriptors that this has just freed. */
static bool reconcile(struct collector *collector, const struct plan *plan,
                      const struct machine *machine, struct notes *said)
{
    struct wiring *wiring = &collector->wiring;
    struct targets *targets = targets_scan(plan, machine, collector->budget, wiring->targets);
    ARRAY_FOR_EACH (note, &targets->notes.list)
        notes_add(said, note->level, "%s", note->text);

    collector_acquire(collector);
    bool changed = retire_broken(collector) || plan != wiring->plan ||
                   machine != wiring->snapshot.machine ||
                   !targets_equal(targets, wiring->targets) ||
                   ledger_has_expired(&collector->ledger, wiring->snapshot.time);
    if (!changed)
        publish_skipped(&wiring->snapshot, targets);
    collector_release(collector);

    if (changed) {
        rewire(collector, plan, machine, targets);
        return wiring->postponed;
    }
    /* The open instances point into the older scan, which keeps only the newer one's notes. */
    const struct notes older = wiring->targets->notes;
    wiring->targets->notes = targets->notes;
    targets->notes = older;
    targets_free(targets);
    return false;
}

static void note_troubles(struct collector *collector, struct notes *said)
{
    pthread_mutex_lock(&collector->lock);
    ARRAY_FOR_EACH (item, &collector->wiring.instances) {
        const struct instance *instance = *item;
        const struct plan_group *group = instance->target->group;
        const struct error *failure = instance->failure;
        if (failure && failure->cause != CAUSE_OFFLINE && !instance->target->over_budget)
            notes_add(said, LOG_LEVEL_WARN, "cannot open group %s on %s: %s", group->name,
                      group->pmu, failure->text);
        else if (instance_is_starved(instance))
            notes_add(said, LOG_LEVEL_WARN, "withholding group %s on %s: %s", group->name,
                      group->pmu, reading_starved);
    }
    pthread_mutex_unlock(&collector->lock);
}

void collector_update(struct collector *collector, const struct plan *plan,
                      const struct machine *machine, struct notes *notes)
{
    struct notes said = {0};
    if (reconcile(collector, plan, machine, &said))
        reconcile(collector, plan, machine, &said);
    note_troubles(collector, &said);
    ARRAY_FOR_EACH (note, &said.list)
        if (!notes_contain(&collector->said, note->text))
            notes_add(notes, note->level, "%s", note->text);
    notes_free(&collector->said);
    collector->said = said;
}
