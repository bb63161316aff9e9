#pragma once

#include "base/memory.h"

#include <stdint.h>

/* An integer of 32 or 64 bits, taken as unsigned; or `otherwise`. */
uint64_t sysctl_number(const char *name, uint64_t otherwise);

/* "" where there is no such string. */
const char *sysctl_text(struct arena *arena, const char *name);
