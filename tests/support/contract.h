/* What the collector relies on from every backend. The same tests run on each, so that the
 * simulator cannot drift from the real thing. */
#pragma once

#include "platform/backend.h"

struct contract {
    struct backend *backend;
    int cpu;
    struct event busy;    /* rises with `work`, and may be in a group many times */
    struct event quiet;   /* opens beside it and stays at 0 */
    struct event missing; /* cannot be counted */
    size_t counters;      /* how many of `busy` fit at once */
    void (*work)(void);   /* keeps `cpu` busy for at least 100 ms */
};

/* Both return the number of failures. `make` runs before each test and may skip it; the backend
 * is destroyed after it. */
int contract_run_counting(void (*make)(struct contract *contract));

/* For a backend whose events compete for counters. */
int contract_run_scheduling(void (*make)(struct contract *contract));
