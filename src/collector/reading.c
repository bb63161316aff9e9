/* One reading: every instance is read once, then every account decides whether it can be shown. */
#include "state.h"

/* Coarse kernel clocks stand still for up to a tick. */
#define FROZEN_AFTER (20 * MILLISECOND)
#define CLOCK_TOLERANCE (2 * MILLISECOND)

const char reading_starved[] =
    "the kernel gives its group no counters, since pinned events or the NMI watchdog hold them. "
    "It resumes when they come free; \"pmu-exporter doctor\" may tell more";
static const char unreadable[] = "its group cannot be read; it is reopened if that lasts";
static const char offline[] = "its CPU went offline; the next rescan reopens it";

/* What one instance adds to a reading. */
struct outcome {
    struct interval interval;
    bool has_values;
    bool out_of_step; /* the values are not of the time since the last reading */
    enum cause problem;
    const char *why;
};

static bool on_whole_cpu(const struct instance *instance)
{
    return !instance->target->workload;
}

static enum read_result read_instance(struct collector *collector, const struct instance *instance,
                                      struct reading *reading)
{
    enum read_result result =
        collector->backend->read(collector->backend, instance->handle, reading);
    if (instance->timer)
        reading->enabled = instance->timer->timeline.running;
    return result;
}

void reading_baseline(struct collector *collector, struct instance *instance, uint64_t *values)
{
    struct reading reading = {.values = values};
    instance->read_at = clock_now(collector->clock);
    if (read_instance(collector, instance, &reading) != READ_OK)
        return; /* a new group starts from zero */
    instance->timeline = (struct timeline){reading.enabled, reading.running, 0};
    for (size_t i = 0; i < instance->target->group->members.count; i++)
        instance->tallies[i].raw = values[i];
}

/* A CPU's own group is always enabled, so its time keeps up with the clock unless it is frozen. */
static void watch_clock(struct instance *instance, uint64_t enabled, uint64_t now)
{
    uint64_t elapsed = now - instance->read_at;
    instance->read_at = now;
    if (!on_whole_cpu(instance))
        return;
    instance->frozen |= enabled == 0 && elapsed >= FROZEN_AFTER && instance->timeline.running > 0;
    instance->lagging |= enabled + CLOCK_TOLERANCE + elapsed / 1000 < elapsed;
}

static struct outcome observe(struct collector *collector, struct instance *instance, uint64_t now)
{
    struct wiring *wiring = &collector->wiring;
    struct reading reading = {.values = wiring->values};
    enum read_result result = read_instance(collector, instance, &reading);
    bool missed_last = instance->failed_reads || instance->unscheduled;
    instance->failed_reads = result == READ_FAILED ? instance->failed_reads + 1 : 0;
    wiring->snapshot.read_errors += result == READ_FAILED;
    instance->unscheduled = result == READ_UNSCHEDULED;
    if (result == READ_FAILED || result == READ_UNSCHEDULED)
        return (struct outcome){0};

    struct outcome outcome = {.has_values = true};
    outcome.interval = timeline_advance(&instance->timeline, reading.enabled, reading.running);
    for (size_t i = 0; i < instance->target->group->members.count; i++)
        wiring->increments[i] =
            tally_advance(&instance->tallies[i], reading.values[i], &outcome.interval);
    outcome.out_of_step = missed_last || outcome.interval.restarted;
    instance->frozen |= result == READ_LAST;
    instance->active = outcome.interval.enabled > 0 || on_whole_cpu(instance);
    if (!outcome.interval.restarted)
        watch_clock(instance, outcome.interval.enabled, now);
    return outcome;
}

static void diagnose(const struct instance *instance, struct outcome *outcome)
{
    const struct instance *timer = instance->timer;
    if (instance->failure) {
        outcome->problem = instance->failure->cause;
        outcome->why = instance->failure->text;
    } else if (instance->failed_reads) {
        outcome->problem = CAUSE_SYSTEM;
        outcome->why = unreadable;
    } else if (instance->frozen) {
        outcome->problem = CAUSE_OFFLINE;
        outcome->why = offline;
    } else if (instance_is_starved(instance) || (timer && (timer->unscheduled || timer->failure))) {
        outcome->problem = CAUSE_NOT_SCHEDULED;
        outcome->why = reading_starved;
    }
}

/* A target that has left takes nothing from a sum. Any other fault would leave the sum too low. */
static void report(struct account *account, const struct instance *instance,
                   const struct outcome *outcome)
{
    account->live |= !outcome->problem;
    if (outcome->problem && (!account->problem || account->problem == CAUSE_OFFLINE)) {
        account->problem = outcome->problem;
        account->why = outcome->why;
    }
    account->ran |= instance->timeline.running > 0;
    account->unrun |= instance->timeline.enabled > 0 || on_whole_cpu(instance);
    account->active |= instance->active;
}

static void feed_outlet(const struct wiring *wiring, const struct outlet *outlet,
                        const struct instance *instance, const struct outcome *outcome)
{
    const struct plan_export *export = outlet->export;
    if (export->cpus && instance->target->cpu >= 0 &&
        !cpuset_has(export->cpus, instance->target->cpu))
        return;
    struct account *account = outlet->account;
    report(account, instance, outcome);
    if (outlet->raw)
        report(outlet->raw, instance, outcome);
    if (export->event.snapshot)
        account->level += (double)instance->tallies[export->member].raw * export->event.scale;
    if (!outcome->has_values)
        return;
    total_add(&account->series.total, wiring->increments[export->member].scaled);
    if (outlet->raw)
        total_add(&outlet->raw->series.total, wiring->increments[export->member].raw);
    account->health->enabled += (double)outcome->interval.enabled;
    account->health->running += (double)outcome->interval.running;
}

static enum activity activity_of(const struct instance *instance, const struct outcome *outcome)
{
    if (outcome->problem == CAUSE_OFFLINE)
        return ACTIVITY_NONE;
    if (outcome->problem || outcome->out_of_step)
        return ACTIVITY_BLOCKED;
    if (outcome->interval.running)
        return ACTIVITY_RAN;
    return instance->active ? ACTIVITY_WAITING : ACTIVITY_IDLE;
}

static void feed_taps(const struct wiring *wiring, const struct instance *instance,
                      const struct outcome *outcome)
{
    enum activity activity = activity_of(instance, outcome);
    int cpu = instance->target->cpu;
    ARRAY_FOR_EACH (tap, &instance->feed->taps) {
        double count =
            outcome->has_values ? (double)wiring->increments[tap->source->member].scaled : 0;
        if (cpu < 0 || cpuset_has(tap->cpus, cpu))
            meter_feed(tap->meter, tap->source->input, count * tap->source->scale, activity);
    }
}

/* The times are shown for a starved group too: they are how its coverage of 0 can be seen. */
static void feed_time(struct account *account, const struct instance *instance, uint64_t time)
{
    total_add(&account->series.total, time);
    account->live |= instance->handle && !instance->frozen;
    account->ran = true;
}

static void feed(const struct wiring *wiring, const struct instance *instance,
                 struct outcome *outcome)
{
    diagnose(instance, outcome);
    ARRAY_FOR_EACH (outlet, &instance->feed->outlets)
        feed_outlet(wiring, outlet, instance, outcome);
    feed_time(instance->feed->enabled, instance, outcome->interval.enabled);
    feed_time(instance->feed->running, instance, outcome->interval.running);
}

static void settle_account(struct account *account)
{
    /* A workload that ended while it was being opened is no fault of the event. */
    if (account->problem == CAUSE_OFFLINE && (account->live || account->series.place->name))
        account->problem = CAUSE_NONE;
    if (!account->problem && !account->ran && account->active) {
        account->problem = CAUSE_NOT_SCHEDULED;
        account->why = reading_starved;
    }
    bool shown = account->live || (account->series.present && account->series.place->name);
    account->series.present = shown && !account->problem && (account->ran || !account->unrun);
    account->series.level = account->level;
    if (account->health && account->problem && !account->health->problem) {
        account->health->problem = account->problem;
        account->health->why = account->why;
    }
    account->live = account->active = account->unrun = false;
    account->problem = CAUSE_NONE;
    account->level = 0;
}

static void reset_health(struct wiring *wiring)
{
    for (size_t i = 0; i < wiring->snapshot.health.count; i++)
        *wiring->snapshot.health.items[i] = wiring->baseline_health[i];
}

void reading_take(struct collector *collector)
{
    struct wiring *wiring = &collector->wiring;
    uint64_t now = clock_now(collector->clock);
    reset_health(wiring);
    ARRAY_FOR_EACH (item, &wiring->instances) {
        struct instance *instance = *item;
        struct outcome outcome = {0};
        if (instance->handle)
            outcome = observe(collector, instance, now);
        if (instance->feed) {
            feed(wiring, instance, &outcome);
            feed_taps(wiring, instance, &outcome);
        }
    }
    ARRAY_FOR_EACH (item, &wiring->accounts) {
        if ((*item)->meter)
            meter_settle((*item)->meter, now - wiring->snapshot.time, &(*item)->series);
        else
            settle_account(*item);
    }
    wiring->snapshot.time = now;
    wiring->snapshot.readings++;
    wiring->snapshot.read_duration = clock_now(collector->clock) - now;
}

void reading_settle(struct collector *collector)
{
    struct wiring *wiring = &collector->wiring;
    ARRAY_FOR_EACH (instance, &wiring->instances)
        if ((*instance)->feed)
            feed(wiring, *instance, &(struct outcome){0});
    ARRAY_FOR_EACH (account, &wiring->accounts)
        if (!(*account)->meter)
            settle_account(*account);
}

void reading_find_frozen(struct collector *collector)
{
    ARRAY_FOR_EACH (item, &collector->wiring.instances) {
        struct instance *instance = *item;
        if (!instance->lagging || instance->frozen)
            continue;
        struct reading reading = {.values = collector->wiring.values};
        instance->frozen = read_instance(collector, instance, &reading) == READ_OK &&
                           reading.enabled == instance->timeline.enabled;
        instance->lagging = false;
    }
}
