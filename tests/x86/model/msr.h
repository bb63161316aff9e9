/* The model-specific registers outside the core PMU. Each belongs to a set of CPUs, a bit for each,
 * which all see the same register. A counter among them counts the work of those CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A register that keeps what is written to it. */
void msr_add_plain(unsigned cpus, uint32_t msr, uint64_t value);
/* A counter that always runs, such as energy or APERF. Its event's code is its own number. */
void msr_add_free_running(unsigned cpus, uint32_t msr, int table);
/* A select register, followed by its counter, as AMD's uncore units have. */
void msr_add_programmable(unsigned cpus, uint32_t msr, int table, uint64_t enable,
                          uint64_t event_bits);

bool msr_read(int cpu, uint32_t msr, uint64_t *value);
bool msr_write(int cpu, uint32_t msr, uint64_t value);
