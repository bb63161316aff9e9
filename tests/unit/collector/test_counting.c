#include "support/rig.h"

#include <math.h>

#define EVENTS "pmu_cpu_events_total"
#define UP "pmu_event_up"
#define PROBLEM "pmu_event_problem"

TEST(group_that_never_runs_has_no_series_and_a_coverage_of_zero)
{
    rig_begin("neoverse_n1", NULL, "steal * 6");
    rig_load("[group g]\nevents = instructions, cs");
    rig_pass(1);
    assert_int_equal(rig_count(EVENTS, "event=instructions"), 0);
    assert_near(rig_value("pmu_cpu_enabled_seconds_total", "cpu=0 pmu=armv8_pmuv3_0"), 1, 1e-9);
    assert_near(rig_value("pmu_cpu_running_seconds_total", "cpu=0 pmu=armv8_pmuv3_0"), 0, 0);
    assert_near(rig_value(UP, "event=instructions"), 0, 0);
    assert_near(rig_value(PROBLEM, "event=instructions reason=not_scheduled"), 1, 0);
    assert_near(rig_value(UP, "event=context-switches"), 1, 0);
}

TEST(each_group_is_scaled_by_its_own_times_as_the_shares_change)
{
    rig_begin("neoverse_n1", NULL, "counters * 4 0\nrate * r1 1000\nrate * r5 3000");
    rig_load("[group a]\nevents = {r1,r2,r3,r4}\n[group b]\nevents = {r5}, {r6}\n"
             "[group c]\nevents = r7\n[group d]\nevents = r8");
    rig_pass(16);
    assert_near(rig_value("pmu_cpu_running_seconds_total", "cpu=0 event_group=a"), 4, 0.01);
    assert_near(rig_value("pmu_cpu_running_seconds_total", "cpu=0 event_group=d"), 12, 0.01);
    rig_command("counters * 8 0");
    rig_pass(16);
    assert_near(rig_value(EVENTS, "cpu=0 event=r1"), 32000, 5);
    assert_near(rig_value(EVENTS, "cpu=0 event=r5"), 96000, 5);
}

TEST(starved_group_is_withheld_after_two_seconds_and_resumes_without_a_spike)
{
    rig_begin("neoverse_n1", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = instructions");
    rig_pass(1);
    rig_command("steal * 6");
    rig_pass(1.5);
    assert_near(rig_value(EVENTS, "cpu=0"), 1000, 0);
    rig_pass(1);
    assert_int_equal(rig_count(EVENTS, ""), 0);
    assert_near(rig_value(UP, ""), 0, 0);
    rig_rescan();
    assert_contains(rig_notes(), "withholding group g");
    rig_pass(60);
    rig_command("steal * 0");
    rig_pass(1);
    assert_near(rig_value(EVENTS, "cpu=0"), 2000, 0);
    assert_near(rig_value(UP, ""), 1, 0);
    assert_int_equal(rig_count(PROBLEM, ""), 0);
}

TEST(nine_pinned_events_on_six_counters_leave_three_down_until_there_is_room)
{
    rig_begin("neoverse_n1", NULL, "");
    rig_load("[group g]\npinned = yes\nevents = r1 r2 r3 r4 r5 r6 r7 r8 r9");
    rig_pass(1);
    assert_near(rig_sum(UP, ""), 6, 0);
    assert_int_equal(rig_count(PROBLEM, "reason=not_scheduled"), 3);
    assert_int_equal(rig_count(EVENTS, "cpu=0"), 6);
    rig_command("counters * 9 0");
    rig_pass(1);
    assert_near(rig_sum(UP, ""), 9, 0);
    assert_near(rig_value(EVENTS, "cpu=0 event=r9"), 1e6, 0);
}

TEST(counts_that_step_backwards_start_a_new_baseline)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = cs");
    rig_pass(10);
    rig_command("rewind");
    rig_pass(1);
    rig_pass(1);
    assert_near(rig_value(EVENTS, "cpu=0"), 11000, 0);
}

TEST(failed_read_withholds_the_series_and_loses_no_count)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = cs");
    rig_command("fail_reads 1");
    rig_pass(1);
    assert_int_equal(rig_count(EVENTS, ""), 0);
    assert_near(rig_value(PROBLEM, "reason=system_error"), 1, 0);
    assert_near(rig_value("pmu_exporter_read_errors_total", ""), 4, 0);
    rig_command("fail_reads 0");
    rig_pass(1);
    assert_near(rig_value(EVENTS, "cpu=0"), 2000, 0);
}

TEST(group_that_cannot_open_is_tried_again_at_each_rescan)
{
    rig_begin("neoverse_n1", NULL, "refuse * cycles busy");
    rig_load("[group a]\nevents = cycles\n[group b]\nevents = cs");
    rig_pass(1);
    assert_near(rig_value(PROBLEM, "event=cycles reason=busy"), 1, 0);
    rig_command("refuse * cycles none");
    rig_rescan();
    rig_pass(1);
    assert_near(rig_value(EVENTS, "cpu=3 event=cycles"), 1e6, 0);
}

TEST(scrapes_within_min_interval_share_one_reading)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[collector]\nmin_interval = 1s\n[group g]\nevents = cs");
    rig_pass(1);
    double readings = rig_value("pmu_exporter_reads_total", "");
    rig_pass(0.5);
    assert_near(rig_value("pmu_exporter_reads_total", ""), readings, 0);
    assert_near(rig_value(EVENTS, "cpu=0"), 1000, 0);
    rig_pass(0.5);
    assert_near(rig_value(EVENTS, "cpu=0"), 2000, 0);
}

TEST(aggregates_sum_their_cpus_under_their_own_labels)
{
    /* Two packages, each a node with two cores of two threads. */
    static const struct {
        const char *aggregate, *labels;
        size_t series;
    } rows[] = {{"cpu", "cpu=7", 8},
                {"core", "package=1 core=1", 4},
                {"package", "package=1", 2},
                {"numa_node", "numa_node=1", 2},
                {"machine", "", 1}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rig_begin("sapphirerapids", NULL, "");
        rig_load(arena_printf(&test_arena,
                              "[collector]\naggregate = %s\n[group g]\nevents = cycles",
                              rows[i].aggregate));
        rig_pass(1);
        assert_int_equal(rig_count(EVENTS, ""), rows[i].series);
        assert_near(rig_value(EVENTS, rows[i].labels), 8e6 / (double)rows[i].series, 0);
        assert_int_equal(rig_end(NULL), 0);
    }
}

TEST(raw_counts_are_left_unscaled)
{
    rig_begin("neoverse_n1", NULL, "counters * 1 0");
    rig_load("[collector]\nraw = true\n[group g]\nevents = r1, r2");
    rig_pass(8);
    assert_near(rig_value(EVENTS, "cpu=0 event=r1"), 8e6, 2);
    assert_near(rig_value("pmu_cpu_raw_events_total", "cpu=0 event=r1"), 4e6, 1);
}

TEST(totals_past_64_bits_are_printed_in_full)
{
    rig_begin("no_pmu", NULL, "rate * * 1e18");
    rig_load("[collector]\naggregate = machine\n[group g]\nevents = cs");
    rig_pass(8);
    assert_contains(rig.scrape.text.data, "} 32000000000000000000\n");
}

TEST(low_descriptor_limit_names_the_number_needed_and_leaves_http_its_share)
{
    rig_begin("no_pmu", "cpus=256", "");
    rig.descriptor_limit = 1024;
    rig_load("[group g]\nevents = cs migrations faults minor-faults major-faults alignment-faults "
             "emulation-faults cpu-clock");
    rig_pass(1);
    assert_contains(rig_notes(), "2048 counters and a share for HTTP need 2240");
    assert_int_equal(simulator_open_counters(rig.simulator), 1024 - DESCRIPTOR_RESERVE);
    assert_near(rig_value("pmu_targets_skipped", "reason=descriptors"), 256 - 104, 0);
    assert_int_equal(rig_count(EVENTS, "event=page-faults"), 104);
    assert_near(rig_value(PROBLEM, "event=page-faults reason=descriptors"), 1, 0);

    rig_load(
        "[collector]\naggregate = machine\n[group g]\nevents = cs migrations faults cpu-clock");
    rig_pass(1);
    assert_int_equal(rig_count(EVENTS, ""), 0); /* a sum over some of the CPUs would be wrong */
}

/* Each event is seen for a quarter of the time, while the load jumps twentyfold every 37 ms. */
TEST(bursty_loads_on_512_cpus_stay_within_the_documented_bound)
{
    double worst = 0, worst_sum = 0;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        rig_begin("neoverse_n1", "cpus=512",
                  arena_printf(&test_arena, "counters * 2 0\nbursts %d", (int)seed));
        rig_load("[group g]\nevents = r1 r2 r3 r4 r5 r6 r7 r8");
        uint64_t start = rig.now, random = seed;
        while (rig.now - start < 15 * SECOND)
            rig_pass(0.5 + (double)random_below(&random, 4000) / 1000);
        double truth_sum = 0;
        for (int cpu = 0; cpu < 512; cpu++) {
            double truth = 1e6 * simulator_true_work(rig.simulator, cpu, start, rig.now);
            const char *labels = arena_printf(&test_arena, "event=r%d cpu=%d", cpu % 8 + 1, cpu);
            worst = fmax(worst, fabs(rig_value(EVENTS, labels) / truth - 1));
            truth_sum += truth;
        }
        worst_sum = fmax(worst_sum, fabs(rig_sum(EVENTS, "event=r3") / truth_sum - 1));
        assert_int_equal(rig_end(NULL), 0);
    }
    print_message("worst error: %.2f%% on one CPU, %.3f%% over the machine\n", 100 * worst,
                  100 * worst_sum);
    assert_true(worst < 0.05);
    assert_true(worst_sum < 0.005);
}

TEST(group_is_reopened_once_three_reads_in_a_row_have_failed)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = cs");
    rig_pass(1);
    size_t opens = simulator_opens_on(rig.simulator, 3);
    for (int round = 0; round < 2; round++) { /* a good read starts the count again */
        rig_command("fail_reads 0");
        rig_pass(1);
        rig_command("fail_reads 1");
        rig_pass(1);
        rig_pass(1);
        rig_rescan();
        assert_int_equal(simulator_opens_on(rig.simulator, 3), opens);
    }
    rig_pass(1);
    rig_command("fail_reads 0");
    rig_rescan();
    assert_int_equal(simulator_opens_on(rig.simulator, 3), opens + 1);
    rig_pass(1);
    assert_near(rig_value(EVENTS, "cpu=3"), 9000, 0); /* the old group was read a last time */
}

TEST(energy_counter_is_withheld_until_it_moves)
{
    rig_begin("sapphirerapids", NULL, "rate power energy-ram 0");
    rig_load("[group g]\npresets = power\nrequired = true");
    for (int reading = 0; reading < 4; reading++) {
        rig_pass(0.5);
        assert_int_equal(rig_count("pmu_uncore_joules_total", "event=energy-pkg"), 2);
        assert_int_equal(rig_count("pmu_uncore_joules_total", "event=energy-ram"), 0);
        assert_int_equal(rig_count("pmu_uncore_metric", "metric=memory_watts"), 0);
    }
    assert_near(rig_value("pmu_event_problem", "event=energy-ram reason=unsupported"), 1, 0);
    rig_command("rate power energy-ram 42949672960"); /* ten joules, in units of 2^-32 */
    rig_pass(1);
    assert_near(rig_value("pmu_uncore_joules_total", "event=energy-ram package=1"), 10, 1e-6);
    assert_near(rig_value("pmu_event_up", "event=energy-ram"), 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(group_that_never_runs_has_no_series_and_a_coverage_of_zero),
        RIG_TEST(each_group_is_scaled_by_its_own_times_as_the_shares_change),
        RIG_TEST(starved_group_is_withheld_after_two_seconds_and_resumes_without_a_spike),
        RIG_TEST(nine_pinned_events_on_six_counters_leave_three_down_until_there_is_room),
        RIG_TEST(counts_that_step_backwards_start_a_new_baseline),
        RIG_TEST(failed_read_withholds_the_series_and_loses_no_count),
        RIG_TEST(group_that_cannot_open_is_tried_again_at_each_rescan),
        RIG_TEST(scrapes_within_min_interval_share_one_reading),
        RIG_TEST(aggregates_sum_their_cpus_under_their_own_labels),
        RIG_TEST(energy_counter_is_withheld_until_it_moves),
        RIG_TEST(raw_counts_are_left_unscaled),
        RIG_TEST(totals_past_64_bits_are_printed_in_full),
        RIG_TEST(low_descriptor_limit_names_the_number_needed_and_leaves_http_its_share),
        RIG_TEST(bursty_loads_on_512_cpus_stay_within_the_documented_bound),
        RIG_TEST(group_is_reopened_once_three_reads_in_a_row_have_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
