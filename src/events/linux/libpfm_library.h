/* libpfm4, loaded only while a resolver needs it. Relocating its tables takes 2 MiB, a quarter of
 * the whole exporter, and most configurations never name one of its events. */
#pragma once

#include <linux/perf_event.h>

#include <perfmon/pfmlib_perf_event.h>
#include <stdbool.h>

struct libpfm_calls {
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_strerror) *strerror;
};

/* Valid from a load that succeeds until its unload. Loads may nest. */
extern struct libpfm_calls pfm;

bool libpfm_load(void);
void libpfm_unload(void);
