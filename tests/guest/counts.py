"""What the guest's tests ask of a run of scrapes."""

import pytest

BILLION = 10**9
GENERAL_COUNTERS = 6  # of QEMU's PMU, which also has a cycle counter

# Longer than the 2 s after which a group that does not run is withheld, plus a rescan.
STARVE = "sleep 4"

MOUNT_CGROUP2 = """mount -t cgroup2 none /sys/fs/cgroup
                   echo +pids >/sys/fs/cgroup/cgroup.subtree_control"""


def fillers(count, first=0):
    """Raw events that QEMU does not implement: each takes a counter, and reads 0."""
    return [f"r{0x300 + number:x}" for number in range(first, first + count)]


def listed(events):
    return ", ".join(events)


CROWD = listed(["instructions:u", *fillers(23)])


def rise(before, after, name, **labels):
    assert after.select(name, **labels), f"no {name} {labels} in:\n{after.text}"
    return after.total(name, **labels) - before.total(name, **labels)


def instructions(before, after, scope="cpu", **labels):
    return rise(before, after, f"pmu_{scope}_events_total", event="instructions:u", **labels)


def coverage(before, after, scope="cpu", **labels):
    """The share of the time for which instructions:u had a counter."""
    state, = after.select("pmu_event_up", event="instructions:u", scope=scope)
    labels["event_group"] = state.labels["event_group"]
    return (rise(before, after, f"pmu_{scope}_running_seconds_total", **labels)
            / rise(before, after, f"pmu_{scope}_enabled_seconds_total", **labels))


def events_that_are(up, scrape):
    return {sample.labels["event"] for sample in scrape.select("pmu_event_up")
            if sample.value == up}


def labels_of(scrape, name, label, **labels):
    return {sample.labels[label] for sample in scrape.select(name, **labels)}


def assert_within(percent, counted, true):
    """Prints the error too: `scripts/test guest -- -sv` is how docs/accuracy.md gets its table."""
    print(f" [{counted:.10g} for {true:.10g}: {100 * (counted - true) / true:+.4f}%]", end="")
    assert counted == pytest.approx(true, rel=percent / 100)


def assert_no_total_falls(scrapes):
    latest = {}
    for scrape in scrapes:
        for sample in scrape.samples:
            if sample.name.endswith("_total"):
                series = sample.name, tuple(sorted(sample.labels.items()))
                assert sample.value >= latest.get(series, 0), series
                latest[series] = sample.value
    assert latest
