#include "support/check.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AWKWARD "a \"b\" c\\d/\n\xff \u00e9"
#define QUOTED "\"a \\\"b\\\" c\\\\d/\\\\x0a\\\\xff \u00e9\""

/* The lines that `write_lines` logs. */
static string_list logged(enum log_format format, void (*write_lines)(void))
{
    const char *path = arena_printf(&test_arena, "%s/log", temporary_folder());
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), saved = dup(STDERR_FILENO);
    log_configure(LOG_LEVEL_INFO, format);
    dup2(file, STDERR_FILENO);
    write_lines();
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(file);
    return text_split(&test_arena, file_text(&test_arena, "%s", path), "\n");
}

static void write_awkward_text(void)
{
    log_write(LOG_LEVEL_DEBUG, "below the threshold");
    log_write(LOG_LEVEL_WARN, "%s", AWKWARD);
}

TEST(any_bytes_make_one_quoted_line_in_either_format)
{
    string_list lines = logged(LOG_FORMAT_JSON, write_awkward_text);
    assert_int_equal(lines.count, 1);
    assert_true(text_starts_with(lines.items[0], "{\"time\":\"2"));
    assert_string_equal(strchr(lines.items[0], 'Z'), "Z\",\"level\":\"warn\",\"msg\":" QUOTED "}");

    lines = logged(LOG_FORMAT_LOGFMT, write_awkward_text);
    assert_int_equal(lines.count, 1);
    assert_true(text_starts_with(lines.items[0], "time=2"));
    assert_string_equal(strchr(lines.items[0], 'Z'), "Z level=warn msg=" QUOTED);
}

static void write_a_flood(void)
{
    for (int i = 0; i <= 1000; i++) {
        if (i == 1000)
            clock_sleep(1100 * MILLISECOND);
        log_write(LOG_LEVEL_INFO, "flood %d", i);
    }
}

TEST(every_line_of_a_flood_is_logged_or_counted_as_dropped)
{
    const string_list lines = logged(LOG_FORMAT_JSON, write_a_flood);
    assert_in_range(lines.count, 101, 999);
    assert_contains(lines.items[99], "\"flood 99\"}");
    uint64_t total = lines.count;
    ARRAY_FOR_EACH (line, &lines) {
        const char *field = strstr(*line, ",\"dropped\":");
        total += field ? strtoull(strchr(field, ':') + 1, NULL, 10) : 0;
    }
    assert_int_equal(total, 1001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_make_one_quoted_line_in_either_format),
        cmocka_unit_test(every_line_of_a_flood_is_logged_or_counted_as_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
