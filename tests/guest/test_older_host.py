"""A host with isolated CPUs and a cgroup v1 hierarchy."""

from counts import BILLION, CROWD, assert_within, instructions, labels_of

MACHINE = {"cpus": 4, "kernel_arguments": "isolcpus=2 nohz_full=3"}
GROUP = "[group g]\nevents = instructions:u"


def interrupts_of_cpu_2(guest):
    """Function calls, which is how a read from another CPU arrives."""
    return int(guest.run("grep IPI1: /proc/interrupts").split()[3])


def test_isolated_cpus_are_left_alone(guest, serve):
    exporter = serve(GROUP, prefix="taskset -c 0-3")
    guest.scrapes("scrape")  # loading wget for the first time interrupts every CPU
    interrupts = interrupts_of_cpu_2(guest)
    scrapes = guest.scrapes("for i in $(seq 5); do scrape; sleep 1; done")
    assert interrupts_of_cpu_2(guest) == interrupts
    assert exporter.counters == 2
    assert labels_of(scrapes[-1], "pmu_cpu_events_total", "cpu") == {"0", "1"}
    assert scrapes[-1].value("pmu_targets_skipped", scope="cpu", reason="isolated") == 2
    allowed = guest.run(f"grep -h Cpus_allowed_list /proc/{exporter.pid}/task/*/status")
    assert set(allowed.splitlines()) == {"Cpus_allowed_list:\t0-1"}


def test_isolated_cpus_are_counted_on_request(guest, serve):
    serve(GROUP, collector="isolated = count")
    interrupts = interrupts_of_cpu_2(guest)
    before, after = guest.scrapes(f"scrape; taskset -c 2 workload loop {BILLION}; scrape")
    assert_within(1, instructions(before, after, cpu=2), BILLION)
    assert interrupts_of_cpu_2(guest) >= interrupts + 2


def test_cgroups_are_counted_on_a_v1_hierarchy(guest, serve):
    guest.run("mount -t cgroup -o perf_event none /sys/fs/cgroup; mkdir /sys/fs/cgroup/job")
    serve(f"[group g]\nevents = {CROWD}\ncgroups = /job")
    # Pinned, because the scheduler may choose the nohz_full CPU, which is not counted.
    before, after = guest.scrapes(f"""scrape; workload loop {BILLION}
                                      in_cgroup job taskset -c 1 workload loop {2 * BILLION}
                                      scrape""")
    assert_within(1, instructions(before, after, "cgroup", cgroup="/job"), 2 * BILLION)
