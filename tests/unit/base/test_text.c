#include "support/check.h"

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/map.h"
#include "base/text.h"

TEST(cpu_list_with_gaps_reads_back)
{
    struct cpuset set;
    struct error err;
    assert_true(cpuset_parse(&set, "0-3, 8 - 11,64,8191\n", &err));
    assert_int_equal(cpuset_count(&set), 10);
    assert_string_equal(cpuset_format(&test_arena, &set), "0-3,8-11,64,8191");
}

TEST(malformed_cpu_list_is_refused)
{
    const char *lists[] = {"3-1", "-1", "1-", "8192", "a", "1;2", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct cpuset set;
        struct error err;
        assert_false(cpuset_parse(&set, lists[i], &err));
        assert_int_equal(cpuset_count(&set), 0);
    }
}

TEST(duration_needs_a_unit_unless_zero)
{
    uint64_t duration;
    struct error err;
    assert_true(duration_parse("1m30s", &duration, &err));
    assert_int_equal(duration, 90 * SECOND);
    assert_true(duration_parse("1.5 MS", &duration, &err));
    assert_int_equal(duration, 1500000);
    assert_true(duration_parse("0", &duration, &err));
    assert_int_equal(duration, 0);
    const char *wrong[] = {"5", "", "-1s", "1e3s", "s", "0x", "infs", "9999999999h"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(duration_parse(wrong[i], &duration, &err));
}

TEST(numbers_in_names_sort_by_value)
{
    assert_true(text_compare("imc_2", "imc_10") < 0);
    assert_true(text_compare("imc_10", "imc_1") > 0);
    assert_true(text_compare("imc_19", "imc_100") < 0);
    assert_int_equal(text_compare("imc", "imc"), 0);
}

TEST(invalid_utf8_and_controls_are_escaped)
{
    /* RFC 3629: an overlong slash, a surrogate and a cut sequence are not UTF-8. */
    assert_string_equal(text_printable(&test_arena, "\xc3\xa9\n\xc0\xaf\xed\xa0\x80\xe2\x82"),
                        "\xc3\xa9\\x0a\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(only_a_near_name_is_suggested)
{
    struct suggestion suggestion = {.typed = "cache-mises"};
    suggestion_offer(&suggestion, "cycles");
    assert_string_equal(suggestion.text, "");
    suggestion_offer(&suggestion, "cache-misses");
    suggestion_offer(&suggestion, "dcache-misses");
    assert_string_equal(suggestion.text, "; did you mean \"cache-misses\"?");
}

TEST(map_keeps_every_key_as_it_grows)
{
    struct map map = {0};
    for (int i = 0; i < 1000; i++) {
        const char *key = arena_printf(&test_arena, "%d", i);
        map_put(&test_arena, &map, key, key);
    }
    for (int i = 0; i < 1000; i++) {
        const char *key = arena_printf(&test_arena, "%d", i);
        assert_string_equal(map_get(&map, key), key);
    }
    assert_null(map_get(&map, "1000"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_list_with_gaps_reads_back),
        cmocka_unit_test(malformed_cpu_list_is_refused),
        cmocka_unit_test(duration_needs_a_unit_unless_zero),
        cmocka_unit_test(numbers_in_names_sort_by_value),
        cmocka_unit_test(invalid_utf8_and_controls_are_escaped),
        cmocka_unit_test(only_a_near_name_is_suggested),
        cmocka_unit_test(map_keeps_every_key_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
