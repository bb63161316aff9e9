/* The collector's insides: instances are read, and feeds carry their increments to accounts. */
#pragma once

#include "collector/collector.h"
#include "ledger.h"
#include "scaling.h"

#include <pthread.h>

/* Where one export's increments go at one site. */
struct outlet {
    const struct plan_export *export;
    struct account *account, *raw;
};

/* A member's increments as an input of a formula. */
struct tap {
    const struct plan_source *source;
    const struct cpuset *cpus;
    struct meter *meter;
};

/* Shared by the instances of one group at one site. */
struct feed {
    ARRAY(struct outlet) outlets;
    ARRAY(struct tap) taps;
    struct account *enabled, *running;
};

/* One kernel group, open or meant to be. */
struct instance {
    const struct target *target;
    struct counter_group *handle; /* NULL if it could not be opened */
    struct error *failure;        /* then, why */
    size_t copies;                /* descriptors held for each member */
    const struct feed *feed;
    const struct instance *timer;
    struct timeline timeline;
    uint64_t read_at;
    unsigned failed_reads; /* in a row */
    bool active;           /* its target ran in the last interval */
    bool unscheduled;      /* pinned, and without counters */
    bool frozen;           /* its CPU went offline */
    bool lagging;          /* its time fell behind the clock, so it may be frozen */
    bool retiring, carried_over;
    struct tally tallies[];
};

typedef ARRAY(struct instance *) instance_list;

static inline bool instance_is_starved(const struct instance *instance)
{
    return instance->unscheduled || (instance->active && timeline_is_starved(&instance->timeline));
}

/* The instances of one reconciliation, and how they are connected. */
struct wiring {
    struct arena arena;
    const struct plan *plan;
    struct targets *targets;
    instance_list instances;
    struct map instances_by_key;
    ARRAY(struct account *) accounts;
    struct health *baseline_health; /* as the plan has it, before any reading */
    struct snapshot snapshot;
    uint64_t *values; /* room for the largest group */
    struct increment *increments;
    bool postponed; /* some groups wait for descriptors that the last wiring held */
};

struct collector {
    struct backend *backend;
    const struct clock *clock;
    struct budget budget;
    struct notes said; /* by the last update */

    pthread_mutex_t lock; /* over what follows; the updating thread may look without it */
    struct ledger ledger;
    struct wiring wiring;
    bool just_wired;
};

/* Always gives an instance: one that is not open holds the failure. */
struct instance *instance_open(struct backend *backend, const struct target *target,
                               bool affordable);
void instance_free(struct backend *backend, struct instance *instance);

/* Moves it to the next wiring's target, dropping the members that its group has shed. */
void instance_retarget(struct backend *backend, struct instance *instance,
                       const struct target *target);

/* Opens those members once more, or gives NULL. Only the last close of a tracepoint is slow, and
 * this keeps it from happening under the lock. */
struct counter_group *instance_hold_shed(struct backend *backend, const struct instance *instance,
                                         const struct target *target);

/* Why a starved group is withheld. */
extern const char reading_starved[];

/* Connects wiring->instances to accounts, and lists the snapshot's series and health. */
void wiring_connect(struct wiring *wiring, struct ledger *ledger);
void wiring_list_series(struct wiring *wiring, const struct ledger *ledger);

/* Reads every instance, and settles every account. */
void reading_take(struct collector *collector);

/* Settles every account after a wiring, without reading. */
void reading_settle(struct collector *collector);

/* Reads an instance only to know where its next interval starts. */
void reading_baseline(struct collector *collector, struct instance *instance, uint64_t *values);

/* Marks as frozen each lagging instance whose time stands still. */
void reading_find_frozen(struct collector *collector);
