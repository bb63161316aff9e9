/* The expected text follows Prometheus's text format 0.0.4 and OpenMetrics 1.0. */
#include "support/rig.h"

#include "base/text.h"
#include "metrics/exposition.h"
#include "metrics/number.h"

#include <string.h>
#include <sys/resource.h>

/* Over the rig's last scrape, which is of the same frame and in the text format. */
static const char *render(bool openmetrics)
{
    exposition_render(rig.frame, (struct reload_state){true, 1700000000.7}, openmetrics,
                      &rig.scrape);
    return arena_strdup(&test_arena, buffer_text(&rig.scrape.text));
}

static void count_cpus_and_a_cgroup(void)
{
    rig_begin("no_pmu", "cpus=2", "rate * context-switches 250");
    write_file("", "%s/sys/fs/cgroup/cgroup.procs", rig.root);
    write_file("", "%s/sys/fs/cgroup/a.service/cgroup.procs", rig.root);
    rig_load("[group g]\nevents = cs, cpu-clock, cycles, nonsense\nmetrics = m\n"
             "[group c]\ncgroups = /*\nevents = cs, faults\n[metric m]\nexpr = cs / 3000");
    rig_pass(1.5);
}

TEST(text_format_names_a_family_as_its_samples_and_has_no_info_type)
{
    count_cpus_and_a_cgroup();
    const char *text = render(false);
    assert_contains(
        text, "# HELP pmu_cpu_events_total Events counted, scaled for multiplexing.\n"
              "# TYPE pmu_cpu_events_total counter\n"
              "pmu_cpu_events_total{pmu=\"software\",event=\"context-switches\",cpu=\"0\"} 375\n"
              "pmu_cpu_events_total{pmu=\"software\",event=\"context-switches\",cpu=\"1\"} 375\n#");
    assert_contains(text,
                    "# TYPE pmu_cpu_metric gauge\n"
                    "pmu_cpu_metric{pmu=\"software\",mode=\"all\",metric=\"m\",cpu=\"0\"} 0.125\n");
    assert_contains(
        text,
        "# TYPE pmu_cgroup_info gauge\n"
        "pmu_cgroup_info{cgroup=\"/a.service\",unit=\"a.service\",uid=\"\",container_id=\"\"} 1\n");
    assert_contains(
        text,
        "pmu_event_problem{scope=\"cpu\",pmu=\"\",event=\"nonsense\",reason=\"unknown\"} 1\n");
    assert_contains(text,
                    "\npmu_exporter_config_last_reload_success_timestamp_seconds 1700000000\n");
    assert_null(strstr(text, "# EOF"));
}

TEST(openmetrics_leaves_the_suffix_out_of_a_family_s_name_and_ends_with_eof)
{
    count_cpus_and_a_cgroup();
    const char *text = render(true);
    assert_contains(text, "# TYPE pmu_cgroup_events counter\npmu_cgroup_events_total{");
    assert_contains(text, "# TYPE pmu_machine info\npmu_machine_info{");
    assert_contains(text, "# TYPE pmu_event_up gauge\n");
    assert_contains(text, "# TYPE process_cpu_seconds counter\nprocess_cpu_seconds_total ");
    assert_true(text_ends_with(text, "\n# EOF\n"));
}

TEST(each_family_comes_once_with_all_its_samples_and_is_counted_beforehand)
{
    count_cpus_and_a_cgroup();
    struct map seen = {0};
    const char *family = "";
    size_t samples = 0;
    const string_list lines = text_split(&test_arena, render(false), "\n");
    ARRAY_FOR_EACH (line, &lines) {
        const string_list words = text_split(&test_arena, *line, " {");
        if (text_starts_with(*line, "# TYPE")) {
            family = words.items[2];
            assert_null(map_get(&seen, family));
            map_put(&test_arena, &seen, family, family);
            assert_true(text_starts_with(line[1], family));
        } else if (**line != '#') {
            assert_string_equal(words.items[0], family);
            samples++;
        }
    }
    assert_int_equal(exposition_count(rig.frame), samples);
}

TEST(family_whose_series_are_all_withheld_is_left_out)
{
    count_cpus_and_a_cgroup();
    rig_command("fail_reads 1");
    rig_pass(1);
    assert_null(strstr(render(false), "events_total"));
}

TEST(preamble_is_written_again_only_when_it_has_changed)
{
    count_cpus_and_a_cgroup();
    render(false);
    rig.scrape.text.data[2] = 'h'; /* of the first "# HELP" */
    rig_command("rate * context-switches 900");
    rig.now += SECOND;
    frame_release(rig.frame);
    rig.frame = registry_gather(rig.pipeline.registry);
    assert_true(text_starts_with(render(false), "# hELP pmu_cpu_info"));
    assert_contains(render(false), "event=\"context-switches\",cpu=\"1\"} 1275\n");

    rig_command("fail_reads 1");
    rig_pass(1);
    assert_true(text_starts_with(render(false), "# HELP pmu_cpu_info"));
    assert_contains(render(false), "event=\"context-switches\",event_group=\"g\"} 0\n");
}

TEST(preamble_follows_the_exporter_s_own_state_while_the_frame_stays)
{
    count_cpus_and_a_cgroup();
    assert_contains(render(false), "\npmu_exporter_config_last_reload_successful 1\n");
    exposition_render(rig.frame, (struct reload_state){false, 1700000000.7}, false, &rig.scrape);
    assert_contains(buffer_text(&rig.scrape.text),
                    "\npmu_exporter_config_last_reload_successful 0\n");

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    render(false);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){123, usual.rlim_max}), 0);
    const char *text = render(false);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_contains(text, "\nprocess_max_fds 123\n");
}

/* The lines of pmu_cpu_events_total, as "EVENT/CPU", with "|" where the preamble ends. */
static const char *layout_of(const struct frame *frame)
{
    exposition_render(frame, (struct reload_state){0}, false, &rig.scrape);
    const char *text = buffer_text(&rig.scrape.text), *line = strstr(text, "# TYPE pmu_cpu_events");
    string_list items = {0};
    for (;;) {
        line = strchr(line, '\n') + 1;
        if (line == text + rig.scrape.preamble)
            ARRAY_APPEND(&test_arena, &items, "|");
        if (!text_starts_with(line, "pmu_cpu_events_total{"))
            break;
        const string_list words = text_split(&test_arena, line, "\"");
        ARRAY_APPEND(&test_arena, &items,
                     arena_printf(&test_arena, "%s/%s", words.items[3], words.items[5]));
    }
    assert_null(strstr(line, "pmu_cpu_events_total"));
    return text_join(&test_arena, &items, " ");
}

TEST(event_is_in_the_preamble_until_it_occurs_on_some_cpu)
{
    rig_begin("zen3", "cpus=2", "rate * r1 0\nrate * r3 0\nrate * r4 0");
    rig_load("[group g]\nevents = r1 r2 r3 r4");
    rig_pass(1);
    assert_string_equal(layout_of(rig.frame), "r1/0 r1/1 r3/0 r3/1 r4/0 r4/1 | r2/0 r2/1");
    rig_pass(1);
    assert_true(rig.scrape.kept);

    rig_command("load 0 0\nrate * r1 70");
    rig_pass(1);
    assert_string_equal(layout_of(rig.frame), "r3/0 r3/1 r4/0 r4/1 | r1/0 r1/1 r2/0 r2/1");
    assert_near(rig_value("pmu_cpu_events_total", "event=r1 cpu=0"), 0, 0);
    assert_near(rig_value("pmu_cpu_events_total", "event=r1 cpu=1"), 70, 0);

    rig_command("load 0 1\nload 1 0\nrate * r4 5");
    rig_pass(1);
    assert_string_equal(layout_of(rig.frame), "r3/0 r3/1 | r1/0 r1/1 r2/0 r2/1 r4/0 r4/1");
    assert_near(rig_value("pmu_cpu_events_total", "event=r4 cpu=0"), 5, 0);
}

TEST(preamble_has_only_the_zeros_that_are_asked_for_and_not_withheld)
{
    rig_begin("zen3", "cpus=2", "rate * * 0");
    rig_load("[group a]\nevents = r1\n[group b]\nevents = r2");
    rig_pass(1);
    static const char *const rows[][2] = {{"a", "r1/0 r1/1 |"}, {"b", "r2/0 r2/1 |"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const string_list section = text_split(&test_arena, rows[i][0], " ");
        const struct frame *frame = registry_gather_sections(rig.pipeline.registry, &section);
        assert_string_equal(layout_of(frame), rows[i][1]);
        frame_release(frame);
    }
    rig_command("offline 1");
    rig_pass(1);
    rig_pass(1);
    assert_int_equal(rig_count("pmu_cpu_events_total", "cpu=0"), 2);
    assert_int_equal(rig_count("pmu_cpu_events_total", "cpu=1"), 0);
}

TEST(label_values_are_escaped_and_always_utf_8)
{
    struct series_id id = {&family_targets_skipped, .labels = LABELS("a\"b\\c\xc3\xa9", "\n\xff")};
    id.head = series_head_of(&test_arena, &id);
    assert_string_equal(id.head->bytes, "pmu_targets_skipped{scope=\"a\\\"b\\\\c\xc3\xa9\","
                                        "reason=\"\357\277\2750a\357\277\275ff\"} ");
}

TEST(numbers_keep_every_digit_of_a_count_or_a_time)
{
    static const struct {
        wide total;
        double scale;
        const struct family *family;
        const char *expected;
    } rows[] = {
        {0, 1, &family_events, "0\n"},
        {UINT64_MAX, 1, &family_events, "18446744073709551615\n"},
        {(wide)20 * SECOND * SECOND + 7, 1, &family_events, "20000000000000000007\n"},
        {~(wide)0, 1, &family_events, "340282366920938463463374607431768211455\n"},
        {1000000042, 1e-9, &family_seconds, "1.000000042\n"},
        {(wide)1 << 64, 1e-9, &family_seconds, "18446744073.709551616\n"},
        {123456789012345, 64, &family_bytes, "7901234496790080\n"},
        {1, 1.0 / 3, &family_metric, "0.3333333333\n"},
        {1, -0.0, &family_metric, "0\n"},
        {1, -2.5e-300, &family_metric, "-2.5e-300\n"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char text[LONGEST_NUMBER + 1] = "";
        const struct series_id id = {.family = rows[i].family};
        *number_write(text, &(struct sample){rows[i].total, rows[i].scale, .id = &id}) = '\0';
        assert_string_equal(text, rows[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(text_format_names_a_family_as_its_samples_and_has_no_info_type),
        RIG_TEST(openmetrics_leaves_the_suffix_out_of_a_family_s_name_and_ends_with_eof),
        RIG_TEST(each_family_comes_once_with_all_its_samples_and_is_counted_beforehand),
        RIG_TEST(family_whose_series_are_all_withheld_is_left_out),
        RIG_TEST(preamble_is_written_again_only_when_it_has_changed),
        RIG_TEST(preamble_follows_the_exporter_s_own_state_while_the_frame_stays),
        RIG_TEST(event_is_in_the_preamble_until_it_occurs_on_some_cpu),
        RIG_TEST(preamble_has_only_the_zeros_that_are_asked_for_and_not_withheld),
        RIG_TEST(label_values_are_escaped_and_always_utf_8),
        RIG_TEST(numbers_keep_every_digit_of_a_count_or_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
