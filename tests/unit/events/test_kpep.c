#include "support/check.h"

#include "base/file.h"
#include "events/kpep.h"

#include <plist/plist.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHIP SOURCE_DIR "/tests/apple/chip.plist"

static struct error err;

static const char *write_bytes(const char *bytes, size_t length)
{
    static const char *path;
    if (!path)
        path = arena_printf(&test_arena, "%s/test.plist", temporary_folder());
    unlink(path);
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    fclose(file);
    return path;
}

static struct buffer chip_bytes(bool binary)
{
    struct buffer xml = {0}, converted = {0};
    assert_true(file_read(CHIP, KPEP_LARGEST_FILE, &xml, &err));
    if (!binary)
        return xml;
    plist_t root = NULL;
    char *bytes = NULL;
    uint32_t length = 0;
    plist_from_xml(xml.data, (uint32_t)xml.length, &root);
    plist_to_bin(root, &bytes, &length);
    buffer_append(&converted, bytes, length);
    free(bytes);
    plist_free(root);
    buffer_free(&xml);
    return converted;
}

static bool load_text(const char *text, struct kpep *database)
{
    return kpep_load(&test_arena, write_bytes(text, strlen(text)), database, &err);
}

static const char *with_cpu(const char *members)
{
    return arena_printf(&test_arena,
                        "<plist><dict><key>system</key><dict><key>cpu</key><dict>%s</dict></dict>"
                        "</dict></plist>",
                        members);
}

static const char *with_event(const char *members)
{
    return with_cpu(arena_printf(&test_arena,
                                 "<key>config_counters</key><integer>120</integer>"
                                 "<key>events</key><dict><key>E</key><dict>%s</dict></dict>",
                                 members));
}

static void check_chip(bool binary)
{
    struct buffer bytes = chip_bytes(binary);
    struct kpep chip;
    assert_true(kpep_load(&test_arena, write_bytes(bytes.data, bytes.length), &chip, &err));
    buffer_free(&bytes);
    assert_string_equal(chip.name, "standin");
    assert_string_equal(chip.marketing_name, "Stand-in One");
    assert_int_equal(chip.fixed_counters, 3);
    assert_int_equal(chip.configurable_counters, 1020);
    assert_int_equal(chip.power_counters, 224);
    assert_int_equal(chip.events.count, 11);

    const struct kpep_event *wide = kpep_find(&chip, "l1i_cache_miss_demand");
    assert_int_equal(kpep_selector(wide), 16390);
    assert_int_equal(kpep_counters(wide), 1020);
    const struct kpep_event *instructions = kpep_find(&chip, "Instructions");
    assert_true(instructions->fixed);
    assert_string_equal(instructions->fallback->description, "Instructions of any kind & size");
    assert_int_equal(kpep_selector(instructions), 140);
    assert_int_equal(kpep_counters(instructions), 2 | 128);
    assert_int_equal(kpep_counters(kpep_find(&chip, "FIXED_CYCLES")), 1);
    assert_null(kpep_find(&chip, "Dangling"));
}

TEST(xml_database_is_read)
{
    check_chip(false);
}

TEST(binary_database_is_read)
{
    check_chip(true);
}

TEST(intel_event_is_encoded_as_in_intels_manual)
{
    /* ARITH.FPU_DIV on Ivy Bridge: event 0x14, umask 4, edge detection and a counter mask of 1. */
    struct kpep chip;
    assert_true(load_text(with_event("<key>number</key><integer>20</integer>"
                                     "<key>umask</key><integer>4</integer>"
                                     "<key>other</key><integer>343</integer>"),
                          &chip));
    assert_int_equal(kpep_selector(kpep_find(&chip, "E")), 0x1040414);
}

TEST(damaged_or_foreign_file_is_named_with_the_cause)
{
    const char *rows[][2] = {
        {"", "no property list"},
        {"{\"Events\": []}", "no property list"},
        {"bplist00", "no property list"},
        {"<plist><dict><key>a", "no property list"},
        {"<plist><array/></plist>", "not one of Apple's event databases"},
        {"<plist><dict><key>Label</key><string>x</string></dict></plist>", "not one of Apple's"},
        {with_cpu("<key>events</key><array/>"), "not one of Apple's"},
        {with_cpu("<key>events</key><dict><key>E</key><true/></dict>"), "is not a dictionary"},
        {with_event(""), "\"number\" of E is missing"},
        {with_event("<key>number</key><string>7</string>"), "\"number\" of E is not an integer"},
        {with_event("<key>number</key><integer>-1</integer>"), "is not from 0 to 65535"},
        {with_event("<key>fixed_counter</key><integer>32</integer>"), "is not from 0 to 31"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_false(load_text(rows[i][0], &(struct kpep){0}));
        assert_contains(err.text, "/test.plist: ");
        assert_contains(err.text, rows[i][1]);
    }
}

TEST(endless_nesting_is_refused)
{
    struct buffer text = {0};
    for (int i = 0; i < 400000; i++)
        buffer_puts(&text, "<array>");
    assert_false(load_text(buffer_text(&text), &(struct kpep){0}));
    assert_contains(err.text, "over 20000 objects");
    buffer_free(&text);
}

TEST(file_that_was_cut_short_is_refused)
{
    for (int binary = 0; binary < 2; binary++) {
        struct buffer bytes = chip_bytes(binary);
        for (size_t length = 0; length + strlen("</dict></plist>\n") < bytes.length; length += 37)
            assert_false(
                kpep_load(&test_arena, write_bytes(bytes.data, length), &(struct kpep){0}, &err));
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xml_database_is_read),
        cmocka_unit_test(binary_database_is_read),
        cmocka_unit_test(intel_event_is_encoded_as_in_intels_manual),
        cmocka_unit_test(damaged_or_foreign_file_is_named_with_the_cause),
        cmocka_unit_test(endless_nesting_is_refused),
        cmocka_unit_test(file_that_was_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
