/* The backend contract on the running kernel. With a number as its argument, as in the guest, it
 * counts instructions on a hardware PMU that has that many general counters. */
#include "support/check.h"

#include "base/clock.h"
#include "support/contract.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>

static size_t counters;

static void work(void)
{
    uint64_t end = clock_now(&monotonic_clock) + 100 * MILLISECOND;
    while (clock_now(&monotonic_clock) < end)
        for (volatile int spin = 0; spin < 10000; spin++)
            continue;
}

static void make(struct contract *contract)
{
    int cpu = sched_getcpu();
    cpu_set_t here = {0};
    CPU_SET((size_t)cpu, &here);
    assert_int_equal(sched_setaffinity(0, sizeof here, &here), 0);

    const struct event software = {.pmu = "software", .type = PERF_TYPE_SOFTWARE};
    *contract =
        (struct contract){backend_new(""), cpu, software, software, software, counters, work};
    contract->busy.config = PERF_COUNT_SW_CPU_CLOCK;
    contract->quiet.config = PERF_COUNT_SW_DUMMY;
    contract->missing.config = 1000;
    if (counters)
        contract->busy = (struct event){
            .pmu = "cpu", .pmu_kind = PMU_CORE, .config = PERF_COUNT_HW_INSTRUCTIONS};
    struct error err;
    if (!backend_probe(contract->backend, &contract->busy, cpu, &err))
        skip_because(err.text);
}

int main(int argc, char **argv)
{
    counters = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    return contract_run_counting(make) + (counters ? contract_run_scheduling(make) : 0);
}
