/* `workloads`, and what a path tells. The paths are as each runtime's source or manual has them. */
#include "support/rig.h"

#include "base/text.h"
#include "targets/cgroup_name.h"

#include <fnmatch.h>
#include <string.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SHORT_ID "0123456789ab"
#define POD "2c48913c-b29f-11e7-9350-020968147796"
#define POD_IN_SLICE "2c48913c_b29f_11e7_9350_020968147796"
#define HASH "409b8b89ccd746bdb9b5e03418406d96"
#define POD_SLICE "/kubepods.slice/kubepods-pod" POD_IN_SLICE ".slice"
#define USER "/user.slice/user-1000.slice/user@1000.service"

static void make_cgroup(const char *path)
{
    write_file("", "%s/var/log/pods/none", rig.root);
    write_file("", "%s/sys/fs/cgroup/cgroup.procs", rig.root);
    write_file("", "%s/sys/fs/cgroup%s/cgroup.procs", rig.root, path);
}

static const struct {
    const char *path, *kind, *name, *uid, *id;
    bool in_all;
} cgroups[] = {
    {"/system.slice/postgresql.service", "service", "postgresql", "", "", true},
    {"/system.slice/system-getty.slice/getty@tty1.service", "service", "getty@tty1", "", "", true},
    {"/system.slice/a\\x2db\\x0a.service", "service", "a-b\\x0a", "", "", true},
    {"/system.slice/_cpu.service", "service", "cpu", "", "", true},
    {"/system.slice/podman.service/runtime", "other", "runtime", "", "", false},
    {"/init.scope", "other", "init.scope", "", "", false},
    {USER, "other", "user@1000.service", "", "", false},
    {USER "/app.slice/syncthing.service", "service", "syncthing", "", "", true},

    {"/system.slice/docker-" ID ".scope", "container", SHORT_ID, "", ID, true},
    {"/docker/" ID, "container", SHORT_ID, "", ID, true},
    {"/system.slice/var-lib-docker-containers-" ID "-shm.mount", "other", NULL, "", "", false},
    {"/system.slice/run-docker-netns-" ID ".mount", "other", NULL, "", "", false},
    {"/system.slice/" ID ".service", "service", SHORT_ID, "", "", true}, /* a health check */
    {"/system.slice/nerdctl-" ID ".scope", "container", SHORT_ID, "", ID, true},
    {"/default/redis", "container", "redis", "", "redis", true},
    {"/system.slice/system.slice:docker:x1y2", "container", "x1y2", "", "x1y2", true},
    {"/system.slice/system.slice:docker:", "other", "system.slice:docker:", "", "", false},
    {"/system.slice/runc-web.scope", "container", "web", "", "web", true},

    {"/machine.slice/libpod-" ID ".scope", "container", SHORT_ID, "", ID, true},
    {"/machine.slice/libpod-" ID ".scope/container", "other", "container", "", ID, false},
    {"/machine.slice/libpod-conmon-" ID ".scope", "other", NULL, "", "", false},
    {USER "/user.slice/libpod-" ID ".scope", "container", SHORT_ID, "", ID, true},
    {"/libpod_parent/libpod-" ID, "container", SHORT_ID, "", ID, true},
    {"/system.slice/web.service/libpod-payload-" ID, "container", SHORT_ID, "", ID, false},
    {"/machine.slice/machine-libpod_pod_" ID ".slice", "pod", SHORT_ID, "", "", true},
    {"/libpod_parent/" ID, "pod", SHORT_ID, "", "", true},

    {POD_SLICE, "pod", POD, POD, "", true},
    {POD_SLICE "/cri-containerd-" ID ".scope", "container", SHORT_ID, POD, ID, false},
    {POD_SLICE "/crio-" ID ".scope", "container", SHORT_ID, POD, ID, false},
    {POD_SLICE "/crio-conmon-" ID ".scope", "other", NULL, POD, "", false},
    {"/kubepods.slice/kubepods-burstable.slice", "other", NULL, "", "", false},
    {"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
     "kubelet-kubepods-besteffort-pod" POD_IN_SLICE ".slice",
     "pod", POD, POD, "", true},
    {"/kubepods/burstable/pod" HASH, "pod", HASH, HASH, "", true},
    {"/kubepods/burstable/pod" HASH "/" ID, "container", SHORT_ID, HASH, ID, false},
    {"/kubelet/kubepods/podmy-etcd", "pod", "my-etcd", "my-etcd", "", true},
    {"/kubepods/pod" POD "/crio-" ID, "container", SHORT_ID, POD, ID, false},
    {"/podruntime", "other", "podruntime", "", "", false},
    {"/system.slice/kubepods-burstable-pod" POD_IN_SLICE ".slice:cri-containerd:" ID, "container",
     SHORT_ID, POD, ID, true},
    {"/system.slice/containerd.service/kubepods-burstable-pod" POD_IN_SLICE
     ".slice:cri-containerd:" ID,
     "container", SHORT_ID, POD, ID, false},

    {"/ecstasks.slice/ecstasks-" HASH ".slice/docker-" ID ".scope", "container", SHORT_ID, "", ID,
     true},
    {"/ecs/cluster/" HASH "/" ID, "container", SHORT_ID, "", ID, true},
    {"/ecs/" HASH "/" HASH "-3057940393", "container", HASH "-3057940393", "", HASH "-3057940393",
     true},

    {"/lxc.payload.web", "container", "web", "", "web", true},
    {"/lxc.payload.web/system.slice/nginx.service", "service", "nginx", "", "web", false},
    {"/lxc.monitor.web", "other", NULL, "", "", false},
    {"/lxc/101", "container", "101", "", "101", true},
    {"/machine.slice/machine-lxc\\x2d2293\\x2dct\\x2done.scope", "container", "ct-one", "",
     "ct-one", true},
    {"/machine.slice/systemd-nspawn@sid.service", "container", "sid", "", "sid", true},

    {"/machine.slice/machine-qemu\\x2d1\\x2dweb01.scope", "vm", "web01", "", "", true},
    {"/machine.slice/machine-qemu\\x2d1\\x2dweb01.scope/libvirt", "other", "libvirt", "", "",
     false},
    {"/machine.slice/machine-qemu\\x2d12\\x2d7\\x2dup.scope", "vm", "7-up", "", "", true},
    {"/machine/qemu-3-instance-0000001a.libvirt-qemu", "vm", "instance-0000001a", "", "", true},
    {"/qemu.slice/100.scope", "vm", "100", "", "", true},

    {"/system.slice/slurmstepd.scope/job_4711", "job", "4711", "", "", true},
    {"/system.slice/slurmstepd.scope/job_4711/step_0", "other", "step_0", "", "", false},
    {"/system.slice/slurmstepd.scope/system", "other", "system", "", "", false},
    {"/system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500", "job", "sEKNKTV3WPV500", "", "", true},
    {"/slurm/uid_1000/job_12", "job", "12", "", "", true},
};

TEST(each_runtime_s_path_gives_the_kind_the_name_and_the_ids)
{
    for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
        const struct cgroup_owner owner = cgroup_owner_of(&test_arena, cgroups[i].path);
        static const char format[] = "%s: %s %s uid=%s id=%s all=%d";
        assert_string_equal(
            arena_printf(&test_arena, format, cgroups[i].path, workload_kind_name(owner.kind),
                         owner.name, owner.pod_uid, owner.container_id,
                         workloads_include(WORKLOADS_ALL, &owner)),
            arena_printf(&test_arena, format, cgroups[i].path, cgroups[i].kind,
                         cgroups[i].name ? cgroups[i].name : strrchr(cgroups[i].path, '/') + 1,
                         cgroups[i].uid, cgroups[i].id, cgroups[i].in_all));
    }
}

TEST(unit_is_the_innermost_one)
{
    const char *rows[][2] = {
        {"/system.slice/podman.service/runtime", "podman.service"},
        {"/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope"},
        {"/system.slice/_cpu.service", "cpu.service"},
        {"/docker/" ID, ""}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(cgroup_owner_of(&test_arena, rows[i][0]).unit, rows[i][1]);
}

static bool is_counted(const char *path)
{
    ARRAY_FOR_EACH (sample, &rig.frame->samples)
        if (sample->id->family == &family_events && sample->present &&
            text_equal(sample->id->target->name, path))
            return true;
    return false;
}

static void make_all_cgroups(void)
{
    rig_begin("no_pmu", "cpus=1", "");
    for (size_t i = 0; i < COUNT_OF(cgroups); i++)
        make_cgroup(cgroups[i].path);
}

TEST(all_finds_every_runtime_s_workloads_and_none_inside_another)
{
    make_all_cgroups();
    rig_load("[group g]\nworkloads = all\nevents = cs");
    rig_pass(1);
    for (size_t i = 0; i < COUNT_OF(cgroups); i++)
        if (is_counted(cgroups[i].path) != cgroups[i].in_all)
            fail_msg("%s", cgroups[i].path);
    assert_string_equal(rig_notes(), ""); /* nesting would be warned of */
    assert_near(rig_value("pmu_pattern_matches", ""), rig_value("pmu_targets_counted", ""), 0);
}

TEST(each_word_adds_its_kind)
{
    const char *paths[] = {"/a.service",
                           "/a.service/libpod-payload-" ID,
                           POD_SLICE,
                           POD_SLICE "/crio-" ID ".scope",
                           "/docker/" ID,
                           "/docker/" ID "/b.service",
                           "/docker/" ID "/kubepods/pod" POD,
                           "/qemu.slice/1.scope",
                           "/slurm/job_1"};
    const char *rows[][2] = {
        {"services", "x........"},
        {"pods", "..x...x.."},
        {"containers", ".x.xx...."},
        {"VMs, jobs", ".......xx"},
        {"services containers", "x..xx...."},
        {"pods\nworkloads = containers", ".xxxx...."},
        {"all", "x.x.x..xx"},
        {"all, containers", "x.xxx..xx"},
        {"vms\ncgroups = /docker", ".......x."},
    };
    rig_begin("no_pmu", "cpus=1", "");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        make_cgroup(paths[i]);
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        rig_load(arena_printf(&test_arena, "[group g]\nevents = cs\nworkloads = %s", rows[row][0]));
        rig_pass(1);
        char counted[COUNT_OF(paths) + 1] = "";
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            counted[i] = is_counted(paths[i]) ? 'x' : '.';
        assert_string_equal(counted, rows[row][1]);
    }
    assert_true(is_counted("/docker"));
    assert_string_equal(rig_notes(), "");
}

TEST(path_alone_matches_just_what_a_scan_finds)
{
    const char *selections[] = {"workloads = all", "workloads = services, containers",
                                "cgroups = /**/*.scope, /docker",
                                "cgroups = /sys/fs/cgroup/*/*, /lxc.payload.web/**"};
    make_all_cgroups();
    for (size_t row = 0; row < COUNT_OF(selections); row++) {
        rig_load(arena_printf(&test_arena, "[group g]\nevents = cs\n%s", selections[row]));
        rig_pass(1);
        const struct plan_section *section = rig.pipeline.plan->sections.items[0];
        const struct targets nowhere = {.cgroup_root = "/nowhere"}, unmounted = {0};
        for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
            const char *path = cgroups[i].path;
            if (targets_match_cgroup(&nowhere, section, path) != is_counted(path) ||
                targets_match_cgroup(&unmounted, section, path) != is_counted(path))
                fail_msg("%s: %s", selections[row], path);
        }
    }
}

TEST(wrong_word_or_company_is_refused_with_its_line)
{
    rig_begin("no_pmu", NULL, "");
    assert_int_equal(rig_try_load("[group g]\nevents = cs\nworkloads = vms,\n  pod\n"
                                  "[group h]\nevents = cs\nworkloads = all\nprocesses = a"),
                     STATUS_USAGE);
    assert_contains(rig_notes(), "pmu.ini:4: workloads: \"pod\" is not all, services, pods, "
                                 "containers, vms or jobs; did you mean \"pods\"?");
    assert_contains(rig_notes(), "pmu.ini:8: a group takes workloads or processes, not both");
}

static const char *random_text(uint64_t *seed, const char *letters)
{
    char text[8] = "";
    for (uint64_t length = 1 + random_below(seed, 6); length; length--)
        text[length - 1] = letters[random_below(seed, strlen(letters))];
    return arena_strdup(&test_arena, text);
}

TEST(glob_matches_the_names_that_fnmatch_does)
{
    uint64_t seed = 1;
    size_t matches = 0;
    for (int round = 0; round < 5000; round++) {
        const char *name = random_text(&seed, "aab"), *glob = random_text(&seed, "aab**?");
        struct plan_section section = {0};
        ARRAY_APPEND(&test_arena, &section.cgroups, arena_printf(&test_arena, "/%s", glob));
        bool expected = fnmatch(glob, name, 0) == 0;
        if (targets_match_cgroup(&(struct targets){0}, &section,
                                 arena_printf(&test_arena, "/%s", name)) != expected)
            fail_msg("%s should%s match %s", glob, expected ? "" : " not", name);
        matches += expected;
    }
    assert_true(matches > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(glob_matches_the_names_that_fnmatch_does),
        RIG_TEST(each_runtime_s_path_gives_the_kind_the_name_and_the_ids),
        RIG_TEST(unit_is_the_innermost_one),
        RIG_TEST(all_finds_every_runtime_s_workloads_and_none_inside_another),
        RIG_TEST(each_word_adds_its_kind),
        RIG_TEST(path_alone_matches_just_what_a_scan_finds),
        RIG_TEST(wrong_word_or_company_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
