#include "kperf.h"

#include "machine/darwin/sysctl.h"
#include "platform/placement.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    CLASS_FIXED = 1,
    CLASS_CONFIGURABLE = 2,
    BOTH_CLASSES = CLASS_FIXED | CLASS_CONFIGURABLE,
    WORD_USER = 0x20000,
    WORD_KERNEL = 0x40000,
};

static bool load(struct kperf *kperf, const char *path, struct error *err)
{
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"kpc_force_all_ctrs_set", &kperf->force_all_ctrs_set},
        {"kpc_get_counter_count", &kperf->get_counter_count},
        {"kpc_get_config_count", &kperf->get_config_count},
        {"kpc_set_config", &kperf->set_config},
        {"kpc_set_counting", &kperf->set_counting},
        {"kpc_get_cpu_counters", &kperf->get_cpu_counters},
    };
    kperf->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!kperf->library)
        return FAIL(err, CAUSE_UNSUPPORTED, "cannot load Apple's kperf framework: %s", dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(kperf->library, symbols[i].name);
        if (!address)
            return FAIL(err, CAUSE_UNSUPPORTED,
                        "%s lacks %s; this release of macOS has changed the private framework, "
                        "and needs a newer pmu-exporter",
                        path, symbols[i].name);
        memcpy(symbols[i].function, (const void *)&address, sizeof address);
    }
    return true;
}

/* The framework's result is 0 on success. Otherwise it is the error, or -1 with errno set. */
static int error_of(int result)
{
    return result >= 0 ? result : errno ? errno : EIO;
}

static bool force(struct kperf *kperf, struct error *err)
{
    int failure = error_of(kperf->force_all_ctrs_set(1));
    if (failure == EPERM)
        return FAIL(err, CAUSE_PERMISSION,
                    "macOS lets only root use the counters; run with sudo, or as a launchd daemon");
    if (failure == EACCES)
        return FAIL(err, CAUSE_BUSY,
                    "another program holds the counters, and macOS allows one at a time; stop "
                    "Instruments, or any other pmu-exporter");
    if (failure == EBUSY)
        return FAIL(err, CAUSE_BUSY, "the kernel holds the counters itself; end any trace");
    return !failure || FAIL(err, CAUSE_SYSTEM, "cannot take the counters: %s", strerror(failure));
}

/* The counts hold only once all counters are forced: until then power management keeps some. */
static bool start(struct kperf *kperf, struct error *err)
{
    kperf->cpus = sysctl_number("hw.ncpu", 0);
    kperf->counters = kperf->get_counter_count(BOTH_CLASSES);
    kperf->fixed_counters = kperf->get_counter_count(CLASS_FIXED);
    size_t words = kperf->get_config_count(BOTH_CLASSES);
    if (!kperf->cpus || !words || kperf->counters > PLACEMENT_COUNTERS ||
        kperf->fixed_counters + words != kperf->counters)
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "kperf tells of %zu counters, %zu of them fixed, and %zu configuration words, "
                    "which is not how Apple silicon is laid out; a virtual machine has no counters",
                    kperf->counters, kperf->fixed_counters, words);
    if (!kperf_configure(kperf, (uint64_t[PLACEMENT_COUNTERS]){0}, err))
        return false;
    int failure = error_of(kperf->set_counting(BOTH_CLASSES));
    return !failure || FAIL(err, CAUSE_SYSTEM, "cannot start the counters: %s", strerror(failure));
}

static void unload(struct kperf *kperf)
{
    if (kperf->library)
        dlclose(kperf->library);
    *kperf = (struct kperf){0};
}

bool kperf_take(struct kperf *kperf, const char *path, struct error *err)
{
    if (!load(kperf, path, err) || !force(kperf, err)) {
        unload(kperf);
        return false;
    }
    bool started = start(kperf, err);
    if (!started)
        kperf_release(kperf);
    return started;
}

void kperf_release(struct kperf *kperf)
{
    if (!kperf->library)
        return;
    kperf->set_counting(0);
    kperf->force_all_ctrs_set(0);
    unload(kperf);
}

uint64_t kperf_word(const struct event *event)
{
    return event->config | (event->exclude_user ? 0U : WORD_USER) |
           (event->exclude_kernel ? 0U : WORD_KERNEL);
}

bool kperf_configure(struct kperf *kperf, uint64_t *words, struct error *err)
{
    int failure = error_of(kperf->set_config(BOTH_CLASSES, words + kperf->fixed_counters));
    if (failure == EPERM)
        return FAIL(err, CAUSE_UNSUPPORTED,
                    "macOS does not allow this event's number on this chip; choose one that "
                    "\"pmu-exporter list\" shows");
    return !failure ||
           FAIL(err, CAUSE_SYSTEM, "cannot configure the counters: %s", strerror(failure));
}

bool kperf_read(struct kperf *kperf, uint64_t *values)
{
    int current_cpu;
    return kperf->get_cpu_counters(true, BOTH_CLASSES, &current_cpu, values) == 0;
}
