#include "core.h"

#include "counter.h"
#include "msr.h"

#include <math.h>
#include <stddef.h>

enum { GENERAL = 8, AMD_GENERAL = 6, FIXED = 4, METRICS = 8, SLOTS = 3, FIRST_FIXED_BIT = 32 };

enum {
    INTEL_NARROW_COUNTER = 0xc1,
    INTEL_SELECT = 0x186,
    INTEL_FIXED_CONTROL = 0x38d,
    INTEL_STATUS = 0x38e,
    INTEL_CONTROL = 0x38f,
    INTEL_CLEAR = 0x390,
};
#define AMD_STATUS 0xc0000300U
#define AMD_CONTROL 0xc0000301U
#define AMD_CLEAR 0xc0000302U

enum { USER = 1 << 16, KERNEL = 1 << 17, INTERRUPT = 1 << 20, ANY = 1 << 21, ENABLE = 1 << 22 };

/* Event, unit mask, edge, any thread, invert, counter mask, and AMD's high bits of the event. */
#define EVENT_BITS UINT64_C(0xfffa4ffff)

/* The model does not see changes of privilege, so user mode is a fixed part of all work. */
#define USER_SHARE 0.75

static struct core {
    int table;
    uint64_t selects[GENERAL], fixed_control, control, status;
    struct counter general[GENERAL], fixed[FIXED];
    struct counter metrics[METRICS]; /* each category's slots, of which only a share can be read */
} cores[MOST_CPUS];

void core_add(int cpu, int table, bool global_control)
{
    cores[cpu] = (struct core){.table = table, .control = global_control ? 0 : UINT64_MAX};
}

/* A fixed counter's four control bits, as a general counter's select register would hold them. */
static uint64_t fixed_select(const struct core *core, int index, uint64_t event)
{
    uint64_t bits = core->fixed_control >> 4 * index;
    return event | ENABLE | (bits & 1 ? KERNEL : 0) | (bits & 2 ? USER : 0) | (bits & 4 ? ANY : 0) |
           (bits & 8 ? INTERRUPT : 0);
}

static bool counts_unlisted;

void core_count_unlisted(bool counts)
{
    counts_unlisted = counts;
}

/* An offcore or frontend event says what it counts in a second register. The driver gives an
 * offcore event either of two codes, whichever has its register free. */
static uint64_t with_second_register(int cpu, uint64_t code)
{
    uint64_t event = code & 0xff, second = 0;
    if (event == 0x2a || event == 0x2b || event == 0xc6)
        msr_read(cpu, event == 0x2a ? 0x1a6 : event == 0x2b ? 0x1a7 : 0x3f7, &second);
    return (event == 0x2b ? code - 1 : code) + second * UINT64_C(0x100000001b3);
}

/* An unlisted event happens in 0.5% to 5% of the cycles, by a hash of its code. */
static const double *rates_of(int cpu, uint64_t code)
{
    int table = cores[cpu].table, unlisted = -table;
    const double *listed = rates_find(table, code);
    if (listed || !counts_unlisted)
        return listed;
    code = with_second_register(cpu, code);
    if (!rates_find(unlisted, code)) {
        double hash = (double)(code * UINT64_C(0x9e3779b97f4a7c15)) / 0x1p64, rates[STATES];
        for (int state = 0; state < STATES; state++)
            rates[state] = rates_find(table, 0x3c)[state] * (0.005 + 0.045 * hash);
        rates_add(unlisted, code, rates);
    }
    return rates_find(unlisted, code);
}

static void program(int cpu, struct counter *counter, uint64_t select, int control_bit)
{
    const struct core *core = &cores[cpu];
    double share = (select & USER ? USER_SHARE : 0) + (select & KERNEL ? 1 - USER_SHARE : 0);
    bool counts = (select & ENABLE) && (core->control >> control_bit & 1) && share > 0;
    counter_select(counter, counts ? rates_of(cpu, select & EVENT_BITS) : NULL,
                   select & ANY ? cpu_threads(cpu) : 1U << cpu, share);
}

static void program_all(int cpu)
{
    static const uint64_t fixed_events[FIXED] = {0xc0, 0x3c, 0x300, 0x400};
    struct core *core = &cores[cpu];
    for (int i = 0; i < GENERAL; i++)
        program(cpu, &core->general[i], core->selects[i], i);
    for (int i = 0; i < FIXED; i++)
        program(cpu, &core->fixed[i], fixed_select(core, i, fixed_events[i]), FIRST_FIXED_BIT + i);
    for (int i = 0; i < METRICS; i++)
        program(cpu, &core->metrics[i], fixed_select(core, SLOTS, 0x8000 + 0x100 * (uint64_t)i),
                FIRST_FIXED_BIT + SLOTS);
}

/* A byte for each category's share of the slots in the fixed counter. */
static uint64_t read_metrics(const struct core *core)
{
    double slots = counter_value(&core->fixed[SLOTS]);
    uint64_t bytes = 0;
    for (int i = 0; slots >= 1 && i < METRICS; i++)
        bytes |= (uint64_t)lround(fmin(counter_value(&core->metrics[i]) / slots, 1) * 255) << 8 * i;
    return bytes;
}

static void write_metrics(struct core *core, uint64_t bytes)
{
    double slots = counter_value(&core->fixed[SLOTS]);
    for (int i = 0; i < METRICS; i++)
        counter_write(&core->metrics[i], slots * (double)(bytes >> 8 * i & 0xff) / 255);
}

static struct counter *find_counter(struct core *core, uint32_t msr)
{
    if (msr - INTEL_COUNTER < GENERAL)
        return &core->general[msr - INTEL_COUNTER];
    if (msr - INTEL_NARROW_COUNTER < GENERAL)
        return &core->general[msr - INTEL_NARROW_COUNTER];
    if (msr - INTEL_FIXED_COUNTER < FIXED)
        return &core->fixed[msr - INTEL_FIXED_COUNTER];
    if (msr - AMD_SELECT < 2 * AMD_GENERAL && msr % 2)
        return &core->general[(msr - AMD_SELECT) / 2];
    return NULL;
}

static uint64_t *find_control(struct core *core, uint32_t msr)
{
    if (msr - INTEL_SELECT < GENERAL)
        return &core->selects[msr - INTEL_SELECT];
    if (msr - AMD_SELECT < 2 * AMD_GENERAL && msr % 2 == 0)
        return &core->selects[(msr - AMD_SELECT) / 2];
    if (msr == INTEL_CONTROL || msr == AMD_CONTROL)
        return &core->control;
    return msr == INTEL_FIXED_CONTROL ? &core->fixed_control : NULL;
}

bool core_read_msr(int cpu, uint32_t msr, uint64_t *value)
{
    struct core *core = &cores[cpu];
    const struct counter *counter = find_counter(core, msr);
    const uint64_t *control = find_control(core, msr);
    if (counter)
        *value = counter_read(counter);
    else if (control)
        *value = *control;
    else if (msr == INTEL_STATUS || msr == AMD_STATUS)
        *value = core->status;
    else if (msr == INTEL_METRICS)
        *value = read_metrics(core);
    else
        return false;
    return true;
}

bool core_write_msr(int cpu, uint32_t msr, uint64_t value)
{
    struct core *core = &cores[cpu];
    struct counter *counter = find_counter(core, msr);
    uint64_t *control = find_control(core, msr);
    if (msr - INTEL_NARROW_COUNTER < GENERAL)
        value = (uint64_t)(int64_t)(int32_t)value;
    if (counter) {
        counter_write(counter, (double)(value & COUNTER_MASK));
    } else if (control) {
        *control = value;
        program_all(cpu);
    } else if (msr == INTEL_CLEAR || msr == AMD_CLEAR) {
        core->status &= ~value;
    } else if (msr == INTEL_METRICS) {
        write_metrics(core, value);
    } else {
        return false;
    }
    return true;
}

static bool take_overflow(struct core *core, struct counter *counter, uint64_t select, int bit)
{
    if (!counter->rates || counter_value(counter) <= (double)COUNTER_MASK + 1)
        return false;
    counter_write(counter, (double)counter_read(counter));
    core->status |= UINT64_C(1) << bit;
    return select & INTERRUPT;
}

bool core_take_overflow(int cpu)
{
    struct core *core = &cores[cpu];
    bool interrupts = false;
    for (int i = 0; i < GENERAL; i++)
        interrupts |= take_overflow(core, &core->general[i], core->selects[i], i);
    for (int i = 0; i < FIXED; i++)
        interrupts |=
            take_overflow(core, &core->fixed[i], fixed_select(core, i, 0), FIRST_FIXED_BIT + i);
    return interrupts;
}
