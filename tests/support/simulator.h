/* A backend with known true counts, which schedules groups as Linux does. It places the CPU's
 * pinned groups, the task's pinned groups, the CPU's flexible groups and the task's flexible
 * groups, in that order. A running cgroup's groups are among the CPU's. Each flexible list stops at
 * its first group that does not fit, and then starts with its next group at the next 4 ms tick.
 *
 * One group at a time holds `slots`. A group with top-down metric events keeps 8-bit shares of the
 * slots while it is off the PMU, and these go stale as they do with Intel's driver.
 *
 * It is steered by commands, one to a line. PMU and CGROUP are globs; EVENT is a glob of labels or
 * a config such as 0x10e, or 0x40ad:7 with its config1. Of two rules that match, the later holds.
 *
 *   counters PMU GENERAL FIXED   default 6 and 0; the fixed count cycles, instructions, ref-cycles
 *   steal PMU N                  another program pins N counters
 *   hog PMU N                    a task on every CPU does, which the CPU's pinned groups outrank
 *   hog_on CPU N                 the same on some CPUs; CPU is a glob of numbers
 *   constraints PMU 1            as from Ice Lake, some events fit only counters 0-3, or only 0
 *   watchdog 1                   the NMI watchdog holds the fixed cycles counter, or a general one
 *                                where there is none; opens do not see that
 *   running CGROUP PID           the workload that all other groups meet on every CPU; "-" and 0
 *                                for none. A workload's own groups always meet those of the CPU.
 *   moved N                      one of the orders in which a waking cgroup finds the CPU's list
 *   phase N                      a task's list starts N groups ahead of the CPU's
 *   lax 1                        a group that is too large opens and never runs, as on Arm
 *   rate PMU EVENT PER_SECOND    default 1000000; the clocks count nanoseconds
 *   refuse PMU EVENT REASON      opening fails with that reason; "none" lifts it
 *   busy CGROUP SHARE            how much of each CPU's time a cgroup's folder gets; default 1
 *   factor CGROUP EVENT N        the event's rate is N times as high in that cgroup
 *   load CPU SHARE               scales the hardware counts of whole CPUs; CPU is a glob of numbers
 *   residency PMU SHARE          how much of a process's time is spent on that type of core
 *   guests PMU SHARE             how much of a core PMU's work is in virtual machines; default 0
 *   mediated 1                   one of them has KVM's mediated PMU: core events that count guests
 *                                are refused, and the time of the others stands still in a guest
 *   apple 1                      such events are refused, as by Apple's driver in Linux 6.12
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

/* Core events that do not exclude guests: how many were ever opened, and whether none is open now,
 * as the kernel demands before it gives a virtual machine the mediated PMU. */
size_t simulator_opens_counting_guests(const struct backend *backend);
bool simulator_can_create_mediated_vm(const struct backend *backend);

/* The seconds of full load that a CPU really did between two times. */
double simulator_true_work(const struct backend *backend, int cpu, uint64_t from, uint64_t to);
