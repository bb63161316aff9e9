#include "imc.h"

#include "counter.h"

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

enum { MOST_PACKAGES = 2, MOST_CONTROLLERS = 4, COUNTERS = 4 };

/* The table fills the first page, and each controller has one of the next. */
enum { PAGE = 0x4000, ENTRY_WORDS = 4, FIRST_COUNTER = 0x8, FIRST_SELECT = 0x40 };
enum { TYPE_IMC = 6, FREEZE = 1 << 0, RESET_SELECTS = 1 << 8, RESET_COUNTERS = 1 << 9 };
#define ACCESS_BY_MEMORY (UINT64_C(1) << 62)

struct controller {
    unsigned cpus;
    int table;
    bool frozen;
    uint64_t selects[COUNTERS];
    struct counter counters[COUNTERS];
};

static struct package {
    uint64_t count;
    struct controller controllers[MOST_CONTROLLERS];
} packages[MOST_PACKAGES];

void imc_add(int package, unsigned cpus, int table)
{
    assert(package < MOST_PACKAGES && packages[package].count < MOST_CONTROLLERS);
    packages[package].controllers[packages[package].count++] =
        (struct controller){.cpus = cpus, .table = table};
}

/* Entry 0 describes the table, and each later entry a controller. */
static uint64_t read_table(const struct package *package, uint64_t base, uint64_t word)
{
    uint64_t entry = word / ENTRY_WORDS;
    const uint64_t header[ENTRY_WORDS] = {
        ACCESS_BY_MEMORY | package->count << 16 | ENTRY_WORDS << 8, base};
    const uint64_t controller[ENTRY_WORDS] = {ACCESS_BY_MEMORY | FIRST_COUNTER << 24 | 48 << 16 |
                                                  FIRST_SELECT << 8 | COUNTERS,
                                              base + entry * PAGE, (entry - 1) << 16 | TYPE_IMC};
    return entry > package->count ? 0 : (entry ? controller : header)[word % ENTRY_WORDS];
}

static struct controller *controller_at(int package, uint64_t offset)
{
    uint64_t index = offset / PAGE - 1;
    return index < packages[package].count ? &packages[package].controllers[index] : NULL;
}

uint64_t imc_read(int package, uint64_t base, uint64_t offset)
{
    const struct controller *controller = controller_at(package, offset);
    if (!controller)
        return read_table(&packages[package], base, offset / 8);
    uint64_t counter = (offset % PAGE - FIRST_COUNTER) / 8;
    return counter < COUNTERS ? counter_read(&controller->counters[counter]) : 0;
}

void imc_write(int package, uint64_t offset, uint64_t value)
{
    struct controller *controller = controller_at(package, offset);
    if (!controller)
        return;
    uint64_t select = (offset % PAGE - FIRST_SELECT) / 4, command = 0;
    if (select < COUNTERS) {
        controller->selects[select] = value;
    } else if (offset % PAGE == 0) {
        command = value;
        controller->frozen = command & FREEZE;
    }
    for (int i = 0; i < COUNTERS; i++) {
        if (command & RESET_SELECTS)
            controller->selects[i] = 0;
        if (command & RESET_COUNTERS)
            counter_write(&controller->counters[i], 0);
        counter_select(&controller->counters[i],
                       controller->frozen ? NULL
                                          : rates_find(controller->table, controller->selects[i]),
                       controller->cpus, 1);
    }
}
