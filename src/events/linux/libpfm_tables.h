/* Which of libpfm4's tables belong to which CPU and PMU. The library cannot be asked, since it
 * looks only at the CPU and the /sys that it runs on, whatever --path.rootfs says. */
#pragma once

#include "../source.h"

struct libpfm_names {
    const char *core;   /* a table, such as "skx"; NULL for a CPU that is not listed */
    const char *uncore; /* a glob of tables, such as "skx_unc_*"; or NULL */
};

struct libpfm_names libpfm_names_for(const struct pmu *core);

/* The sysfs name of an uncore table's PMU. */
const char *libpfm_uncore_pmu(struct arena *arena, const char *table);

/* Corrects an encoding that is known to be wrong. The name is in the library's spelling. */
void libpfm_correct(const char *table, const char *name, struct event *event);
