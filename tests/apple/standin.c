#include "standin.h"

#include "include/sys/sysctl.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FIXED = 2, CONFIGURABLE = 8, KEPT_FOR_POWER = 3, MOST_CPUS = 32 };
enum { CLASS_FIXED = 1, CLASS_CONFIGURABLE = 2, USER = 0x20000, KERNEL = 0x40000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct standin_state state;
static bool configured, reads_fail;
static uint64_t words[FIXED + CONFIGURABLE] = {STANDIN_CYCLES, STANDIN_INSTRUCTIONS};
static uint64_t totals[MOST_CPUS][FIXED + CONFIGURABLE], counted_until, virtual_now, sampled_at;

static void require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "kperf stand-in: %s\n", rule);
    abort();
}

static int refuse(int error)
{
    errno = error;
    return -1;
}

static bool kernel_is_hidden(void)
{
    char version[256] = "";
    sysctlbyname("kern.version", version, &(size_t){sizeof version}, NULL, 0);
    const char *release = strstr(version, "xnu-");
    return release && strtol(release + strlen("xnu-"), NULL, 10) >= 11215;
}

static uint64_t rate(int counter, int cpu, bool hidden_kernel)
{
    uint64_t word = words[counter], number = word & 0xffff;
    if (counter < FIXED)
        return standin_rate(number, cpu, true, true);
    bool restricted = number == STANDIN_BRANCHES || number == STANDIN_BRANCH_MISSES;
    if (!state.counting || (number == STANDIN_INSTRUCTIONS && counter != 7) ||
        (restricted && (counter < 5 || counter > 7)))
        return 0;
    return standin_rate(number, cpu, word & USER, word & KERNEL && !hidden_kernel);
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return virtual_now ? virtual_now : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Takes the lock, and brings the totals up to date. They do not start at zero. */
static void enter(void)
{
    pthread_mutex_lock(&lock);
    uint64_t until = now(), elapsed = counted_until ? until - counted_until : 12345;
    bool hidden_kernel = kernel_is_hidden();
    for (int cpu = 0; cpu < MOST_CPUS; cpu++)
        for (int counter = 0; counter < FIXED + CONFIGURABLE; counter++)
            totals[cpu][counter] += rate(counter, cpu, hidden_kernel) * elapsed;
    counted_until = until;
}

static int leave(int result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

struct standin_state standin_state(void)
{
    enter();
    struct standin_state copy = state;
    leave(0);
    return copy;
}

void standin_advance(uint64_t nanoseconds)
{
    enter();
    virtual_now = counted_until + nanoseconds;
    leave(0);
}

/* A thread that has just read sees the time of that read, whatever another thread did since. */
static _Thread_local bool has_just_read;

uint64_t standin_now(void)
{
    enter();
    uint64_t time = has_just_read ? sampled_at : counted_until;
    has_just_read = false;
    leave(0);
    return time;
}

void standin_fail_reads(bool fail)
{
    enter();
    reads_fail = fail;
    leave(0);
}

int kpc_force_all_ctrs_set(int forced)
{
    const char *refusal = getenv("KPERF_REFUSAL");
    if (refusal)
        return refuse((int)strtol(refusal, NULL, 10));
    enter();
    require(forced || !state.counting, "stop counting before giving the counters back");
    require(state.forced != forced, "take the counters once, and give them back once");
    state.forced = forced;
    configured = false;
    return leave(0);
}

uint32_t kpc_get_config_count(uint32_t classes)
{
    uint32_t usable = standin_state().forced ? CONFIGURABLE : CONFIGURABLE - KEPT_FOR_POWER;
    return classes & CLASS_CONFIGURABLE ? usable : 0;
}

uint32_t kpc_get_counter_count(uint32_t classes)
{
    return (classes & CLASS_FIXED ? FIXED : 0) + kpc_get_config_count(classes);
}

int kpc_set_config(uint32_t classes, uint64_t *wanted)
{
    enter();
    require(state.forced, "take the counters before configuring them");
    require(classes & CLASS_CONFIGURABLE, "only configurable counters take a word");
    for (int i = 0; i < CONFIGURABLE; i++)
        if ((wanted[i] & 0xffff) == STANDIN_FORBIDDEN)
            return leave(refuse(EPERM));
    memcpy(words + FIXED, wanted, CONFIGURABLE * sizeof *wanted);
    virtual_now += virtual_now ? 1000 : 0;
    state.configurations++;
    configured = true;
    return leave(0);
}

int kpc_set_counting(uint32_t classes)
{
    enter();
    require(state.forced && (configured || !classes), "configure the counters before counting");
    state.counting = classes & CLASS_CONFIGURABLE;
    return leave(0);
}

int kpc_get_cpu_counters(bool all_cpus, uint32_t classes, int *current_cpu, uint64_t *values)
{
    uint32_t cpus = 0;
    sysctlbyname("hw.ncpu", &cpus, &(size_t){sizeof cpus}, NULL, 0);
    enter();
    require(state.counting, "start counting before reading");
    require(cpus <= MOST_CPUS, "too many CPUs");
    if (reads_fail)
        return leave(refuse(EIO));
    int first = classes & CLASS_FIXED ? 0 : FIXED;
    int end = classes & CLASS_CONFIGURABLE ? FIXED + CONFIGURABLE : FIXED;
    for (uint32_t cpu = 0; cpu < (all_cpus ? cpus : 1); cpu++)
        for (int counter = first; counter < end; counter++)
            *values++ = totals[cpu][counter];
    *current_cpu = 0;
    state.reads++;
    sampled_at = counted_until;
    has_just_read = true;
    return leave(0);
}

__attribute__((destructor)) static void check_released(void)
{
    require(!state.forced, "give the counters back before the end");
}
