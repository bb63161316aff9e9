/* Apple's private kperf framework, loaded at run time. Every call to it is in kperf.c. */
#pragma once

#include "base/clock.h"
#include "platform/backend.h"

#ifndef KPERF_LIBRARY
#define KPERF_LIBRARY "/System/Library/PrivateFrameworks/kperf.framework/kperf"
#endif

struct kperf {
    void *library; /* NULL until the counters are taken */
    int (*force_all_ctrs_set)(int forced);
    uint32_t (*get_counter_count)(uint32_t classes);
    uint32_t (*get_config_count)(uint32_t classes);
    int (*set_config)(uint32_t classes, uint64_t *words);
    int (*set_counting)(uint32_t classes);
    int (*get_cpu_counters)(bool all_cpus, uint32_t classes, int *current_cpu, uint64_t *values);

    size_t cpus, counters, fixed_counters; /* `counters` includes the fixed ones */
};

/* Loads the library, takes all counters and starts them, with no event configured. */
bool kperf_take(struct kperf *kperf, const char *path, struct error *err);

/* Stops the counters and gives them back. Does nothing if they were not taken. */
void kperf_release(struct kperf *kperf);

/* The configuration word for an event. */
uint64_t kperf_word(const struct event *event);

/* One word for each counter, by absolute number; those of the fixed counters are not used. */
bool kperf_configure(struct kperf *kperf, uint64_t *words, struct error *err);

/* Fills cpus × counters cumulative values, CPU by CPU. */
bool kperf_read(struct kperf *kperf, uint64_t *values);

/* backend_new, with the library and the clock as arguments. Both are borrowed. */
struct backend *kperf_backend_new(const char *library, const struct clock *clock);
