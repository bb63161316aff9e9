/* Intel's memory controllers from Sapphire Rapids on. Each package has a PCI device whose memory
 * starts with a discovery table, which tells the driver where each controller's registers are. */
#pragma once

#include <stdint.h>

/* Adds a controller that counts the work of `cpus`, a bit for each. */
void imc_add(int package, unsigned cpus, int table);

/* The eight bytes at `offset`, which is a multiple of eight. */
uint64_t imc_read(int package, uint64_t base, uint64_t offset);
void imc_write(int package, uint64_t offset, uint64_t value);
