#include "support/contract.h"
#include "support/simulator.h"

static uint64_t now;

static uint64_t read_clock(const struct clock *clock)
{
    (void)clock;
    return now;
}

static void work(void)
{
    now += 100 * MILLISECOND;
}

static void make(struct contract *contract)
{
    static const struct clock clock = {read_clock};
    const struct event event = {.pmu = "cpu", .pmu_kind = PMU_CORE, .type = 4};
    *contract = (struct contract){simulator_new(&clock), 0, event, event, event, 6, work};
    contract->busy.label = "busy";
    contract->quiet.label = "quiet";
    contract->missing.label = "missing";
    simulator_command(contract->backend, "rate cpu quiet 0\nrefuse cpu missing unsupported");
}

static void make_lax(struct contract *contract)
{
    make(contract);
    simulator_command(contract->backend, "lax 1");
}

int main(void)
{
    return contract_run_counting(make) + contract_run_scheduling(make) +
           contract_run_scheduling(make_lax);
}
