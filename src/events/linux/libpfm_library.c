#include "libpfm_library.h"

#include <dlfcn.h>
#include <unistd.h>

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

struct libpfm_calls pfm;

static void *library;
static unsigned loads;

/* The library takes its settings from the environment, where a stray LIBPFM_FORCE_PMU would pick
 * another CPU's events. Its tables of generic, tracepoint and RAPL events are left to other
 * sources. */
static bool initialize(void)
{
    static char inactive[] = "LIBPFM_ENCODE_INACTIVE=1",
                disabled[] = "LIBPFM_DISABLED_PMUS=perf,rapl";
    static char *settings[] = {inactive, disabled, NULL};
    char **saved = environ;
    environ = settings;
    bool ready = FIND(pfm_initialize)() == PFM_SUCCESS;
    environ = saved;
    return ready;
}

bool libpfm_load(void)
{
    if (!library && !(library = dlopen("libpfm.so.4", RTLD_NOW)))
        return false;
    pfm = (struct libpfm_calls){
        FIND(pfm_get_pmu_info),   FIND(pfm_get_event_info), FIND(pfm_get_event_attr_info),
        FIND(pfm_get_event_next), FIND(pfm_find_event),     FIND(pfm_get_os_event_encoding),
        FIND(pfm_strerror),
    };
    if (loads++ || initialize())
        return true;
    libpfm_unload();
    return false;
}

void libpfm_unload(void)
{
    if (--loads)
        return;
    FIND(pfm_terminate)();
    dlclose(library);
    library = NULL;
}
