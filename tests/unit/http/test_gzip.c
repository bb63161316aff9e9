#include "support/check.h"

#include "base/file.h"
#include "http/gzip.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns the compressed size, once the gzip program has given the same bytes back. */
static size_t check_rendering(struct gzip *gzip, struct rendering *rendering)
{
    struct buffer packed = {0}, unpacked = {0}, *text = &rendering->text;
    assert_true(gzip_compress(gzip, rendering, &packed));

    const char *path = arena_printf(&test_arena, "%s/text", temporary_folder());
    // NOLINTNEXTLINE(cert-env33-c): the command is this test's own
    FILE *gunzip = popen(arena_printf(&test_arena, "gzip -d >'%s'", path), "w");
    assert_non_null(gunzip);
    assert_int_equal(fwrite(packed.data, 1, packed.length, gunzip), packed.length);
    assert_int_equal(pclose(gunzip), 0);
    struct error err;
    assert_true(file_read(path, 1 << 24, &unpacked, &err));
    assert_int_equal(unpacked.length, text->length);
    assert_memory_equal(buffer_text(&unpacked), buffer_text(text), text->length);

    size_t size = packed.length;
    buffer_free(&unpacked);
    buffer_free(&packed);
    return size;
}

/* The same for a text without a preamble, which it frees. */
static size_t round_trip(struct gzip *gzip, const struct buffer *text)
{
    struct rendering rendering = {.text = *text};
    size_t size = check_rendering(gzip, &rendering);
    rendering_free(&rendering);
    return size;
}

static void put_random(struct buffer *text, uint64_t *seed)
{
    static const size_t lengths[] = {0, 1, 7, 300, 5000, 65535, 65536, 200000},
                        alphabets[] = {1, 3, 256};
    size_t letters = alphabets[random_below(seed, COUNT_OF(alphabets))];
    for (size_t left = lengths[random_below(seed, COUNT_OF(lengths))]; left; left--)
        buffer_putc(text, (char)random_below(seed, letters));
}

TEST(any_text_follows_any_preamble_whether_that_is_kept_or_new)
{
    uint64_t seed = 4, edition = 0;
    struct gzip *gzip = gzip_new();
    struct rendering rendering = {0};
    for (int round = 0; round < 200; round++) {
        edition += random_below(&seed, 2);
        size_t size = random_below(&seed, 5) ? sizeof edition : 0;
        if (!rendering_restart(&rendering, &edition, size) && size) {
            put_random(&rendering.text, &seed);
            rendering.preamble = rendering.text.length;
        }
        put_random(&rendering.text, &seed);
        check_rendering(gzip, &rendering);
    }
    rendering_free(&rendering);
    gzip_free(gzip);
}

TEST(bytes_that_do_not_shrink_come_back_and_leave_nothing_for_the_next_text)
{
    static const size_t lengths[] = {0, 1, 100, 65535, 65536, 3 << 20, 2, 1000};
    uint64_t seed = 1;
    struct gzip *gzip = gzip_new();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct buffer text = {0};
        while (text.length < lengths[i])
            buffer_putc(&text, (char)random_next(&seed));
        round_trip(gzip, &text);
    }
    gzip_free(gzip);
}

TEST(an_exposition_shrinks_to_under_a_fifth)
{
    uint64_t seed = 2;
    struct gzip *gzip = gzip_new();
    for (int cpus = 8192; cpus >= 128; cpus /= 4) {
        struct buffer text = {0};
        for (int cpu = 0; cpu < cpus; cpu++)
            buffer_printf(&text,
                          "pmu_cpu_events_total{pmu=\"cpu\",event=\"cycles\",cpu=\"%d\"} %llu\n",
                          cpu, (unsigned long long)random_below(&seed, 1000000000000));
        size_t plain = text.length;
        assert_true(round_trip(gzip, &text) < plain / 5);
    }
    gzip_free(gzip);
}

TEST(bytes_come_back_that_an_earlier_text_of_the_same_length_lacked)
{
    uint64_t seed = 3;
    struct gzip *gzip = gzip_new();
    for (uint64_t letters = 1; letters <= 256; letters *= 4) {
        struct buffer text = {0};
        while (text.length < 50000)
            buffer_putc(&text, (char)('a' + (text.length % 16 ? 0 : random_below(&seed, letters))));
        assert_true(round_trip(gzip, &text) < 25000); /* so it was not merely stored */
    }
    gzip_free(gzip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_that_do_not_shrink_come_back_and_leave_nothing_for_the_next_text),
        cmocka_unit_test(bytes_come_back_that_an_earlier_text_of_the_same_length_lacked),
        cmocka_unit_test(any_text_follows_any_preamble_whether_that_is_kept_or_new),
        cmocka_unit_test(an_exposition_shrinks_to_under_a_fifth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
