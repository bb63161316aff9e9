/* What `doctor` shows of a machine: its CPUs, counters and PMUs. */
#pragma once

#include "base/json.h"
#include "machine/machine.h"

json_t *inventory_to_json(struct arena *arena, const struct machine *machine);
void inventory_print(struct arena *arena, const struct machine *machine);
