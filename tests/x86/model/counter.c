#include "counter.h"

#include <assert.h>
#include <string.h>

enum { MOST_EVENTS = 4096 };

static struct {
    unsigned threads;
    int phase;
    int64_t times[STATES];
} cpus[MOST_CPUS];

static struct event {
    int table;
    uint64_t config;
    double rates[STATES];
} events[MOST_EVENTS];

static size_t event_count;
static int64_t clock_now;

static int state_of(int cpu)
{
    int sibling_awake = 0;
    for (int other = 0; other < MOST_CPUS; other++)
        if (other != cpu && (cpus[cpu].threads >> other & 1))
            sibling_awake |= cpus[other].phase != PHASE_ASLEEP;
    return 2 * cpus[cpu].phase + sibling_awake;
}

void time_advance(int64_t now)
{
    if (now <= clock_now) /* QEMU takes time back when it leaves a block of code early */
        return;
    for (int cpu = 0; cpu < MOST_CPUS && cpus[cpu].threads; cpu++)
        cpus[cpu].times[state_of(cpu)] += now - clock_now;
    clock_now = now;
}

int64_t time_in_state(int cpu, int state)
{
    return cpu < MOST_CPUS ? cpus[cpu].times[state] : 0;
}

void cpu_set_threads(int cpu, unsigned threads)
{
    cpus[cpu].threads = threads;
}

unsigned cpu_threads(int cpu)
{
    return cpus[cpu].threads;
}

void cpu_set_phase(int cpu, int phase)
{
    assert(phase >= 0 && phase < PHASES);
    cpus[cpu].phase = phase;
}

int cpu_phase(int cpu)
{
    return cpus[cpu].phase;
}

void rates_add(int table, uint64_t config, const double *rates)
{
    assert(event_count < MOST_EVENTS);
    struct event *event = &events[event_count++];
    *event = (struct event){.table = table, .config = config};
    memcpy(event->rates, rates, sizeof event->rates);
}

const double *rates_find(int table, uint64_t config)
{
    for (size_t i = 0; i < event_count; i++)
        if (events[i].config == config && events[i].table == table)
            return events[i].rates;
    return NULL;
}

double counter_value(const struct counter *counter)
{
    double since_boot = 0;
    for (int cpu = 0; counter->rates && cpu < MOST_CPUS; cpu++)
        for (int state = 0; (counter->cpus >> cpu & 1) && state < STATES; state++)
            since_boot += counter->rates[state] * (double)cpus[cpu].times[state];
    return counter->offset + counter->share * since_boot / 1e9;
}

uint64_t counter_read(const struct counter *counter)
{
    return (uint64_t)(int64_t)counter_value(counter) & COUNTER_MASK;
}

void counter_write(struct counter *counter, double value)
{
    counter->offset = 0;
    counter->offset = value - counter_value(counter);
}

void counter_select(struct counter *counter, const double *rates, unsigned cpu_mask, double share)
{
    double value = counter_value(counter);
    *counter = (struct counter){rates, cpu_mask, share, 0};
    counter_write(counter, value);
}
