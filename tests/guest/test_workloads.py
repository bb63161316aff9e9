"""Attribution to cgroups and processes, on one CPU that they compete for."""

import pytest

from counts import (BILLION, CROWD, MOUNT_CGROUP2, STARVE, assert_within, coverage,
                    events_that_are, instructions)

MACHINE = {"cpus": 1}
WORK = {"light": 2 * BILLION, "heavy": 5 * BILLION}
ALONE_AND_CROWDED = pytest.mark.parametrize(
    "events, percent, share", [("instructions:u", 0.01, 1), (CROWD, 1, 0.25)],
    ids=["alone", "multiplexed"])


@ALONE_AND_CROWDED
def test_two_cgroups_are_each_given_their_own_instructions(guest, serve, events, percent, share):
    guest.run(f"{MOUNT_CGROUP2}; cd /sys/fs/cgroup; mkdir light heavy heavy/child")
    serve(f"[group g]\nevents = {events}\ncgroups = /*")
    before, after = guest.scrapes(f"""scrape
        in_cgroup light workload loop {WORK['light']} 2 &
        in_cgroup heavy/child workload loop {WORK['heavy']} 4
        wait; scrape""")
    for name, work in WORK.items():
        assert_within(percent, instructions(before, after, "cgroup", cgroup=f"/{name}"), work)
        assert coverage(before, after, "cgroup", cgroup=f"/{name}") == pytest.approx(share, rel=0.5)


@ALONE_AND_CROWDED
def test_two_threaded_processes_are_each_given_their_own(guest, serve, events, percent, share):
    guest.run("cp /usr/bin/workload /run/light; cp /usr/bin/workload /run/heavy")
    pids = [guest.start(name, f"/run/{name} gated {work} 4") for name, work in WORK.items()]
    serve("".join(f"[group {name}]\nevents = {events}\nprocesses = {name}\n" for name in WORK))
    before, after = guest.scrapes(f"""scrape; kill -USR1 {pids[0]} {pids[1]}
        await 'grep -q done /tmp/light.log && grep -q done /tmp/heavy.log'; scrape""")
    for name, work in WORK.items():
        assert_within(percent, instructions(before, after, "process", process=name), work)
    times = [after.total(f"pmu_process_{time}_seconds_total") for time in ("running", "enabled")]
    assert times[0] / times[1] == pytest.approx(share, abs=0.02)


def test_an_idle_cgroup_is_a_true_zero_and_is_not_scaled_up(guest, serve):
    guest.run(f"{MOUNT_CGROUP2}; mkdir /sys/fs/cgroup/idle")
    serve(f"[group g]\nevents = {CROWD}\ncgroups = /idle")
    idle, after = guest.scrapes(f"""workload loop {BILLION}; {STARVE}; scrape
        in_cgroup idle workload loop {BILLION}; {STARVE}; scrape""")
    assert idle.value("pmu_cgroup_events_total", event="instructions:u", cgroup="/idle") == 0
    assert not events_that_are(0, idle) and not events_that_are(0, after)
    assert_within(1, instructions(idle, after, "cgroup"), BILLION)


def test_a_cgroup_that_is_made_again_continues_its_total(guest, serve):
    guest.run(f"{MOUNT_CGROUP2}; mkdir /sys/fs/cgroup/service")
    serve("[group g]\nevents = instructions:u\ncgroups = /service")
    before, after = guest.scrapes(f"""scrape; in_cgroup service workload loop {BILLION}
        rmdir /sys/fs/cgroup/service; mkdir /sys/fs/cgroup/service; sleep 1.1
        in_cgroup service workload loop {BILLION}; scrape""")
    assert_within(0.01, instructions(before, after, "cgroup"), 2 * BILLION)
