/* What the CPUs do, and what a counter makes of it. The model keeps each CPU's time in each state,
 * and an event has a rate for each state, so a count is a sum of rates times times. */
#pragma once

#include "guest_calls.h"

#include <stdint.h>

enum { MOST_CPUS = 8 };

#define COUNTER_MASK ((UINT64_C(1) << 48) - 1)

struct counter {
    const double *rates; /* for each state, in events a second; NULL while stopped */
    unsigned cpus;       /* a bit for each CPU whose work it counts */
    double share;        /* of that work */
    double offset;
};

/* Moves the model's clock. Everything below happens at that time. */
void time_advance(int64_t now);
int64_t time_in_state(int cpu, int state);

/* A bit for each thread of the CPU's core. */
void cpu_set_threads(int cpu, unsigned threads);
unsigned cpu_threads(int cpu);
void cpu_set_phase(int cpu, int phase);
int cpu_phase(int cpu);

/* A table holds the events of one type of core, or of one uncore unit. */
void rates_add(int table, uint64_t config, const double *rates);
/* NULL for an event that never happens. */
const double *rates_find(int table, uint64_t config);

/* Changes what the counter counts from now on, and keeps its value. */
void counter_select(struct counter *counter, const double *rates, unsigned cpu_mask, double share);
void counter_write(struct counter *counter, double value);
double counter_value(const struct counter *counter);
/* The value as a register of 48 bits shows it. */
uint64_t counter_read(const struct counter *counter);
