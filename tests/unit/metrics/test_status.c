#include "support/rig.h"

#include "base/text.h"
#include "metrics/status.h"

#include <jansson.h>

static struct status_history history;

/* The status after this long. */
static const char *poll_after(double seconds)
{
    struct buffer out = {0};
    rig_pass(seconds);
    status_render(&history, rig.frame, &out);
    const char *text = arena_strdup(&test_arena, buffer_text(&out));
    buffer_free(&out);
    return text;
}

/* A field of the first series, or -1 if it is null. */
static double first_series(const char *status, const char *field)
{
    json_t *document = json_loads(status, 0, NULL);
    const json_t *value =
        json_object_get(json_array_get(json_object_get(document, "series"), 0), field);
    assert_non_null(value);
    double number = json_is_null(value) ? -1 : json_number_value(value);
    json_decref(document);
    return number;
}

static void forget_history(void)
{
    status_history_free(&history);
    history = (struct status_history){0};
}

static void assert_field(const char *status, const char *field, const char *expected)
{
    json_t *document = json_loads(status, 0, NULL), *wanted = json_loads(expected, 0, NULL);
    if (!json_equal(json_object_get(document, field), wanted))
        fail_msg("%s is not %s in %s", field, expected, status);
    json_decref(document);
    json_decref(wanted);
}

TEST(status_has_the_events_in_the_file_s_order_and_only_the_machine_s_series)
{
    rig_begin("neoverse_n1", "cpus=2, isolated=\"1\"", "counters * 1 0\nrate * r2 500");
    write_file("", "%s/sys/fs/cgroup/cgroup.procs", rig.root);
    rig_load("[group g]\nevents = r2, r1\n[group c]\ncgroups = /\nevents = cs");
    const char *status = poll_after(8);
    assert_field(status, "skipped",
                 "[{\"scope\": \"cpu\", \"reason\": \"isolated\", \"count\": 1},"
                 " {\"scope\": \"cgroup\", \"reason\": \"uncounted_cpus\", \"count\": 1}]");
    json_t *document = json_loads(status, 0, NULL);
    const char *event, *group;
    int up, cpus;
    double coverage;
    assert_int_equal(json_unpack(document, "{s:[{ss ss sb sf}] s:{si}}", "events", "event", &event,
                                 "event_group", &group, "up", &up, "coverage", &coverage, "machine",
                                 "cpus", &cpus),
                     0);
    assert_string_equal(event, "r2");
    assert_string_equal(group, "g");
    assert_true(up);
    assert_near(coverage, 0.5, 1e-9);
    assert_int_equal(cpus, 2);
    assert_int_equal(json_array_size(json_object_get(document, "series")), 2 + 4);
    json_decref(document);
    assert_near(first_series(status, "value"), 4000, 0);
    assert_contains(status,
                    "{\"family\":\"pmu_cpu_events_total\","
                    "\"labels\":{\"pmu\":\"armv8_pmuv3_0\",\"event\":\"r2\",\"cpu\":\"0\"}");
    rig_command("counters * 2 0");
    assert_contains(poll_after(1), "\"coverage\":1.0,\"scope\":\"cpu\"");
    forget_history();
}

TEST(coverage_is_over_all_cpus)
{
    rig_begin("neoverse_n1", "cpus=2", "counters * 1 0");
    rig_load("[group g]\nevents = r1\n[group h]\ncpus = 1\nevents = r2");
    assert_contains(poll_after(8), "\"coverage\":0.75,");
    forget_history();
}

TEST(rate_is_since_the_last_poll_and_null_at_the_first)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = cs");
    assert_near(first_series(poll_after(5), "rate"), -1, 0);
    assert_near(first_series(poll_after(0.25), "rate"), 1000, 1e-6);
    assert_near(first_series(poll_after(1), "rate"), 1000, 1e-6);
    rig_command("rate * * 4000");
    rig_pass(1); /* a scrape in between changes nothing */
    rig_command("rate * * 2000");
    assert_near(first_series(poll_after(1), "rate"), 3000, 1e-6);
    forget_history();
}

TEST(second_tab_that_polls_just_after_the_first_still_gets_a_second_s_rate)
{
    rig_begin("no_pmu", NULL, "rate * * 1000");
    rig_load("[group g]\nevents = cs");
    poll_after(1);
    poll_after(1);
    rig_command("rate * * 6000");
    assert_near(first_series(poll_after(0.25), "rate"), (1000 + 1500) / 1.25, 1e-6);
    forget_history();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(status_has_the_events_in_the_file_s_order_and_only_the_machine_s_series),
        RIG_TEST(coverage_is_over_all_cpus),
        RIG_TEST(rate_is_since_the_last_poll_and_null_at_the_first),
        RIG_TEST(second_tab_that_polls_just_after_the_first_still_gets_a_second_s_rate),
        RIG_TEST(rate_is_since_the_last_poll_and_null_at_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
