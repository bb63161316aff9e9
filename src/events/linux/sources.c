#include "sources.h"

const struct source *const sources[] = {
    &generic_source, &raw_source,    &sysfs_source, &tracepoint_source,
    &catalog_source, &libpfm_source, NULL,
};
