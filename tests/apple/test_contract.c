#include "support/contract.h"

#include "platform/darwin/kperf.h"
#include "standin.h"

static uint64_t virtual_now(const struct clock *clock)
{
    (void)clock;
    return standin_now();
}

/* The times are the stand-in's, so load cannot skew them. The sleeps let the backend rotate. */
static void work(void)
{
    for (int turn = 0; turn < 5; turn++) {
        standin_advance(20 * MILLISECOND);
        clock_sleep(25 * MILLISECOND);
    }
}

static void make(struct contract *contract)
{
    enum { ANY_CONFIGURABLE = 0x3fc };
    static const struct clock clock = {virtual_now};
    standin_advance(0);
    *contract = (struct contract){
        .backend = kperf_backend_new(KPERF_LIBRARY, &clock),
        .cpu = 3,
        .busy = {.label = "busy", .config = STANDIN_CYCLES, .config1 = ANY_CONFIGURABLE},
        .quiet = {.label = "quiet", .config = 0, .config1 = ANY_CONFIGURABLE},
        .missing = {.label = "missing", .config = STANDIN_FORBIDDEN, .config1 = ANY_CONFIGURABLE},
        .counters = 8,
        .work = work,
    };
}

int main(void)
{
    return contract_run_counting(make) + contract_run_scheduling(make);
}
