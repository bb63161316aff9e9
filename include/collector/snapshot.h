/* What the collector knows at one reading. */
#pragma once

#include "targets/targets.h"

/* 512 CPUs would fill 64 bits of pipeline slots in under three weeks. */
__extension__ typedef unsigned __int128 wide;

enum family {
    FAMILY_EVENTS, /* these four are in the order of enum unit */
    FAMILY_SECONDS,
    FAMILY_BYTES,
    FAMILY_JOULES,
    FAMILY_LEVEL,
    FAMILY_RAW,
    FAMILY_ENABLED,
    FAMILY_RUNNING,
    FAMILY_SLOTS,
    FAMILY_DETAIL_SLOTS,
    FAMILY_METRIC,
    FAMILY_COUNT,
};

struct series {
    wide total; /* a counter's value is total * scale */
    double scale;
    double level; /* a gauge's value */
    bool present; /* false while it is withheld */
    enum family family;
    const struct place *place;
    const char *pmu;
    const char *name;          /* of the event, event group, category or metric */
    const char *mode, *detail; /* "" where the family has none */
};

/* One for each event, PMU and scope. */
struct health {
    const char *event, *pmu, *group, *help;
    enum scope scope;
    bool required;
    enum cause problem; /* CAUSE_NONE while it is up */
    const char *why;
    double enabled, running; /* in the last interval, over all targets */
};

struct snapshot {
    uint64_t generation; /* changes with the lists below, and with the machine */
    uint64_t time;
    const struct machine *machine;
    ARRAY(const struct series *) series;
    ARRAY(struct health *) health;
    string_list cgroups;
    size_t skipped[SCOPE_COUNT][SKIP_REASON_COUNT];
    bool scopes[SCOPE_COUNT]; /* those that the plan counts */
    size_t open_groups, descriptors, descriptors_wanted;
    uint64_t readings, read_errors, read_duration;
};

bool family_is_gauge(enum family family);
double series_value(const struct series *series);
