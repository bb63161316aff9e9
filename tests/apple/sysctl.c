/* The sysctls of an M1 under macOS 14. An environment variable of the same name replaces a value,
 * and an empty one removes it. */
#include "include/sys/sysctl.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *value;
    bool is_text;
} sysctls[] = {
    {"hw.ncpu", "8", false},
    {"hw.physicalcpu_max", "8", false},
    {"hw.nperflevels", "2", false},
    {"hw.perflevel1.logicalcpu_max", "4", false},
    {"hw.cputype", "0x100000c", false},
    {"hw.cpusubtype", "2", false},
    {"hw.cpufamily", "0x1b588bb3", false},
    {"machdep.cpu.brand_string", "Apple M1", true},
    {"machdep.cpu.vendor", "", true},
    {"kern.version", "Darwin Kernel Version 23.6.0: root:xnu-10063.141.2~1/RELEASE_ARM64", true},
};

static int answer(const void *source, size_t length, void *value, size_t *size)
{
    if (length > *size) {
        errno = ENOMEM;
        return -1;
    }
    memcpy(value, source, *size = length);
    return 0;
}

int sysctlbyname(const char *name, void *value, size_t *size, void *replacement,
                 size_t replacement_size)
{
    (void)replacement, (void)replacement_size;
    for (size_t i = 0; i < sizeof sysctls / sizeof *sysctls; i++) {
        const char *text = getenv(name);
        text = text ? text : sysctls[i].value;
        if (strcmp(name, sysctls[i].name) != 0 || !*text)
            continue;
        uint32_t number = (uint32_t)strtoul(text, NULL, 0);
        return sysctls[i].is_text ? answer(text, strlen(text) + 1, value, size)
                                  : answer(&number, sizeof number, value, size);
    }
    errno = ENOENT;
    return -1;
}
