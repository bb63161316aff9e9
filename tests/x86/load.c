/* The guest's side of the model.
 *
 *   load PHASE:MILLISECONDS...   works through these phases again and again; phase 0 sleeps
 *   load unlisted 1|0            gives a rate to every event that loads.py lacks, or takes it away
 *   load                         prints each CPU's nanoseconds in each state, a line for each CPU
 */
#include "model/guest_calls.h"

#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000, MILLISECOND = 1000000 };

static uint64_t call_model(unsigned leaf, unsigned argument)
{
    unsigned low, high, unused[2];
    __cpuid_count(leaf, argument, low, unused[0], unused[1], high);
    return (uint64_t)high << 32 | low;
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void spend(unsigned phase, long until)
{
    if (phase == PHASE_ASLEEP)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){until / SECOND, until % SECOND}, NULL);
    while (now() < until)
        call_model(LEAF_WORK, phase == PHASE_ASLEEP ? PHASE_HOUSEKEEPING : phase);
}

static void print_times(void)
{
    for (unsigned cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        for (unsigned state = 0; state < STATES; state++)
            printf("%ju%c", (uintmax_t)call_model(LEAF_TIME, cpu * STATES + state),
                   state + 1 < STATES ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        print_times();
        return 0;
    }
    if (argc == 3 && strcmp(argv[1], "unlisted") == 0) {
        call_model(LEAF_UNLISTED, argv[2][0] == '1');
        return 0;
    }
    puts("ready");
    fflush(stdout);
    long until = now();
    for (int step = 0;; step = (step + 1) % (argc - 1)) {
        char *rest;
        unsigned phase = (unsigned)strtoul(argv[1 + step], &rest, 10);
        until += strtol(rest + 1, NULL, 10) * MILLISECOND;
        spend(phase, until);
    }
}
