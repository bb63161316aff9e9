/* A backend with known true counts, which schedules groups as Linux does: pinned ones first, then
 * the others in turn until one does not fit, starting with the next one at every 4 ms tick.
 *
 * It is steered by commands, one to a line. PMU and CGROUP are globs; EVENT is a glob of labels or
 * a config such as 0x10e. Of two rules that match, the later holds.
 *
 *   counters PMU GENERAL FIXED   default 6 and 0; the fixed count cycles, instructions, ref-cycles
 *   steal PMU N                  another program pins N counters
 *   watchdog 1                   the NMI watchdog holds a cycles counter that opens do not see
 *   lax 1                        a group that is too large opens and never runs, as on Arm
 *   rate PMU EVENT PER_SECOND    default 1000000; the clocks count nanoseconds
 *   refuse PMU EVENT REASON      opening fails with that reason; "none" lifts it
 *   busy CGROUP SHARE            how much of each CPU's time a cgroup's folder gets; default 1
 *   residency PMU SHARE          how much of a process's time is spent on that type of core
 *   bursts SEED                  the load jumps between 100% and 5%; 0 keeps it steady
 *   offline CPU, online CPU      an offline CPU's groups freeze for good
 *   fail_reads 1                 every read fails
 *   rewind                       every count and time steps backwards
 *   log FILE                     appends "PMU TYPE CONFIG CPU" for each member that is not pinned
 */
#pragma once

#include "base/clock.h"
#include "platform/backend.h"

struct backend *simulator_new(const struct clock *clock);

/* Aborts on a command that it does not know. */
void simulator_command(struct backend *backend, const char *commands);

/* Descriptors open now, and those ever opened on `cpu`. */
size_t simulator_open_counters(const struct backend *backend);
size_t simulator_opens_on(const struct backend *backend, int cpu);

/* The seconds of full load that a CPU really did between two times. */
double simulator_true_work(const struct backend *backend, int cpu, uint64_t from, uint64_t to);
