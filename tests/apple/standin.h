/* A stand-in for Apple's kperf framework, after xnu's source, with the counters of an M1. It aborts
 * on a call that is out of order, and it miscounts where the hardware would.
 * KPERF_REFUSAL in the environment is an errno with which taking the counters fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    STANDIN_CYCLES = 0x02,       /* fits any counter; fixed counter 0 counts the same */
    STANDIN_INSTRUCTIONS = 0x8c, /* fits counter 7 alone; fixed counter 1 counts the same */
    STANDIN_BRANCHES = 0x8d,     /* these two fit counters 5 to 7 */
    STANDIN_BRANCH_MISSES = 0xcb,
    STANDIN_FORBIDDEN = 0xff,
};

/* In each nanosecond, CPU n counts an event (n + 1) times its number in the kernel, and three times
 * that in user mode. */
static inline uint64_t standin_rate(uint64_t number, int cpu, bool user, bool kernel)
{
    return number * (uint64_t)(cpu + 1) * ((user ? 3U : 0U) + kernel);
}

struct standin_state {
    bool forced, counting;
    unsigned reads, configurations;
};

struct standin_state standin_state(void);

/* From the first call on, time passes only through this, and by a microsecond at each change of
 * the configuration. Before, it is the monotonic clock. */
void standin_advance(uint64_t nanoseconds);
uint64_t standin_now(void);

void standin_fail_reads(bool fail);

int kpc_force_all_ctrs_set(int forced);
uint32_t kpc_get_counter_count(uint32_t classes);
uint32_t kpc_get_config_count(uint32_t classes);
int kpc_set_config(uint32_t classes, uint64_t *words);
int kpc_set_counting(uint32_t classes);
int kpc_get_cpu_counters(bool all_cpus, uint32_t classes, int *current_cpu, uint64_t *values);
