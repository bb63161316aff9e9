/* Apple's event databases, the property lists in /usr/share/kpep. They are read on any system. */
#pragma once

#include "base/array.h"

#include <stdint.h>

enum { KPEP_LARGEST_FILE = 4 << 20, KPEP_MOST_OBJECTS = 20000 };

/* A set of counters has a bit for each, by absolute number: the fixed ones come first. */
struct kpep_event {
    const char *name, *description;
    uint32_t number, umask;
    uint32_t other;    /* on Intel, the event-select register from bit 16 */
    uint32_t counters; /* those that can count it */
    bool fixed;
    const struct kpep_event *fallback; /* a configurable event that counts the same, or NULL */
};

struct kpep_alias {
    const char *name;
    const struct kpep_event *event;
};

struct kpep {
    const char *name, *marketing_name, *architecture; /* never NULL */
    uint32_t fixed_counters, configurable_counters, power_counters;
    ARRAY(struct kpep_event) events;
    ARRAY(struct kpep_alias) aliases;
};

/* Reads XML or binary, into `arena`. An error names the file. */
bool kpep_load(struct arena *arena, const char *path, struct kpep *database, struct error *err);

/* By name or alias, ignoring case. NULL if there is none. */
const struct kpep_event *kpep_find(const struct kpep *database, const char *name);

/* The bits of a configuration word that select the event. For a fixed one, its fallback's or 0. */
uint64_t kpep_selector(const struct kpep_event *event);

/* Where it can be counted: for a fixed event, on its own counter and on those of its fallback. */
uint32_t kpep_counters(const struct kpep_event *event);
