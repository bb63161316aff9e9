#include "machine/darwin/sysctl.h"

#include <sys/sysctl.h>

uint64_t sysctl_number(const char *name, uint64_t otherwise)
{
    uint64_t number = 0; /* every Mac is little-endian, so 32 bits land in the low half */
    size_t size = sizeof number;
    return sysctlbyname(name, &number, &size, NULL, 0) == 0 ? number : otherwise;
}

const char *sysctl_text(struct arena *arena, const char *name)
{
    char text[512] = "";
    size_t size = sizeof text - 1;
    return arena_strdup(arena, sysctlbyname(name, text, &size, NULL, 0) == 0 ? text : "");
}
