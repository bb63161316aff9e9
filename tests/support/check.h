/* CMocka, and what every unit test needs beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"

#define UNUSED __attribute__((unused))
#define TEST(name) static void name(void **state UNUSED)

/* Lives until the test program ends. */
extern struct arena test_arena;

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_near(actual, expected, tolerance)                                                   \
    check_near((double)(actual), (double)(expected), (double)(tolerance), __FILE__, __LINE__)

void check_contains(const char *text, const char *part, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* Skips the test, saying why. In CI, where everything must run, fails it instead. */
void skip_because(const char *reason);

/* The path of a file in ../shared/data. Skips the test where that folder is absent. */
const char *shared_data(const char *relative_path);

/* A new empty folder, removed when the program ends. */
const char *temporary_folder(void);

/* Writes a file, making its folders. */
void write_file(const char *content, const char *path_format, ...) PRINTF_LIKE(2);

/* A seeded generator (SplitMix64), the same on every machine. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t bound);
