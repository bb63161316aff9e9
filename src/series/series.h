/* One series in the store: its parts, and whether they make a whole. */
#pragma once

#include "series/store.h"
#include "topdown_set.h"

/* What is behind a pmu_event_up. */
struct health_state {
    struct health declared; /* by the plan */
    struct health current;  /* that, and what this reading has shown */
};

struct series {
    struct sample sample;
    uint32_t parts, reports; /* declared; and heard from in this reading */
    enum part_state state;   /* the one that prevails among those reports, */
    enum cause cause;        /* with its cause and its explanation */
    const char *why;
    bool ever_counted, ever_waited;
    struct series *health;
    struct health_state *as_health; /* if it is a pmu_event_up */
    struct formula_state *formula;  /* if it has a formula and any parts */
    struct topdown_node *node;      /* if it is top-down's */

    /* These are the store's. */
    bool listed; /* frames have it */
    const char *owner;
    struct target_series *home;
    struct series_id id;
};

/* Notes that the parts have changed, so that reports from the old ones no longer count. */
void series_expect(struct series *series, uint32_t parts);

/* If the series is top-down's, ends its interval, so that topdown_advance can follow. */
void series_end_topdown_interval(struct series *series, uint64_t now);

/* Ends a reading: decides whether the series is present, and tells its health if not. */
void series_settle(struct series *series, uint64_t now);
