#include "support/check.h"

#include "base/array.h"
#include "base/file.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct arena test_arena;
static string_list folders;

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
        _fail(file, line);
    }
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void skip_because(const char *reason)
{
    const char *ci = getenv("CI");
    if (ci && *ci)
        fail_msg("cannot run, and CI skips nothing: %s", reason);
    print_message("skipped: %s\n", reason);
    skip();
}

const char *shared_data(const char *relative_path)
{
    if (!file_exists(SOURCE_DIR "/../shared/data"))
        skip_because("the vendor samples in ../shared/data are absent");
    return arena_printf(&test_arena, SOURCE_DIR "/../shared/data/%s", relative_path);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

__attribute__((destructor)) static void remove_folders(void)
{
    ARRAY_FOR_EACH (folder, &folders)
        nftw(*folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = arena_printf(&test_arena, "%s/pmu-test-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(path));
    ARRAY_APPEND(&test_arena, &folders, path);
    return path;
}

void write_file(const char *content, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    struct arena scratch = {0};
    char *path = arena_vprintf(&scratch, path_format, arguments);
    va_end(arguments);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    arena_free(&scratch);
    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}

uint64_t random_next(uint64_t *seed)
{
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}
