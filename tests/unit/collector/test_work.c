/* How much work a scrape and a change take, counted and not timed. */
#include "support/rig.h"
#include "support/simulator_model.h"

#include <sys/inotify.h>
#include <unistd.h>

static size_t reads;
static enum read_result (*simulated_read)(struct backend *, struct counter_group *,
                                          struct reading *);

static enum read_result count_read(struct backend *backend, struct counter_group *group,
                                   struct reading *reading)
{
    reads++;
    return simulated_read(backend, group, reading);
}

static void make_cgroup(const char *name)
{
    write_file("", "%s/sys/fs/cgroup/%s/cgroup.procs", rig.root, name);
}

/* Each cgroup has one group on each of two CPUs, and so do the CPUs themselves. */
static size_t begin(int cgroups)
{
    rig_begin("no_pmu", "cpus=2", "");
    simulated_read = rig.simulator->read;
    rig.simulator->read = count_read;
    make_cgroup("");
    for (int i = 0; i < cgroups; i++)
        make_cgroup(arena_printf(&test_arena, "job%d", i));
    rig_load("[group g]\nevents = cs\n[group c]\ncgroups = /*\nmax_targets = 999\n"
             "events = cs, faults");
    rig_pass(1);
    reads = 0;
    return 2 * (size_t)(cgroups + 1);
}

TEST(scrape_and_idle_rescan_each_read_every_group_once)
{
    size_t groups = begin(20);
    rig_pass(1);
    assert_int_equal(reads, groups);
    rig.now += SECOND;
    rig_rescan();
    assert_int_equal(reads, 2 * groups);
    rig_pass(0);
    assert_int_equal(reads, 2 * groups);
}

static struct buffer order;

static enum read_result note_read(struct backend *backend, struct counter_group *group,
                                  struct reading *reading)
{
    buffer_printf(&order, "%d:%s ", group->cpu, group->members[0].label);
    return simulated_read(backend, group, reading);
}

/* So an idle CPU is woken once for them. */
TEST(scrape_reads_all_groups_of_one_cpu_before_the_next_cpus)
{
    rig_begin("zen3", "cpus=3", "");
    rig_load("[group a]\nevents = r1\ncpus = 1-2\n[group b]\nevents = r2, faults");
    simulated_read = rig.simulator->read;
    rig.simulator->read = note_read;
    rig_pass(1);
    assert_string_equal(buffer_text(&order), "0:r2 0:page-faults 1:r1 1:r2 1:page-faults "
                                             "2:r1 2:r2 2:page-faults ");
    buffer_free(&order);
}

/* A series that is declared again gets a new place in the sequence, and one that is made again has
 * another id. */
TEST(new_cgroup_costs_the_same_beside_few_others_or_many)
{
    for (int cgroups = 3; cgroups <= 300; cgroups *= 10) {
        size_t groups = begin(cgroups), opens = simulator_opens_on(rig.simulator, 0);
        const struct frame *before = frame_hold(rig.frame);
        make_cgroup("job1x");
        rig_rescan();
        /* The rescan's own reading; and on each CPU a baseline, and a look at whether it runs. */
        assert_int_equal(reads, groups + 4);
        assert_int_equal(simulator_opens_on(rig.simulator, 0), opens + 2);
        rig_pass(0);

        const struct sample *old = before->samples.items, *end = old + before->samples.count;
        size_t touched = 0;
        ARRAY_FOR_EACH (sample, &rig.frame->samples) {
            bool same = old < end && sample->id == old->id && sample->sequence == old->sequence;
            old += same;
            touched += !same;
        }
        assert_int_equal(touched, 6); /* two events, two times, and its two info series */
        frame_release(before);
        assert_int_equal(rig_end(NULL), 0);
    }
}

TEST(new_cgroup_is_counted_without_a_rescan_and_no_other_is_read)
{
    begin(50);
    size_t opens = simulator_opens_on(rig.simulator, 0);
    make_cgroup("new");
    make_cgroup("job1/unmatched");
    assert_false(registry_add_cgroups(rig.pipeline.registry, &rig.notes));
    assert_int_equal(reads, 4);
    assert_int_equal(simulator_opens_on(rig.simulator, 0), opens + 2);
    rig_pass(3);
    assert_near(rig_value("pmu_cgroup_events_total", "cgroup=/new event=page-faults"), 6e6, 0);
    assert_near(rig_value("pmu_targets_counted", ""), 51, 0);
    assert_near(rig_value("pmu_pattern_matches", ""), 51, 0);
}

/* How often a rescan opens this folder. Closes are asked for too, or inotify would merge the opens.
 */
static size_t opens_in_a_rescan(const char *folder)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_true(inotify_add_watch(watch, arena_printf(&test_arena, "%s%s", rig.root, folder),
                                  IN_OPEN | IN_CLOSE_NOWRITE) >= 0);
    rig_rescan();
    _Alignas(struct inotify_event) char bytes[16384];
    ssize_t length = read(watch, bytes, sizeof bytes);
    close(watch);
    size_t opens = 0;
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        at += (ssize_t)(sizeof *event + event->len);
        opens += event->mask & IN_OPEN && !(event->len && event->mask & IN_ISDIR);
    }
    return opens;
}

TEST(all_groups_share_one_pass_through_the_cgroups_and_the_processes)
{
    rig_begin("no_pmu", "cpus=1", "");
    const char *cgroups[] = {"", "a/x.service", "a/y.service", "a/b/x.service", "a/b/z"};
    for (size_t i = 0; i < COUNT_OF(cgroups); i++)
        make_cgroup(cgroups[i]);
    for (int pid = 10; pid < 13; pid++)
        write_file(arena_printf(&test_arena, "%d (%s) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0",
                                pid, pid == 10 ? "web" : "db"),
                   "%s/proc/%d/stat", rig.root, pid);
    rig_load("[group named]\ncgroups = /a/y.service, /a/absent\nevents = cs\n"
             "[group glob]\ncgroups = /a/*\nevents = cs\n"
             "[group twin]\ncgroups = /a/*\nevents = faults\n"
             "[group deep]\ncgroups = /**/x.service\nevents = cs\n"
             "[group class]\ncgroups = /a/*/[z]\nevents = cs\n"
             "[group kind]\nworkloads = services\nevents = cs\n"
             "[group web]\nprocesses = web\nevents = cs\n"
             "[group db]\nprocesses = db\nevents = cs");
    assert_int_equal(opens_in_a_rescan("/sys/fs/cgroup/a"), 1);
    assert_int_equal(opens_in_a_rescan("/proc/11"), 1);
    rig_pass(1);
    static const struct {
        const char *labels;
        double counted;
    } rows[] = {{"section=named", 1}, {"section=glob", 3}, {"section=twin", 3}, {"section=deep", 2},
                {"section=class", 1}, {"section=kind", 3}, {"section=web", 1},  {"section=db", 2}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_near(rig_value("pmu_targets_counted", rows[i].labels), rows[i].counted, 0);
}

TEST(frame_that_is_held_keeps_nothing_waiting)
{
    begin(2);
    const struct frame *held = frame_hold(rig.frame);
    const char *first = series_id_text(&test_arena, held->samples.items[0].id);
    rig_load("[group other]\nevents = faults");
    rig_pass(1);
    assert_near(rig_sum("pmu_cpu_events_total", "event=page-faults"), 2e6, 0);
    assert_string_equal(series_id_text(&test_arena, held->samples.items[0].id), first);
    assert_near(sample_value(&held->samples.items[0]), 1, 1e-9);
    frame_release(held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(scrape_and_idle_rescan_each_read_every_group_once),
        RIG_TEST(scrape_reads_all_groups_of_one_cpu_before_the_next_cpus),
        RIG_TEST(new_cgroup_costs_the_same_beside_few_others_or_many),
        RIG_TEST(new_cgroup_is_counted_without_a_rescan_and_no_other_is_read),
        RIG_TEST(all_groups_share_one_pass_through_the_cgroups_and_the_processes),
        RIG_TEST(frame_that_is_held_keeps_nothing_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
