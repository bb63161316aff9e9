/* The arithmetic by which cgroups' turns correct a CPU's counts, on readings made up by hand. Each
 * reading is one second, in which the CPU's group runs for 600 ms and the cgroup's for the rest. */
#include "support/check.h"

#include "collector/perf/turns.h"

enum { CYCLES, INSTRUCTIONS, CLOCK, MEMBERS };

static struct event *const events = (struct event[MEMBERS]){
    {.pmu = "cpu", .pmu_kind = PMU_CORE, .config = 0},
    {.pmu = "cpu", .pmu_kind = PMU_CORE, .config = 1},
    {.pmu = "software", .pmu_kind = PMU_SOFTWARE},
};

struct scene {
    size_t of_cpu, of_cgroup; /* how many of the events each counts */
    bool pooled;
    unsigned idle_jiffies;
    uint64_t cgroup_milliseconds;
    double made_up;
    enum part_state state;
};

static void write_idle_time(const char *root, unsigned jiffies)
{
    /* CPU 1 came online after the plan was made. */
    write_file(arena_printf(&test_arena, "cpu  1 1 1 1 1\ncpu0 1 2 3 %u 7 9\ncpu1 1 2 3 4 5\n",
                            100 + jiffies),
               "%s/proc/stat", root);
}

/* In its turns the CPU's group counts 600, 1,200 and 60, which scale to 1,000, 2,000 and 100. The
 * cgroup's counts at the pace of 3,000 and 9,000 in a second. */
static const struct increment *corrected(struct scene scene)
{
    const struct machine machine = {.root = temporary_folder(), .cpus = {&(struct cpu){0}, 1, 1}};
    const struct plan_section section = {.selection = "cgroups"};
    struct plan_group pool = {.members = {events, 1, 1}, .is_pool = true};
    struct plan_group of_cpu = {.scope = SCOPE_CPU,
                                .pmu = "cpu",
                                .pmu_kind = PMU_CORE,
                                .pool = scene.pooled ? &pool : NULL,
                                .members = {events, scene.of_cpu, MEMBERS},
                                .coverage_alone = 1};
    struct plan_group of_cgroup = {.section = &section,
                                   .scope = SCOPE_CGROUP,
                                   .pmu = "cpu",
                                   .pmu_kind = PMU_CORE,
                                   .members = {events, scene.of_cgroup, MEMBERS}};
    const struct plan plan = {.groups = {(struct plan_group *[]){&of_cpu, &of_cgroup}, 2, 2}};
    const struct attachment on_cpu = {.group = &of_cpu}, in_cgroup = {.group = &of_cgroup};
    const struct group_counts own = {
        {scene.state, .enabled = SECOND, .running = 600 * MILLISECOND, .made_up = scene.made_up},
        .values = (uint64_t[MEMBERS]){0},
        .increments = (struct increment[]){{600, 1000}, {1200, 2000}, {60, 100}}};
    uint64_t ran = scene.cgroup_milliseconds;
    const struct group_counts theirs = {
        {PART_COUNTED, .enabled = SECOND, .running = ran * MILLISECOND},
        .increments = (struct increment[]){{.raw = 3 * ran}, {.raw = 9 * ran}}};

    struct turns *turns = turns_new();
    struct rotating_group group = {0};
    turns_set_plan(turns, &plan, &machine, 0);
    write_idle_time(machine.root, 0);
    turns_begin(turns);
    turns_end(turns);
    write_idle_time(machine.root, scene.idle_jiffies);
    turns_begin(turns);
    turns_keep_counts(turns, &on_cpu, &group, &own);
    turns_add_cpu(turns, &on_cpu, &group);
    turns_add_cgroup(turns, &in_cgroup, &theirs);
    turns_judge(turns, SECOND);
    turns_correct(turns, &on_cpu, group.counts);
    const struct increment *increments =
        arena_copy(&test_arena, group.counts->increments, scene.of_cpu * sizeof *increments);
    turns_end(turns);
    turns_free(turns);
    return increments;
}

/* The first three rows are those of the table in docs/accuracy.md. */
TEST(cpu_s_count_is_that_of_its_own_turns_and_the_work_of_the_cgroup_s)
{
    static const struct {
        struct scene scene;
        double expected[MEMBERS];
    } rows[] = {
        {{2, 2, true, 30, 400, 0, PART_COUNTED}, {600 + 1200, 1200 + 3600}},
        /* Two instructions for each of their cycles; the clock keeps its own pace. */
        {{3, 1, true, 30, 400, 0, PART_COUNTED}, {600 + 1200, 1200 + 2 * 1200, 100}},
        /* Its own counts fell in 300 busy ms, and their turns last 400. */
        {{2, 1, false, 30, 400, 0, PART_COUNTED}, {600 + 800, 1200 + 1600}},
        /* Under two jiffies of busy time are not believed. */
        {{2, 1, false, 60, 400, 0, PART_COUNTED}, {600 + 12000, 1200 + 24000}},
        /* They ran beside the CPU's group too, and took only what that lost. */
        {{2, 2, true, 0, 900, 0, PART_COUNTED}, {600 + 1200, 1200 + 3600}},
        /* Another program took the other 300 ms, which are like the CPU's own. */
        {{2, 2, true, 0, 100, 0, PART_COUNTED}, {900 + 300, 1800 + 900}},
        {{2, 2, true, 30, 0, 0, PART_COUNTED}, {1000, 2000}},
        {{2, 2, true, 0, 400, 0, PART_LATE}, {600 + 1200, 1200 + 3600}},
        /* A sliver or a withheld group gains nothing. */
        {{2, 2, true, 0, 400, 0, PART_WAITING}, {1000, 2000}},
        {{2, 2, true, 0, 400, 0, PART_FAILED}, {1000, 2000}},
        /* The scaled counts stand for two seconds, and so must the cgroup's work. */
        {{2, 2, true, 0, 400, 0.5, PART_COUNTED}, {600 + 2400, 1200 + 7200}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct increment *increments = corrected(rows[i].scene);
        for (size_t member = 0; member < rows[i].scene.of_cpu; member++)
            assert_near(increments[member].scaled, rows[i].expected[member], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_s_count_is_that_of_its_own_turns_and_the_work_of_the_cgroup_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
