"""What a new cgroup costs, and what looking for workloads does, on made-up machines."""

import signal
import statistics
import tempfile
import time
from pathlib import Path

import machines
from harness import root_flag
from measure import FRESH, STEADY, Scraper, cpu_microseconds, exporter, table

EVENTS = "cpu-clock context-switches cpu-migrations page-faults"
ROUNDS, RESCAN_SECONDS = 25, 0.15

# What the group of each number counts. Those of one search look through the same workloads.
SEARCHES = {
    "2,000 cgroups of one parent": "cgroups = /system.slice/job{}-*",
    "2,000 cgroups, at any depth": "cgroups = /**/job{}-a.service",
    "2,000 cgroups, by their kind": "workloads = containers",
    "2,000 cgroups that all match": "workloads = services\nmax_targets = 1",
    "5,000 processes": "processes = job{}",
}


def made_up(root, cpus, cgroups, processes=0):
    """Returns the folder of the cgroups' parent."""
    machines.write("sapphirerapids", root, cpus=cpus)
    parent = Path(root, "sys/fs/cgroup/system.slice")
    for number in range(cgroups):
        (parent / f"job{number}-a.service").mkdir(parents=True)
    (parent / f"docker-{'a' * 64}.scope").mkdir()
    parent.with_name("cgroup.procs").touch()
    for pid in range(processes):
        stat = Path(root, f"proc/{pid + 1}/stat")
        stat.parent.mkdir()
        stat.write_text(f"{pid + 1} (job{pid}) S{' 1' * 49}\n")
    return parent


def cost_of(pid, action):
    """With what the exporter does in answer to it, up to when that is done."""
    before = used = cpu_microseconds(pid)
    action()
    while True:
        time.sleep(0.05)
        last, used = used, cpu_microseconds(pid)
        if used == last:
            return used - before


def new_cgroup(root):
    parent = made_up(root, 64, 500)
    config = (f"{FRESH}rescan_interval = 1h\n[group g]\ncgroups = /system.slice/job*\n"
              f"max_targets = 1000\nevents = {EVENTS}")
    with exporter(config, root_flag(root), program=STEADY) as running:
        scraper = Scraper(running.process.pid, running.port)
        rounds = [[cost_of(scraper.pid, action) for action in
                   (scraper.scrape, (parent / f"job{number}-b.service").mkdir, scraper.scrape)]
                  for number in range(ROUNDS)]
    assert scraper.text.count("\npmu_cgroup_info{") == 500 + ROUNDS
    ordinary, opening, after = map(statistics.median, zip(*rounds))
    return [f"{ordinary:,.0f} µs",
            *(f"{cost:,.0f} µs = {cost / ordinary:.2f}" for cost in (after, opening))]


def overdue_rescan(running):
    """The cost of the rescan that a stopped exporter makes when it goes on. It is stopped again."""
    time.sleep(RESCAN_SECONDS)
    cost = cost_of(running.process.pid, lambda: running.process.send_signal(signal.SIGCONT))
    running.process.send_signal(signal.SIGSTOP)
    return cost


def rescans(root, search):
    """For one group and for ten. They take turns, as side by side they would slow each other."""
    def counting(groups):
        sections = "".join(f"[group g{number}]\n{search.format(number)}\nevents = r{number + 1}01\n"
                           for number in range(groups))
        return exporter(f"{FRESH}rescan_interval = {RESCAN_SECONDS * 1000:.0f}ms\n{sections}",
                        root_flag(root), program=STEADY)

    with counting(1) as one, counting(10) as ten:
        for running in one, ten:
            assert all(each.value == 1 for each in running.scrape().select("pmu_targets_counted"))
            running.process.send_signal(signal.SIGSTOP)
        try:
            rounds = [[overdue_rescan(running) for running in (one, ten)] for _ in range(ROUNDS)]
        finally:
            for running in one, ten:
                running.process.send_signal(signal.SIGCONT)
    costs = [statistics.median(each) for each in zip(*rounds)]
    return [*(f"{cost:,.0f} µs" for cost in costs), f"{costs[1] / costs[0]:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table("CPU time with 500 cgroups on 64 CPUs",
              ["An ordinary scrape", "The scrape after a new cgroup", "Taking it up"],
              [new_cgroup(folder)])
    with tempfile.TemporaryDirectory() as folder:
        made_up(folder, 2, 2000, 5000)
        table("CPU time for a rescan", ["Looking through", "One group", "Ten groups", "Ratio"],
              [[name, *rescans(folder, search)] for name, search in SEARCHES.items()])
