#include "workload_identity.h"

#include <stdlib.h>
#include <string.h>

int workload_compare(const void *left, const void *right)
{
    const struct workload *a = left, *b = right;
    int order = strcmp(a->section->name, b->section->name);
    return order ? order : strcmp(a->pid ? a->identity : a->name, b->pid ? b->identity : b->name);
}

const struct workload *targets_incumbent(const struct targets *previous,
                                         const struct workload *workload)
{
    return previous && previous->admitted.count
               ? bsearch(workload, previous->admitted.items, previous->admitted.count,
                         sizeof *workload, workload_compare)
               : NULL;
}
