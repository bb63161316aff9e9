/* The simulator does what Linux's x86 drivers were seen to do. The planner's tests rest on it. */
#include "support/check.h"
#include "support/simulator.h"

#include "base/text.h"

#include <stdlib.h>

enum { PID = 42, MOST = 16 };
enum whom { CPU, CGROUP, TASK };

static uint64_t now;
static struct backend *backend;
static ARRAY(struct counter_group *) opened;

static uint64_t read_clock(const struct clock *clock UNUSED)
{
    return now;
}

static void begin(const char *scenario)
{
    static const struct clock clock = {read_clock};
    now = 0;
    backend = simulator_new(&clock);
    simulator_command(backend, scenario);
}

static int end(void **state UNUSED)
{
    ARRAY_FOR_EACH (group, &opened)
        backend->close(backend, *group);
    opened.count = 0;
    backend->destroy(backend);
    return 0;
}

/* `codes` are raw codes in hex, between spaces. Returns NULL if the group is refused. */
static struct counter_group *open_group(enum whom whom, bool pinned, const char *codes)
{
    struct event *events = arena_alloc(&test_arena, MOST * sizeof *events);
    const struct event *members[MOST];
    const string_list words = text_split(&test_arena, codes, " ");
    for (size_t i = 0; i < words.count; i++) {
        uint64_t config = strtoull(words.items[i], NULL, 16);
        events[i] = (struct event){.label = words.items[i],
                                   .pmu = "cpu",
                                   .pmu_kind = PMU_CORE,
                                   .type = 4,
                                   .config = config,
                                   .leads_topdown = config == 0x400,
                                   .needs_slots = config == 0x8000};
        members[i] = &events[i];
    }
    const struct group_request request = {.events = members,
                                          .count = words.count,
                                          .pinned = pinned,
                                          .cpu = whom == TASK ? -1 : 0,
                                          .cgroup_dir = whom == CGROUP ? "/a" : NULL,
                                          .pid = whom == TASK ? PID : 0};
    size_t culprit;
    struct error err;
    struct counter_group *group = backend->open(backend, &request, &culprit, &err);
    if (group)
        ARRAY_APPEND(&test_arena, &opened, group);
    return group;
}

static double coverage(struct counter_group *group)
{
    uint64_t values[MOST];
    struct reading reading = {.values = values};
    if (backend->read(backend, group, &reading) != READ_OK)
        return 0;
    return (double)reading.running / (double)reading.enabled;
}

TEST(task_gets_only_what_the_cpus_groups_leave)
{
    begin("counters cpu 4 0");
    struct counter_group *large = open_group(TASK, false, "a1 a2");
    struct counter_group *small = open_group(TASK, false, "a3");
    struct counter_group *cpu = open_group(CPU, false, "b1 b2 b3");
    now += 12 * SECOND;
    assert_near(coverage(cpu), 1, 0);
    assert_near(coverage(large), 0, 0);
    assert_near(coverage(small), 0.5, 0); /* the list stops at `large` when that comes first */
}

TEST(pinned_groups_go_first_and_the_cpus_before_the_tasks)
{
    begin("counters cpu 4 0\nrunning - 42");
    struct counter_group *flexible = open_group(CPU, false, "a1 a2");
    struct counter_group *task = open_group(TASK, true, "b1 b2 b3");
    now += 12 * SECOND;
    assert_near(coverage(flexible), 0, 0);
    assert_near(coverage(task), 1, 0);
    open_group(CPU, true, "c1 c2");
    now += 12 * SECOND;
    assert_near(coverage(task), 0, 0);
    assert_near(coverage(flexible), 0.5, 0);
}

TEST(running_cgroup_takes_turns_with_the_cpus_groups)
{
    begin("counters cpu 4 0\nrunning /a 0");
    struct counter_group *cpu = open_group(CPU, false, "a1 a2 a3");
    struct counter_group *cgroup = open_group(CGROUP, false, "a1 a2 a3");
    now += 12 * SECOND;
    assert_near(coverage(cpu), 0.5, 0);
    assert_near(coverage(cgroup), 0.5, 0);
}

TEST(lists_that_rotate_in_step_starve_one_task_group_for_good)
{
    begin("counters cpu 4 0");
    open_group(CPU, false, "a1 a2 a3 a4");
    open_group(CPU, false, "a5 a6");
    struct counter_group *first = open_group(TASK, false, "b1 b2");
    struct counter_group *second = open_group(TASK, false, "b3 b4");
    now += 12 * SECOND;
    assert_near(coverage(first), 0, 0);
    assert_near(coverage(second), 0.5, 0);
    simulator_command(backend, "phase 1");
    now += 12 * SECOND;
    assert_near(coverage(first), 0.25, 0);
}

TEST(one_group_at_a_time_holds_slots)
{
    begin("counters cpu 8 3");
    struct counter_group *first = open_group(CPU, false, "400 8000");
    open_group(CPU, false, "400 a1");
    now += 12 * SECOND;
    assert_near(coverage(first), 0.5, 0);
}

TEST(watchdog_takes_a_general_counter_only_where_there_is_no_fixed_one)
{
    begin("counters cpu 4 3\nwatchdog 1");
    struct counter_group *group = open_group(CPU, false, "a1 a2 a3 a4");
    now += 12 * SECOND;
    assert_near(coverage(group), 1, 0);
    simulator_command(backend, "counters cpu 4 0");
    now += 12 * SECOND;
    assert_near(coverage(group), 0.5, 0);
}

TEST(some_events_fit_only_the_low_counters)
{
    begin("counters cpu 8 3\nconstraints cpu 1");
    assert_null(open_group(CPU, false, "11 12 13 14 15"));
    assert_null(open_group(CPU, false, "4a4 8a4"));
    assert_null(open_group(CPU, false, "11 12 13 14 8a4"));
    assert_non_null(open_group(CPU, false, "a1 11 12 13 412e 8a4 a2 a3"));
}

/* The share of the slots that the metric event gets in the next ten seconds. */
static double next_share(struct counter_group *group)
{
    uint64_t before[2], after[2];
    backend->read(backend, group, &(struct reading){.values = before});
    now += 10 * SECOND;
    backend->read(backend, group, &(struct reading){.values = after});
    return (double)(after[1] - before[1]) / (double)(after[0] - before[0]);
}

TEST(top_down_shares_go_stale_once_the_group_leaves_the_pmu)
{
    begin("rate cpu 0x400 1e9\nrate cpu 0x8000 6e8\nbusy /a 0.5");
    struct counter_group *cgroup = open_group(CGROUP, false, "400 8000");
    assert_near(next_share(cgroup), 0.6, 0.001);
    simulator_command(backend, "rate cpu 0x8000 1e8");
    assert_near(next_share(cgroup), 0.6, 0.001);
    struct counter_group *cpu = open_group(CPU, false, "400 8000");
    assert_near(next_share(cpu), 0.1, 0.001);
    simulator_command(backend, "rate cpu 0x8000 6e8");
    assert_near(next_share(cpu), 0.6, 0.001);
}

#define MODEL_TEST(name) cmocka_unit_test_teardown(name, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(task_gets_only_what_the_cpus_groups_leave),
        MODEL_TEST(pinned_groups_go_first_and_the_cpus_before_the_tasks),
        MODEL_TEST(running_cgroup_takes_turns_with_the_cpus_groups),
        MODEL_TEST(lists_that_rotate_in_step_starve_one_task_group_for_good),
        MODEL_TEST(one_group_at_a_time_holds_slots),
        MODEL_TEST(watchdog_takes_a_general_counter_only_where_there_is_no_fixed_one),
        MODEL_TEST(some_events_fit_only_the_low_counters),
        MODEL_TEST(top_down_shares_go_stale_once_the_group_leaves_the_pmu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
