"""Runs loads in a guest, and sets what the exporter served beside what the CPUs really did."""

import json
from dataclasses import dataclass

import loads
from description import STATES
from hardware import CPUS
from loads import ASLEEP, BRANCHY, COMPUTE, FETCH, MEMORY

# Each CPU has its own load, as phases and their milliseconds. None repeats within 15 s, so that no
# two intervals are alike. CPU 2's is the cgroup /job, and CPU 3's is the process `service`.
CHANGING = {
    0: [(FETCH, 11300), (ASLEEP, 2100), (COMPUTE, 6700)],
    1: [(COMPUTE, 4900), (MEMORY, 13100), (ASLEEP, 1700), (BRANCHY, 3300)],
    2: [(BRANCHY, 7100), (FETCH, 4300), (ASLEEP, 1500), (MEMORY, 9200), (COMPUTE, 5500)],
    3: [(MEMORY, 3100), (COMPUTE, 8300), (ASLEEP, 900), (FETCH, 6100)],
}

PERCENT = 2  # the drivers stop the counters while they rotate them, and emulation makes that slow
ROUND = 6 * 0.004  # seconds, for six groups with turns of 4 ms

WORKLOADS = {"cgroup": "cgroups = /job", "process": "pid_file = /tmp/load3.pid"}
SECTIONS = {"cpu": "host", "cgroup": "job", "process": "service"}


@dataclass(frozen=True)
class Target:
    """What some series are about."""
    scope: str
    cpu: int  # where its load runs

    def labels(self, machine):
        return {"pmu": machine.pmu_of(self.cpu)} | {
            "cpu": {"cpu": self.cpu}, "cgroup": {"cgroup": "/job"},
            "process": {"process": "service"}}[self.scope]


EACH_CPU = [Target("cpu", cpu) for cpu in CPUS]
CGROUP, PROCESS = Target("cgroup", 2), Target("process", 3)


def sections(**keys):
    """A configuration with these keys for each scope: sections(cpu="presets = basic")."""
    return "".join(f"[group {SECTIONS[scope]}]\n{text}\n{WORKLOADS.get(scope, '')}\n"
                   for scope, text in keys.items())


def start_loads(guest, schedules=CHANGING):
    for cpu, schedule in schedules.items():
        command = f"taskset -c {cpu} load " + " ".join(f"{phase}:{ms}" for phase, ms in schedule)
        pid = guest.start(f"load{cpu}", command)
        if cpu == CGROUP.cpu:
            guest.run(f"echo {pid} >/sys/fs/cgroup/job/cgroup.procs")


class Interval:
    """The time between two scrapes."""

    def __init__(self, machine, before, after, seconds_in_state):
        self.machine, self.before, self.after = machine, before, after
        self.seconds_in_state = seconds_in_state  # for each CPU
        self.seconds = sum(seconds_in_state[0])

    def true(self, name, *cpus):
        """How much of what loads.work() calls `name` happened on these CPUs."""
        return sum(seconds * loads.work(self.machine.core_of(cpu), *state)[name]
                   for cpu in cpus for state, seconds in zip(STATES, self.seconds_in_state[cpu]))

    def assert_counted(self, target, event, name):
        """Returns the error, in percent. A group can miss a change of phase by a round of turns."""
        counted = self.counted(target, "events_total", event=event)
        true = self.true(name, target.cpu)
        peak = max(loads.work(self.machine.core_of(target.cpu), *state)[name] for state in STATES)
        assert abs(counted - true) < true * PERCENT / 100 + peak * ROUND, (target, event)
        return 100 * abs(counted / true - 1)

    def rise(self, family, **labels):
        for page in self.before, self.after:
            problems = [sample.labels for sample in page.select("pmu_event_problem")]
            assert page.select(family, **labels), f"no {family} {labels}; {problems}"
        return self.after.total(family, **labels) - self.before.total(family, **labels)

    def counted(self, target, family, **labels):
        return self.rise(f"pmu_{target.scope}_{family}", **target.labels(self.machine), **labels)

    def coverage(self, target, group):
        return (self.counted(target, "running_seconds_total", event_group=group)
                / self.counted(target, "enabled_seconds_total", event_group=group))


def intervals(guest, script):
    """Runs a script, and returns the intervals between its calls of `sample`."""
    pages = guest.scrapes(f"rm -f /tmp/times; sample() {{ scrape; load >>/tmp/times; }}\n{script}")
    rows = [[int(word) / 1e9 for word in line.split()]
            for line in guest.run("cat /tmp/times").splitlines()]
    spent = [[late - early for early, late in zip(*pair)] for pair in zip(rows, rows[len(CPUS):])]
    return [Interval(guest.machine, before, after, spent[number * len(CPUS):][:len(CPUS)])
            for number, (before, after) in enumerate(zip(pages, pages[1:]))]


def every_15_s(count):
    """A script. It waits first, so that every group has run by the first scrape."""
    return f"sleep 3; sample; for i in $(seq {count}); do sleep 15; sample; done"


def run_json(guest, command):
    """What a command of the exporter prints with --json, whatever its status."""
    return json.loads(guest.run(f"pmu-exporter {command} --json 2>/dev/null || true"))
