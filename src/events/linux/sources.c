#include "sources.h"

const struct source *const sources[] = {
    &generic_source, &raw_source,          &sysfs_source,  &tracepoint_source,
    &catalog_source, &kpep_catalog_source, &libpfm_source, NULL,
};

void sources_adjust(struct query *query, struct event *event)
{
    (void)query, (void)event; /* the kernel counts what it is asked to */
}
