/* Resolves event names on one machine at a time. */
#pragma once

#include "check.h"
#include "events/resolver.h"

struct lookup {
    struct machine *machine;
    struct config *config;
    struct resolver *resolver; /* NULL if a catalog could not be used */
    struct notes notes;
};

/* What lookup_on set up. It lasts until the next call. */
extern struct lookup lookup;

/* `root` is a made-up machine's name, or a path. `config` is the text of a file, or NULL. */
void lookup_on(const char *root, const char *config);
void lookup_with_catalog(const char *root, const char *catalog);

/* Each fails the test unless the name resolves: to anything, to one event, or on that PMU. */
event_list lookup_all(const char *spec, enum mode mode);
struct event lookup_one(const char *spec);
struct event lookup_on_pmu(const char *spec, const char *pmu);

/* Fails the test unless the name is refused for this cause. Returns the message. */
const char *lookup_refusal(const char *spec, enum cause cause);

/* A new root with one CPU of this identity, such as "GenuineIntel-6-8F-8", and no PMU. */
const char *root_of_cpu(const char *cpu_model);

/* Adds a file to a PMU's folder below a root. */
void write_pmu_file(const char *root, const char *path, const char *content);

struct known_encoding {
    const char *cpu_model, *libpfm_pmu, *libpfm_name, *vendor_name;
    uint64_t config, config1;
};

typedef ARRAY(struct known_encoding) known_encodings;

/* The rows on which libpfm4 and Linux's tables agree. Skips the test where they are absent. */
known_encodings read_known_encodings(void);
