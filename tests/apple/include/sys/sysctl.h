/* What the macOS sources need of this header, so that they also build on Linux. */
#pragma once

#include <stddef.h>

int sysctlbyname(const char *name, void *value, size_t *size, void *replacement,
                 size_t replacement_size);
