/* The state of one formula at one place. */
#pragma once

#include "collector/snapshot.h"

struct meter;

/* What a source did in one reading. */
enum activity {
    ACTIVITY_NONE,    /* no source is open, or it has gone */
    ACTIVITY_IDLE,    /* its target did not run */
    ACTIVITY_WAITING, /* its target ran, but the group got no counters */
    ACTIVITY_RAN,
    ACTIVITY_BLOCKED, /* it is starved or unreadable, or its counts are not of this interval */
};

/* Returns `meter` with its history where that still applies, or else a new one. NULL is allowed. */
struct meter *meter_bind(struct meter *meter, const struct plan_formula *formula);
bool meter_accepts(const struct meter *meter, const struct plan_formula *formula);
void meter_free(struct meter *meter);

void meter_feed(struct meter *meter, size_t input, double amount, enum activity activity);

void meter_restart_window(struct meter *meter);

/* Ends a reading that came `elapsed` after the last, and updates the series. */
void meter_settle(struct meter *meter, uint64_t elapsed, struct series *series);
