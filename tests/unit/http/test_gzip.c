#include "support/check.h"

#include "http/gzip.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

/* Returns the compressed size, once libdeflate has read the same bytes back. */
static size_t round_trip(struct buffer *text)
{
    struct buffer packed = {0};
    gzip_compress(buffer_text(text), text->length, &packed);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    char *unpacked = xcalloc(text->length, 1);
    size_t used, size = packed.length;
    assert_int_equal(libdeflate_gzip_decompress_ex(inflater, packed.data, packed.length, unpacked,
                                                   text->length, &used, NULL),
                     LIBDEFLATE_SUCCESS);
    assert_int_equal(used, packed.length);
    assert_memory_equal(unpacked, text->data, text->length);
    libdeflate_free_decompressor(inflater);
    free(unpacked);
    buffer_free(&packed);
    buffer_free(text);
    return size;
}

TEST(any_bytes_come_back)
{
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        struct buffer text = {0};
        for (int i = 0; i < round * 3; i++) {
            uint64_t pick = random_next(&seed);
            if (round % 2)
                buffer_putc(&text, (char)pick);
            else
                buffer_putc(&text, "aaaaaa\"\n"[pick % 8]);
        }
        round_trip(&text);
    }
}

TEST(every_match_length_and_the_window_edge_come_back)
{
    for (int width = 1; width < 32775; width += width == 600 ? 32160 : 1) {
        struct buffer text = {0};
        buffer_printf(&text, "%*d\n%*d\n%*d", width, 1, width, 1, width, 2);
        round_trip(&text);
    }
}

TEST(an_exposition_shrinks_to_under_a_fifth)
{
    uint64_t seed = 2;
    struct buffer text = {0};
    for (int cpu = 0; cpu < 512; cpu++)
        buffer_printf(&text, "pmu_cpu_events_total{pmu=\"cpu\",event=\"cycles\",cpu=\"%d\"} %llu\n",
                      cpu, (unsigned long long)random_below(&seed, 1000000000000));
    size_t plain = text.length;
    assert_true(round_trip(&text) < plain / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_come_back),
        cmocka_unit_test(every_match_length_and_the_window_edge_come_back),
        cmocka_unit_test(an_exposition_shrinks_to_under_a_fifth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
