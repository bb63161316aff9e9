/* The energy counters of Intel and AMD, which the kernel scales to joules. */
#include "tables.h"

// clang-format off
#define DOMAIN(name, spec, metric, what)                                                           \
    {"*", spec, ROWS(                                                                              \
        EVENT("energy-" name, spec, "Energy used by " what "."),                                   \
        METRIC(metric, "energy\\-" name " / duration_time", "Power used by " what "."))}

const struct preset_table power_tables[] = {
    DOMAIN("pkg", "power/energy-pkg/", "package_watts", "the package"),
    DOMAIN("cores", "power/energy-cores/", "cores_watts", "the cores"),
    DOMAIN("cores", "power_core/energy-core/", "cores_watts", "the cores"),
    DOMAIN("ram", "power/energy-ram/", "memory_watts", "memory"),
    DOMAIN("gpu", "power/energy-gpu/", "gpu_watts", "the built-in graphics"),
    DOMAIN("psys", "power/energy-psys/", "platform_watts", "the whole platform"),
    {"*", .unless = "energy-pkg", ROWS(
        NOTICE("power", "the kernel offers no energy counter for the package"))},
    {0},
};
