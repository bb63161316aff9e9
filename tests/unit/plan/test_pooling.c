/* Which groups count the continuous events too, and which pools they make. */
#include "groups.h"

#define BASIC "[group g]\npresets = basic\n"

/* Each as "NAME CPUS COVERAGE". */
static const char *pools(void)
{
    string_list found = {0};
    ARRAY_FOR_EACH (group, &rig.pipeline.plan->groups)
        if ((*group)->is_pool)
            ARRAY_APPEND(&test_arena, &found,
                         arena_printf(&test_arena, "%s %s %.2f", (*group)->name,
                                      cpuset_format(&test_arena, &(*group)->cpus),
                                      (*group)->coverage));
    return text_join(&test_arena, &found, ", ");
}

/* `basic` has six events, so it takes two groups on four counters. */
TEST(pool_has_the_flexible_groups_of_its_cpus_that_have_room)
{
    static const struct {
        const char *config, *pools;
        size_t beside_r1;
    } rows[] = {
        {BASIC "[group h]\nevents = r1", "g 0-7 1.00", 2},
        {BASIC "[group h]\npresets = basic\nevents = r1", "g 0-7 1.00", 2},
        {BASIC "[group h]\nevents = {r1,r2,r3}", "g 0-7 0.67", 2},
        {BASIC "cpus = 0\n[group h]\ncpus = 1\nevents = r1", "g 0 1.00", 0},
        {BASIC "[group h]\ncgroups = /a\nevents = r1", "g 0-7 0.67", 0},
        {BASIC "[group h]\npinned = yes\nevents = r1", "g 0-7 1.00", 0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rig_begin("zen3", NULL, "counters * 4 0");
        plan_for(rows[i].config);
        assert_string_equal(pools(), rows[i].pools);
        assert_int_equal(group_that_exports("r1")->members.count, 1 + rows[i].beside_r1);
        assert_int_equal(rig_end(NULL), 0);
    }
}

TEST(pool_goes_without_a_continuous_event_that_cannot_be_counted)
{
    rig_begin("zen3", NULL, "counters * 3 0\nrefuse * instructions unsupported");
    plan_for(BASIC);
    assert_string_equal(pools(), "g 0-7 1.00");
    assert_int_equal(group_that_exports("cycles")->members.count, 1);
}

TEST(formula_on_more_cpus_than_the_pool_takes_its_inputs_from_its_own_group)
{
    rig_begin("zen3", NULL, "counters * 4 0\nrate * cycles 2900\nrate * instructions 4100");
    rig_load(BASIC "cpus = 1\n[group all]\nmetrics = ipc");
    rig_pass(6);
    assert_int_equal(rig_count("pmu_cpu_metric", "metric=ipc"), 8);
    assert_near(rig_sum("pmu_cpu_metric", "metric=ipc"), 8 * 41.0 / 29, 0.01);
}

TEST(process_on_a_hybrid_has_a_pool_on_each_type_of_core_behind_the_timers)
{
    rig_begin("alderlake", NULL, "counters * 5 0");
    const struct plan *plan = plan_for(BASIC "processes = db");
    assert_string_equal(pools(), "g 0-7 1.00, g 8-15 1.00");
    assert_true(plan->groups.items[0]->support && plan->groups.items[1]->support);
}

/* Of six counters, the CPU's group takes three. A pool leaves the process one of the other three,
 * so it has a group for each further event: four of `basic`, and the raw ones. */
TEST(process_beside_a_cpus_groups_pools_only_while_each_group_keeps_a_tenth)
{
    static const struct {
        const char *host;
        int raw_events;
        const char *pools;
        double coverage;
    } rows[] = {
        {"events = r1 r2 r3", 6, "db 0-7 1.00", 1.0 / 10},
        {"events = r1 r2 r3", 9, "", 1.0 / 5},
        {"events = r1 r2 r3", 30, "", 1.0 / 12},
        {"events = cs", 40, "db 0-7 1.00", 1.0 / 11},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rig_begin("zen3", NULL, "counters * 6 0");
        plan_for(arena_printf(
            &test_arena, "[group g]\n%s\n[group db]\nprocesses = db\npresets = basic\nevents =%s",
            rows[i].host, raw_codes(rows[i].raw_events)));
        assert_string_equal(pools(), rows[i].pools);
        assert_near(group_that_exports("r1001")->coverage, rows[i].coverage, 1e-6);
        assert_int_equal(rig_end(NULL), 0);
    }
}

TEST(each_process_keeps_or_loses_its_pool_whatever_the_others_count)
{
    rig_begin("zen3", NULL, "counters * 6 0");
    plan_for(arena_printf(&test_arena,
                          "[group g]\nevents = r1 r2 r3\n"
                          "[group db]\nprocesses = db\npresets = basic\nevents =%s\n"
                          "[group web]\nprocesses = web\npresets = basic\n"
                          "[group big]\nprocesses = big\nevents =%s",
                          raw_codes(9), raw_codes(60)));
    assert_string_equal(pools(), "web 0-7 1.00");
    assert_near(group_that_exports("r1001")->coverage, 1.0 / 5, 1e-6);
}

/* The CPU's group leaves the fixed counters to the process. */
TEST(crowded_process_keeps_a_pool_that_costs_it_nothing)
{
    rig_begin("skylake", NULL, "counters cpu 6 3");
    plan_for(arena_printf(&test_arena,
                          "[group g]\nevents = r1 r2 r3\n"
                          "[group db]\nprocesses = db\npresets = basic\nevents =%s",
                          raw_codes(32)));
    assert_contains(pools(), "db");
    assert_near(group_that_exports("r1001")->coverage, 1.0 / 12, 1e-6);
}

TEST(cpus_keep_their_pool_where_a_process_gives_up_its_own)
{
    rig_begin("tigerlake", NULL, "counters cpu 8 3\nconstraints cpu 1\nwatchdog 1");
    plan_for("[group g]\npresets = basic, topdown\n"
             "[group db]\nprocesses = db\npresets = basic, topdown");
    assert_string_equal(pools(), "g 0-3 1.00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(pool_has_the_flexible_groups_of_its_cpus_that_have_room),
        RIG_TEST(pool_goes_without_a_continuous_event_that_cannot_be_counted),
        RIG_TEST(formula_on_more_cpus_than_the_pool_takes_its_inputs_from_its_own_group),
        RIG_TEST(process_on_a_hybrid_has_a_pool_on_each_type_of_core_behind_the_timers),
        RIG_TEST(process_beside_a_cpus_groups_pools_only_while_each_group_keeps_a_tenth),
        RIG_TEST(each_process_keeps_or_loses_its_pool_whatever_the_others_count),
        RIG_TEST(crowded_process_keeps_a_pool_that_costs_it_nothing),
        RIG_TEST(cpus_keep_their_pool_where_a_process_gives_up_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
