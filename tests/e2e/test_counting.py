"""The main job, on the real kernel."""

import gzip
import os
import resource
import shutil
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_strictly

from harness import Scrape, direct, require, wait_for
from kernel import (CALL, CPUS, Worker, perf_count, require_root, tracepoints, with_tracefs,
                    worker_command)
from prometheus import Prometheus, job

FRESH = "[collector]\nmin_interval = 0\n"
ONLINE = os.sysconf("SC_NPROCESSORS_ONLN")


@pytest.fixture(autouse=True)
def root():
    require_root()


def test_known_calls_on_one_cpu_are_counted_exactly_as_perf_counts_them(serve):
    exporter = serve(f"{FRESH}[group g]\nevents = {CALL}", prefix=with_tracefs())
    cpu = CPUS[-1]
    before = exporter.scrape()
    by_perf = perf_count("-C", cpu, "--", *worker_command(f"pin {cpu}", "calls 123456"))
    after = exporter.scrape()

    def rise(**labels):
        return (after.total("pmu_cpu_events_total", event=CALL, pmu="tracepoint", **labels)
                - before.total("pmu_cpu_events_total", event=CALL, pmu="tracepoint", **labels))
    assert rise(cpu=cpu) == rise() == by_perf == 123456


def test_prometheus_sees_one_second_of_cpu_clock_a_second_on_each_cpu(serve, tmp_path):
    exporter = serve(None)
    clock = 'pmu_cpu_seconds_total{event="cpu-clock"}'
    with Prometheus(tmp_path, job(exporter.port)) as prometheus:
        prometheus.wait(f"count_over_time({clock}[1m]) >= 8")
        rates = prometheus.query(f"rate({clock}[6s])")
    assert [rate for _, rate in rates] == pytest.approx([1] * ONLINE, abs=0.1)


def fetch(exporter, **headers):
    with direct.open(urllib.request.Request(exporter.url, headers=headers), timeout=10) as response:
        return response.read()


def assert_well_formed(exporter):
    require(shutil.which("promtool"), "promtool is not installed")
    text = gzip.decompress(fetch(exporter, **{"Accept-Encoding": "gzip"})).decode()
    lint = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True,
                          text=True)
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")
    strict = fetch(exporter, Accept="application/openmetrics-text;version=1.0.0").decode()
    strict_samples = [sample for family in parse_strictly(strict) for sample in family.samples]
    for samples in (Scrape(text).samples, strict_samples):
        series = [(sample.name, *sorted(sample.labels.items())) for sample in samples]
        assert len(series) == len(set(series)) > 20


def test_output_is_well_formed(serve):
    config = ('[collector]\nraw = on\n[group a]\npresets = basic, system\n'
              'events = cs, sched:sched_wak*, no.such-event\n[group b]\nevents = cs, cycles')
    assert_well_formed(serve(config, prefix=with_tracefs()))


def test_every_processor_is_counted_when_started_on_one(serve):
    exporter = serve(None, prefix=["taskset", "-c", CPUS[-1]])
    assert len(exporter.scrape().select("pmu_cpu_seconds_total", event="cpu-clock")) == ONLINE


def test_two_thousand_counters_raise_the_soft_limit_and_are_scraped(serve):
    # Each section repeats the events in a kernel group of its own, beside one that is new.
    names = tracepoints("syscalls")
    shared, sections = names[:100], -(-2000 // (100 * ONLINE))
    config = "".join(f"[group g{i}]\ntogether = yes\nevents = {' '.join(shared)} {names[100 + i]}\n"
                     for i in range(sections))
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    exporter = serve(config, prefix=["prlimit", f"--nofile=1024:{hard}", *with_tracefs()])
    assert exporter.descriptors > 2000
    for _ in range(3):
        scrape = exporter.scrape()
        assert scrape.total("pmu_event_up") == 100 + sections
        assert len(scrape.select("pmu_cpu_events_total")) == (100 + sections) * ONLINE
    assert abs(scrape.value("process_open_fds") - exporter.descriptors) <= 2


def test_hard_limit_that_is_too_low_is_named_and_http_keeps_working(serve):
    events = tracepoints("syscalls")[:60]
    exporter = serve(f"[group g]\nevents = {' '.join(events)}",
                     prefix=["prlimit", "--nofile=100:100", *with_tracefs()])
    assert f"{60 * ONLINE} counters" in exporter.log and "the hard limit is 100" in exporter.log
    scrape = exporter.scrape()
    assert len(scrape.select("pmu_cpu_events_total")) == 60
    assert scrape.value("pmu_targets_skipped", reason="descriptors") == ONLINE - 1


def test_time_stamp_counter_agrees_with_perf(serve):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("only x86 has the msr PMU")
    require(shutil.which("perf"), "perf is not installed")
    exporter = serve("[group g]\nevents = msr/tsc/\nmode = user")
    report = subprocess.run(["perf", "stat", "-x,", "-C", str(CPUS[0]), "-e", "msr/tsc/", "sleep",
                             "0.5"], capture_output=True, text=True, check=True).stderr
    ticks, _, _, nanoseconds = report.split(",")[:4]
    scrape = exporter.scrape()
    hertz = (scrape.value("pmu_cpu_events_total", event="tsc", pmu="msr", cpu=CPUS[0])
             / scrape.value("pmu_cpu_enabled_seconds_total", cpu=CPUS[0]))
    assert hertz == pytest.approx(int(ticks) / int(nanoseconds) * 1e9, rel=0.01)


def test_twenty_reloads_under_load_lose_no_count_and_leak_no_descriptor(serve):
    others = ["syscalls:sys_enter_sync", "cs", "syscalls:sys_enter_acct"]
    configs = [f"{FRESH}[group g]\nevents = {others[0]}, {CALL}, {others[2]}",
               f"{FRESH}[group g]\nevents = {CALL}, {others[1]}",
               f"{FRESH}[group h]\nevents = {others[2]}\n[group i]\nevents = {CALL}"]
    exporter = serve(configs[0], prefix=with_tracefs())
    totals, done = [], threading.Event()

    def scrape_until_done():
        while not done.wait(0.01):
            totals.append(exporter.scrape().total("pmu_cpu_events_total", event=CALL))

    def settled_descriptors():
        return min(exporter.scrape().value("process_open_fds") for _ in range(5))

    for config in configs[1:] + configs[:1]:
        exporter.reload(config)
    descriptors = settled_descriptors()
    scraper = threading.Thread(target=scrape_until_done)
    scraper.start()
    with Worker() as worker:
        try:
            worker.tell("until_told")
            for reload in range(1, 22):
                exporter.reload(configs[reload % 3])
        finally:
            done.set()
            scraper.join()
        made = worker.do("calls 0")
    assert exporter.scrape().total("pmu_cpu_events_total", event=CALL) == made
    assert totals == sorted(totals)
    assert settled_descriptors() == descriptors


def test_bad_reload_leaves_the_old_configuration_serving(serve):
    exporter = serve("[group g]\nevents = cs")
    exporter.reload("[group g]\nevnts = faults")
    assert 'pmu.ini:2: ' in exporter.log
    scrape = exporter.scrape()
    assert scrape.value("pmu_exporter_config_last_reload_successful") == 0
    assert scrape.value("pmu_event_up", event="context-switches") == 1
    exporter.reload("[group g]\nevents = faults")
    scrape = exporter.scrape()
    assert scrape.value("pmu_exporter_config_last_reload_successful") == 1
    assert [sample.labels["event"] for sample in scrape.select("pmu_event_up")] == ["page-faults"]


def test_threads_keep_off_isolated_cpus(serve, tmp_path):
    if len(CPUS) < 2:
        pytest.skip("isolating a CPU takes two")
    folder = tmp_path / "sys/devices/system/cpu"
    folder.mkdir(parents=True)
    (folder / "online").write_text(",".join(map(str, CPUS)))
    (folder / "nohz_full").write_text(str(CPUS[-1]))
    exporter = serve("[group g]\nevents = cs", f"--path.rootfs={tmp_path}")
    wait_for(lambda: exporter.scrape().select("pmu_cpu_events_total"), "counts")
    assert not exporter.scrape().select("pmu_cpu_events_total", cpu=CPUS[-1])
    for thread in os.listdir(f"/proc/{exporter.process.pid}/task"):
        assert CPUS[-1] not in os.sched_getaffinity(int(thread))
