"""The drivers themselves: that they took the emulated machine for what it is meant to be, and that
they keep the contract that the simulator keeps."""

import pytest

import loads
from loads import COMPUTE
from measure import CGROUP, intervals, sections, start_loads

BRANCHES = 4  # the generic event, for which no CPU has a fixed counter


def test_driver_binds_without_complaint(guest):
    log = guest.run("dmesg")
    vendor = "Intel" if guest.machine.vendor == "GenuineIntel" else "AMD"
    assert f"{vendor} PMU driver" in log
    assert ("NMI watchdog: Enabled" in log) != guest.machine.is_guest
    for complaint in "WARNING:", "unchecked MSR access", "NMI received for unknown reason":
        assert complaint not in log, log


def test_driver_keeps_the_backend_contract(guest):
    machine = guest.machine
    counters = machine.counters + (2 if machine.efficiency_core else 0)
    if machine.vendor == "AuthenticAMD" and not machine.is_guest:
        counters -= 1  # the watchdog's
    output = guest.run(f"CI=true backend-contract {counters} {BRANCHES} 2>&1")
    assert output.count("[  PASSED  ]") == 2 and "SKIPPED" not in output, output


@pytest.mark.parametrize("keys", ["events = instructions", "presets = basic, topdown"])
@pytest.mark.machines("spr", "spr-2s", "zen4")
def test_busy_cgroup_counts_from_its_first_scrape(guest, serve, keys):
    """The cgroup is on its CPU when its groups open, and never leaves it."""
    start_loads(guest, {CGROUP.cpu: [(COMPUTE, 1000)]})
    guest.write("/tmp/first.ini", "[collector]\nmin_interval = 0\n" + sections(cgroup=keys))
    rate = loads.work(guest.machine.core, COMPUTE, False)["instructions"]
    for _ in range(5):
        interval, = intervals(guest, """
            pmu-exporter -c /tmp/first.ini 2>/tmp/first.log & exporter=$!
            await 'grep -q serving /tmp/first.log'
            sleep 0.3; sample; sleep 0.3; sample; kill $exporter; wait; rm /tmp/first.log""")
        first = interval.before.value("pmu_cgroup_events_total", event="instructions")
        assert first > 0.3 * rate
        assert interval.counted(CGROUP, "events_total", event="instructions") == pytest.approx(
            interval.true("instructions", CGROUP.cpu), rel=0.1)
