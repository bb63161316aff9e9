#include "support/check.h"

#include "platform/placement.h"

static bool fits_by_brute_force(const uint32_t *masks, size_t count, uint32_t taken)
{
    if (!count)
        return true;
    for (int counter = 0; counter < PLACEMENT_COUNTERS; counter++)
        if ((*masks & ~taken) >> counter & 1 &&
            fits_by_brute_force(masks + 1, count - 1, taken | 1U << counter))
            return true;
    return false;
}

TEST(placement_agrees_with_brute_force)
{
    uint64_t seed = 9;
    size_t whole = 0;
    enum { ROUNDS = 5000 };
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t masks[10] = {0}, taken = 0;
        int counters[10];
        size_t count = 1 + random_below(&seed, COUNT_OF(masks));
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = random_next(&seed);
            masks[i] = (uint32_t)(bits & bits >> 16 & 0x3ff) << (round % 2 ? 22 : 0);
        }
        size_t placed = placement_find(masks, count, counters);
        for (size_t i = 0; i < placed; i++) {
            assert_true((masks[i] & ~taken) >> counters[i] & 1);
            taken |= 1U << counters[i];
        }
        if (placed < count)
            assert_false(fits_by_brute_force(masks, placed + 1, 0));
        whole += placed == count;
    }
    assert_in_range(whole, ROUNDS / 4, ROUNDS * 3 / 4);
}

TEST(event_that_fits_one_counter_displaces_one_that_fits_more)
{
    /* On an M1, after five events that fit anywhere: INST_BRANCH twice, then INST_ALL. */
    const uint32_t masks[] = {0x3fc, 0x3fc, 0x3fc, 0x3fc, 0x3fc, 0xe0, 0xe0, 0x80};
    int counters[COUNT_OF(masks)];
    assert_int_equal(placement_find(masks, COUNT_OF(masks), counters), COUNT_OF(masks));
    assert_int_equal(counters[7], 7);
}

TEST(fallback_is_used_only_when_the_fixed_counter_is_taken)
{
    const uint32_t masks[] = {0x82, 0x82};
    int counters[2];
    assert_int_equal(placement_find(masks, 2, counters), 2);
    assert_int_equal(counters[0], 1);
    assert_int_equal(counters[1], 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_agrees_with_brute_force),
        cmocka_unit_test(event_that_fits_one_counter_displaces_one_that_fits_more),
        cmocka_unit_test(fallback_is_used_only_when_the_fixed_counter_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
