/* `doctor --record`, which each operating system's folder provides. */
#pragma once

#include "machine/machine.h"

/* Saves the files that machine_load and the resolver read, as a tar file. */
bool doctor_record(const struct machine *machine, const char *path, struct error *err);
