/* The backend contract on the running kernel. In the guests it has two arguments, COUNTERS and
 * EVENT, and counts that generic event on a hardware PMU that has room for that many of it. */
#include "support/check.h"

#include "base/clock.h"
#include "support/contract.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>

static size_t counters;
static uint64_t generic_event;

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
        contract->busy =
            (struct event){.pmu = "cpu", .pmu_kind = PMU_CORE, .config = generic_event};
    struct error err;
    if (!backend_probe(contract->backend, &contract->busy, cpu, &err))
        skip_because(err.text);
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        counters = strtoul(argv[1], NULL, 10);
        generic_event = strtoul(argv[2], NULL, 10);
    }
    return contract_run_counting(make) + (counters ? contract_run_scheduling(make) : 0);
}
