#include "fuzz.h"

#include "support/check.h"

#include "base/map.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

char *fuzz_text(struct arena *arena, const uint8_t *data, size_t size)
{
    return arena_strndup(arena, size ? (const char *)data : "", size);
}

const char *fuzz_folder(void)
{
    static const char *folder;
    if (!folder)
        folder = temporary_folder();
    return folder;
}

const char *fuzz_write(struct arena *arena, const char *name, const void *data, size_t size)
{
    const char *path = arena_printf(arena, "%s/%s", fuzz_folder(), name);
    FILE *file = fopen(path, "we");
    if (!file) {
        write_file("", "%s", path); /* makes its folders */
        file = fopen(path, "we");
    }
    REQUIRE(file && fwrite(data, 1, size, file) == size);
    REQUIRE(fclose(file) == 0);
    return path;
}

const struct machine *fuzz_machine(const char *name)
{
    static struct map machines;
    struct machine *machine = map_get(&machines, name);
    struct error err;
    if (!machine) {
        machine = machine_load(arena_printf(&test_arena, MACHINES_DIR "/%s", name), &err);
        REQUIRE(machine);
        map_put(&test_arena, &machines, name, machine);
    }
    return machine;
}

void fuzz_resolve(struct resolver *resolver, const char *spec, enum mode mode)
{
    struct arena arena = {0};
    event_list events = {0};
    struct error err = {0};
    if (resolver_resolve(resolver, &arena, spec, mode, &events, &err)) {
        REQUIRE(events.count && resolver_knows(resolver, spec));
    } else {
        REQUIRE(!events.count && err.cause != CAUSE_NONE && *err.text);
    }
    ARRAY_FOR_EACH (event, &events) {
        REQUIRE(*event->label && *event->source && event->description && event->pmu);
        REQUIRE(isfinite(event->scale) && event->scale > 0);
        REQUIRE(!(event->exclude_user && event->exclude_kernel && event->exclude_hypervisor));
        REQUIRE(event->pmu_kind != PMU_UNCORE ||
                !(event->exclude_user || event->exclude_kernel || event->exclude_guest));
    }
    arena_free(&arena);
}
