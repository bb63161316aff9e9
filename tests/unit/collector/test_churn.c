/* Seeded reloads and hotplug over every scope at once, on a hybrid machine. */
#include "support/rig.h"

enum { ROUNDS = 60, SECONDS = 20 };

#define PICK(seed, ...)                                                                            \
    ((const char *[]){__VA_ARGS__})[random_below(seed, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static const char *random_config(uint64_t *seed)
{
    const char *config = "[collector]\ngrace_period = 1h\n"
                         "[metric rate]\nexpr = r1 / duration_time\nwindow = 1s\n"
                         "[group steady]\nevents = migrations\n";
    for (int section = 0; section < 4; section++) {
        const char *name = arena_printf(&test_arena, "g%d", section);
        const char *whom =
            PICK(seed, "", "cpus = 1-2", section ? "cgroups = /a" : "processes = db");
        if (random_below(seed, 5) == 0) {
            config = arena_printf(&test_arena, "%s[group %s]\n%s\npinned = yes\nevents = r7\n",
                                  config, name, whom);
            continue;
        }
        config = arena_printf(&test_arena, "%s[group %s]\n%s\nmetrics = rate\nevents =", config,
                              name, whom);
        for (uint64_t count = 1 + random_below(seed, 6); count > 0; count--)
            config = arena_printf(&test_arena, "%s %s", config,
                                  PICK(seed, "r1", "r2", "r3", "r4", "r5", "cs", "{r2,r6}"));
        config = arena_printf(&test_arena, "%s\n", config);
    }
    return config;
}

/* Each event happens a million times a second on each CPU, and in a process on each core type. */
static double expected_rate(const struct series_id *id)
{
    if (id->target->scope != SCOPE_CGROUP)
        return 1e6;
    const struct machine *machine = rig.pipeline.setup.machine;
    struct cpuset cpus = machine->online;
    cpuset_intersect(&cpus, &machine_pmu(machine, series_id_label(id, "pmu"))->cpus);
    return 1e6 * (double)cpuset_count(&cpus);
}

static void check_one_interval(void)
{
    const struct frame *before = registry_gather(rig.pipeline.registry);
    rig_pass(SECONDS);
    assert_int_equal(rig_count("pmu_event_problem", ""), 0);
    const change_list changes = frame_changes(&test_arena, before, rig.frame);
    frame_release(before);
    ARRAY_FOR_EACH (change, &changes) {
        const struct series_id *id = change->sample->id;
        if (id->family != &family_events && id->family != &family_metric)
            continue;
        assert_true(change->sample->present);
        assert_near(change->increase / (id->family == &family_metric ? 1 : SECONDS),
                    expected_rate(id), 1);
    }
}

static void set_online(bool all)
{
    rig_command(all ? "online 3" : "offline 3");
    rig_rewrite("alderlake", all ? "cpus=4" : "cpus=4, online=\"0-2\"");
    write_file("", "%s/sys/fs/cgroup/cgroup.procs", rig.root);
    write_file("", "%s/sys/fs/cgroup/a/cgroup.procs", rig.root);
    write_file("10 (db) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 1 0", "%s/proc/10/stat", rig.root);
}

TEST(every_rate_is_right_from_the_first_interval_after_any_change)
{
    rig_begin("alderlake", "cpus=4", "counters * 5 1");
    set_online(true);
    uint64_t seed = 3;
    for (int round = 1; round <= ROUNDS; round++) {
        rig_load(random_config(&seed));
        check_one_interval();
        if (round % 10)
            continue;
        set_online(round % 20 == 0);
        rig_rescan();
        check_one_interval();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_rate_is_right_from_the_first_interval_after_any_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
