"""The exporter beside node_exporter, on the same events."""

import collections
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

from harness import Scrape, free_port, wait_for
from kernel import tracepoints, with_tracefs
from measure import FRESH, Scraper, exporter, median_costs, resident_mib, table

PEERS_OWN = "page-faults minor-faults major-faults context-switches cpu-migrations"
TRACED_SCRAPES = 20


@contextmanager
def peer(events):
    port = free_port()
    process = subprocess.Popen(
        ["unshare", "-m", "sh", "-c", 'mount -t debugfs none /sys/kernel/debug; exec "$@"', "-",
         "prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}", "--log.level=error",
         "--collector.disable-defaults", "--collector.perf", "--web.disable-exporter-metrics",
         *(f"--collector.perf.tracepoint={event}" for event in events)])

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    try:
        wait_for(listening, "node_exporter", timeout=120)
        yield Scraper(process.pid, port)
    finally:
        process.terminate()
        process.wait()


def system_calls(scraper):
    """For one scrape: the reads of counters, the calls behind process_*, and the rest by name."""
    with tempfile.NamedTemporaryFile("r") as trace:
        strace = subprocess.Popen(["strace", "-qqfy", "-o", trace.name, "-p", str(scraper.pid)])
        time.sleep(1)
        for _ in range(TRACED_SCRAPES):
            scraper.scrape()
            time.sleep(0.01)
        strace.terminate()
        strace.wait()
        calls = re.findall(r"^\d+ +(\w+)\((.*)", trace.read(), re.MULTILINE)
    kinds = collections.Counter(
        "counters" if "perf_event" in arguments
        else "process" if re.search("/proc/|RLIMIT|PROCESS_CPUTIME", arguments) else "other"
        for _, arguments in calls)
    return {kind: round(count / TRACED_SCRAPES) for kind, count in kinds.items()}


def compare(count):
    events = tracepoints("syscalls")[:count]
    config = f"{FRESH}rescan_interval = 1h\n[group g]\nevents = {PEERS_OWN} {' '.join(events)}"
    with exporter(config, prefix=with_tracefs()) as running, peer(events) as theirs:
        ours = Scraper(running.process.pid, running.port)
        our_cost, their_cost = median_costs([ours, theirs])
        our_memory, their_memory = resident_mib(ours.pid), resident_mib(theirs.pid)
        calls = system_calls(ours)
    scrape = Scrape(ours.text)
    assert scrape.total("pmu_event_up") == count + len(PEERS_OWN.split())
    assert theirs.text.count("\nnode_perf_syscalls_") >= count
    occurred = {sample.labels["event"] for sample in scrape.select("pmu_cpu_events_total")
                if sample.value}
    return [len(set(events) - occurred), f"{ours.series} / {theirs.series}",
            f"{our_cost:,.0f} / {their_cost:,.0f} µs = 1/{their_cost / our_cost:.1f}",
            f"{our_memory:.1f} / {their_memory:.1f} MiB = {our_memory / their_memory:.2f}",
            f"{len(ours.body):,} / {len(theirs.body):,}",
            f"{calls['counters']} reads of {scrape.value('pmu_exporter_open_groups'):.0f} groups, "
            f"{calls['other']} more, {calls['process']} for process_*"]


table("pmu-exporter / node_exporter",
      ["Tracepoints", "Still 0", "Series", "CPU for a scrape", "Resident memory", "Bytes sent",
       "Our system calls"],
      [[count, *compare(count)] for count in (100, 500)])
