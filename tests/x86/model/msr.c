#include "msr.h"

#include "counter.h"

#include <assert.h>
#include <stddef.h>

enum { MOST_REGISTERS = 256 };

static struct msr {
    unsigned cpus;
    uint32_t number;
    uint64_t value;
    struct counter counter;
    uint64_t enable, event_bits; /* of a select register, */
    int table;                   /* and its events */
    bool is_counter;
} registers[MOST_REGISTERS];

static size_t register_count;

static struct msr *add(struct msr msr)
{
    assert(register_count < MOST_REGISTERS);
    registers[register_count] = msr;
    return &registers[register_count++];
}

void msr_add_plain(unsigned cpus, uint32_t msr, uint64_t value)
{
    add((struct msr){cpus, msr, .value = value});
}

void msr_add_free_running(unsigned cpus, uint32_t msr, int table)
{
    struct msr *added = add((struct msr){cpus, msr, .is_counter = true});
    counter_select(&added->counter, rates_find(table, msr), cpus, 1);
}

void msr_add_programmable(unsigned cpus, uint32_t msr, int table, uint64_t enable,
                          uint64_t event_bits)
{
    add((struct msr){cpus, msr, .table = table, .enable = enable, .event_bits = event_bits});
    add((struct msr){cpus, msr + 1, .is_counter = true});
}

static struct msr *find(int cpu, uint32_t msr)
{
    for (size_t i = 0; i < register_count; i++)
        if (registers[i].number == msr && (registers[i].cpus >> cpu & 1))
            return &registers[i];
    return NULL;
}

bool msr_read(int cpu, uint32_t msr, uint64_t *value)
{
    const struct msr *found = find(cpu, msr);
    if (found)
        *value = found->is_counter ? counter_read(&found->counter) : found->value;
    return found;
}

bool msr_write(int cpu, uint32_t msr, uint64_t value)
{
    struct msr *found = find(cpu, msr);
    if (!found)
        return false;
    found->value = value;
    if (found->is_counter)
        counter_write(&found->counter, (double)(value & COUNTER_MASK));
    if (found->enable)
        counter_select(&found[1].counter,
                       value & found->enable ? rates_find(found->table, value & found->event_bits)
                                             : NULL,
                       found->cpus, 1);
    return true;
}
