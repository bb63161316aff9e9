#include "support/check.h"

#include "collector/pool.h"
#include "collector/scaling.h"

#include <stdlib.h>

struct counter {
    struct timeline timeline;
    struct baseline baseline;
    wide total;
};

static double take(struct counter *counter, uint64_t raw, uint64_t enabled, uint64_t running)
{
    const struct interval interval = timeline_advance(&counter->timeline, enabled, running);
    struct increment increment;
    baseline_advance(&counter->baseline, raw, &interval, &increment);
    total_add(&counter->total, increment.scaled);
    return (double)counter->total;
}

TEST(total_never_falls_when_coverage_rises)
{
    struct counter counter = {0};
    assert_near(take(&counter, 1000, 10, 1), 10000, 0);
    assert_near(take(&counter, 1000, 20, 11), 10000, 0); /* scaled as a whole, it would be 1,818 */
}

TEST(product_does_not_overflow_after_a_minute_at_3_ghz)
{
    struct counter counter = {0};
    assert_near(take(&counter, 90 * SECOND, 60 * SECOND, 30 * SECOND), 180e9, 0);
}

TEST(count_is_never_scaled_down_when_the_running_time_is_ahead)
{
    struct counter counter = {0};
    assert_near(take(&counter, 600, 10, 12), 600, 0);
}

TEST(fractions_are_carried)
{
    struct counter counter = {0};
    for (uint64_t step = 1; step <= 1000; step++)
        take(&counter, step, 3 * step, 2 * step);
    assert_near(counter.total, 1500, 0);
}

TEST(sliver_is_not_scaled_up_and_leaves_the_group_waiting)
{
    struct counter counter = {.timeline.sliver = sliver_for(0.5)};
    assert_near(take(&counter, 7, SECOND, MILLISECOND), 0, 0);
    assert_near(take(&counter, 107, 2 * SECOND, 501 * MILLISECOND), 400, 0);
    assert_near(take(&counter, 114, 5 * SECOND, 504 * MILLISECOND), 400, 0);
    assert_true(timeline_is_starved(&counter.timeline));
}

TEST(short_gap_is_made_up_in_the_next_interval)
{
    struct counter counter = {0};
    assert_near(take(&counter, 0, SECOND, 0), 0, 0);
    assert_near(take(&counter, 100, 2 * SECOND, SECOND), 200, 0);
}

TEST(long_gap_is_dropped_rather_than_become_a_spike)
{
    struct counter counter = {0};
    take(&counter, 0, 60 * SECOND, 0);
    assert_true(timeline_is_starved(&counter.timeline));
    assert_near(take(&counter, 100, 61 * SECOND, SECOND), 100, 0);
    assert_false(timeline_is_starved(&counter.timeline));
}

TEST(step_backwards_is_a_new_baseline)
{
    struct counter counter = {0};
    take(&counter, 500, 10, 10);
    assert_near(take(&counter, 400, 20, 20), 500, 0);
    assert_near(take(&counter, 450, 30, 30), 550, 0);
    assert_near(take(&counter, 9000, 5, 5), 550, 0);
    assert_near(take(&counter, 9010, 6, 6), 560, 0);
    assert_near(take(&counter, 9500, 10, 3), 560, 0); /* the running time alone */
    assert_near(take(&counter, 9510, 11, 4), 570, 0);
    assert_near(take(&counter, 9900, 7, 7), 570, 0); /* the enabled time alone */
}

static struct event pooled_event = {.pmu = "cpu"};
static const struct plan_group pooled = {.members = {&pooled_event, 1, 1}, .coverage = 1};

/* What one of a pool's groups counted in one second. */
static void add_turns(struct pool *pool, enum part_state state, uint64_t raw, uint64_t running)
{
    const struct group_counts counts = {{state, .enabled = SECOND, .running = running},
                                        .increments = &(struct increment){.raw = raw}};
    pool_add(pool, &pooled, &counts);
}

static double read_pool(struct pool *pool, struct part_report *report)
{
    struct increment increment;
    struct group_counts counts = {.increments = &increment};
    pool_read(pool, &counts);
    *report = counts.report;
    return (double)increment.scaled;
}

TEST(pool_does_not_scale_up_a_sliver_and_says_what_it_makes_up_for_it)
{
    struct pool *pool = pool_new(&pooled);
    struct part_report report;
    add_turns(pool, PART_WAITING, 7, MILLISECOND);
    assert_near(read_pool(pool, &report), 0, 0);
    add_turns(pool, PART_COUNTED, 100, SECOND);
    assert_near(read_pool(pool, &report), 200, 0);
    assert_near(report.made_up, 0.5, 0);
    free(pool);
}

TEST(pool_uses_a_late_group_only_where_it_has_no_other)
{
    struct pool *pool = pool_new(&pooled);
    add_turns(pool, PART_LATE, 900, SECOND / 2);
    add_turns(pool, PART_COUNTED, 100, SECOND / 2);
    add_turns(pool, PART_LATE, 900, SECOND / 2);
    struct part_report report;
    assert_near(read_pool(pool, &report), 200, 0);
    assert_int_equal(report.state, PART_COUNTED);
    add_turns(pool, PART_LATE, 900, SECOND / 2);
    assert_near(read_pool(pool, &report), 1800, 0);
    assert_int_equal(report.state, PART_LATE);
    free(pool);
}

static uint64_t wild_number(uint64_t *seed, uint64_t last)
{
    uint64_t any = random_next(seed) >> random_below(seed, 64);
    const uint64_t choices[] = {any, last + any, last, last + 1, UINT64_MAX - (any & 3), 0};
    return choices[random_below(seed, COUNT_OF(choices))];
}

TEST(totals_never_fall_or_wrap_whatever_the_readings)
{
    size_t saturated = 0;
    for (uint64_t run = 0; run < 500; run++) {
        uint64_t seed = run, raw = 0, enabled = 0, running = 0;
        struct counter counter = {0};
        for (int step = 0; step < 2000; step++) {
            wide before = counter.total;
            raw = wild_number(&seed, raw);
            enabled = wild_number(&seed, enabled);
            running = wild_number(&seed, running);
            take(&counter, raw, enabled, running);
            assert_true(counter.total >= before);
        }
        saturated += counter.total == ~(wide)0;
    }
    assert_true(saturated > 0); /* the readings were wild enough to have wrapped */
}

TEST(scaling_agrees_with_long_double_arithmetic)
{
    uint64_t seed = 7, raw = 0, enabled = 0, running = 0;
    struct counter counter = {0};
    long double expected = 0;
    for (int step = 0; step < 10000; step++) {
        uint64_t counted = random_below(&seed, 1000000), ran = 1 + random_below(&seed, SECOND);
        uint64_t passed = ran + random_below(&seed, 3 * ran);
        expected += (long double)counted * passed / ran;
        take(&counter, raw += counted, enabled += passed, running += ran);
    }
    assert_near(counter.total, expected, 1.01);
}

TEST(gap_of_two_seconds_is_starvation_and_is_the_longest_to_be_made_up_for)
{
    for (uint64_t gap = 2 * SECOND - 1; gap <= 2 * SECOND + 1; gap++) {
        struct counter counter = {0};
        take(&counter, 0, SECOND, 0);
        take(&counter, 0, gap, 0);
        assert_int_equal(timeline_is_starved(&counter.timeline), gap >= 2 * SECOND);
        assert_near(take(&counter, 100, gap + SECOND, SECOND), gap > 2 * SECOND ? 100 : 300, 1);
    }
}

TEST(sliver_is_up_to_a_fiftieth_of_the_expected_coverage)
{
    struct counter counter = {.timeline.sliver = sliver_for(0.5)};
    assert_near(take(&counter, 7, 10000, 99), 0, 0);
    assert_near(take(&counter, 7 + 101, 20000, 99 + 101), 20000, 0);
}

TEST(count_that_is_read_ahead_of_its_running_time_waits_for_that)
{
    struct counter counter = {0};
    assert_near(take(&counter, 30, 0, 0), 0, 0);
    assert_near(take(&counter, 100, 10, 10), 100, 0);
}

TEST(pool_reports_as_the_best_of_its_groups_in_either_order)
{
    static const enum part_state worst_first[] = {PART_FAILED, PART_GONE,    PART_LATE,
                                                  PART_IDLE,   PART_WAITING, PART_COUNTED};
    struct pool *pool = pool_new(&pooled);
    struct part_report report;
    for (size_t i = 0; i < COUNT_OF(worst_first); i++) {
        for (size_t j = 0; j < COUNT_OF(worst_first); j++) {
            add_turns(pool, worst_first[i], 1, SECOND / 2);
            add_turns(pool, worst_first[j], 1, SECOND / 2);
            read_pool(pool, &report);
            assert_int_equal(report.state, worst_first[i > j ? i : j]);
        }
    }
    assert_near(read_pool(pool, &report), 0, 0);
    assert_int_equal(report.state, PART_FAILED); /* with no group at all */
    free(pool);
}

TEST(pool_is_scaled_to_the_longest_time_of_its_groups_in_either_order)
{
    static const uint64_t enabled[] = {SECOND, SECOND / 2};
    struct pool *pool = pool_new(&pooled);
    for (size_t first = 0; first < 2; first++) {
        for (size_t i = 0; i < 2; i++) {
            const struct group_counts counts = {
                {PART_COUNTED, .enabled = enabled[(first + i) % 2], .running = SECOND / 4},
                .increments = &(struct increment){.raw = 100}};
            pool_add(pool, &pooled, &counts);
        }
        struct part_report report;
        assert_near(read_pool(pool, &report), 400, 0); /* 200 in half of the second */
        assert_int_equal(report.enabled, SECOND);
    }
    free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(total_never_falls_when_coverage_rises),
        cmocka_unit_test(product_does_not_overflow_after_a_minute_at_3_ghz),
        cmocka_unit_test(count_is_never_scaled_down_when_the_running_time_is_ahead),
        cmocka_unit_test(fractions_are_carried),
        cmocka_unit_test(sliver_is_not_scaled_up_and_leaves_the_group_waiting),
        cmocka_unit_test(short_gap_is_made_up_in_the_next_interval),
        cmocka_unit_test(long_gap_is_dropped_rather_than_become_a_spike),
        cmocka_unit_test(step_backwards_is_a_new_baseline),
        cmocka_unit_test(pool_does_not_scale_up_a_sliver_and_says_what_it_makes_up_for_it),
        cmocka_unit_test(pool_uses_a_late_group_only_where_it_has_no_other),
        cmocka_unit_test(totals_never_fall_or_wrap_whatever_the_readings),
        cmocka_unit_test(scaling_agrees_with_long_double_arithmetic),
        cmocka_unit_test(gap_of_two_seconds_is_starvation_and_is_the_longest_to_be_made_up_for),
        cmocka_unit_test(sliver_is_up_to_a_fiftieth_of_the_expected_coverage),
        cmocka_unit_test(count_that_is_read_ahead_of_its_running_time_waits_for_that),
        cmocka_unit_test(pool_reports_as_the_best_of_its_groups_in_either_order),
        cmocka_unit_test(pool_is_scaled_to_the_longest_time_of_its_groups_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
