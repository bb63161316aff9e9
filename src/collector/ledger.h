/* The totals. They belong to series, not to descriptors, so reopening and regrouping never show. */
#pragma once

#include "collector/snapshot.h"
#include "meter.h"

/* A series, and how it is fed. */
struct account {
    struct series series;
    struct meter *meter;               /* for a formula */
    struct health *health;             /* for an event */
    const struct plan_section *feeder; /* of two sections that match one workload, the first */
    uint64_t wiring;                   /* the last one that fed it */
    bool ran;

    /* Gathered over one reading. */
    bool live, active, unrun;
    double level;
    enum cause problem;
    const char *why;
};

/* All that is known of one place. */
struct site {
    struct arena arena;
    const char *key;
    struct place place;
    struct map accounts_by_key;
    ARRAY(struct account *) accounts;
    uint64_t wiring; /* the last one that had targets here */
    bool lingering;  /* its workload was left out, but its totals are kept until it expires */
    bool departed;   /* and they are shown meanwhile, since they are final */
    uint64_t expires;
};

static inline bool site_shows_last_totals(const struct site *site)
{
    return site->lingering && site->departed;
}

struct ledger {
    struct arena arena;
    struct map sites_by_key;
    ARRAY(struct site *) sites;
    uint64_t wiring; /* counts them */
};

/* Each finds or makes it, and marks it as in use by the current wiring. */
struct site *ledger_site(struct ledger *ledger, const struct place *place);
struct account *site_account(struct site *site, const struct series *identity);

/* Ends a wiring. A workload that it left out lingers until `expires`, and is then forgotten. */
void ledger_sweep(struct ledger *ledger, uint64_t now, uint64_t expires, bool departed);
bool ledger_has_expired(const struct ledger *ledger, uint64_t now);
void ledger_free(struct ledger *ledger);
