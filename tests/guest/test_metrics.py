"""Formulas and `stat`, on a CPU that takes exactly two cycles at 1 GHz for each instruction."""

import json

import pytest

from counts import BILLION, STARVE, assert_within, fillers, listed
from guest import as_user

MACHINE = {"cpus": 1, "clock": ("-icount", "shift=1,sleep=off")}


def stat(guest, arguments, prefix=""):
    """The report, its values by name, and the warnings."""
    report = json.loads(guest.run(f"{prefix} pmu-exporter stat --json {arguments} 2>/tmp/errors"))
    values = {row.get("event") or row["metric"]: row["value"]
              for row in report["events"] + report["metrics"]}
    return report, values, guest.run("cat /tmp/errors")


@pytest.mark.parametrize("others", [0, 23])
def test_the_ipc_of_a_known_loop_is_right(guest, serve, others):
    events = listed(["cycles", *fillers(others)])
    serve(f"[group g]\npresets = basic\nmode = user\nevents = {events}")
    scrape, = guest.scrapes(f"workload loop {BILLION}; scrape")
    assert_within(0.1, scrape.value("pmu_cpu_metric", metric="ipc", mode="user"), 0.5)


def test_a_formula_over_time_gives_the_clock_rate(guest, serve):
    serve("[group g]\nmetrics = hertz\n[metric hertz]\nexpr = cycles / duration_time\nwindow = 1s")
    scrape, = guest.scrapes(f"workload loop {2 * BILLION}; scrape")
    assert_within(0.1, scrape.value("pmu_cpu_metric", metric="hertz"), 1e9)


def test_there_is_no_ipc_while_instructions_starve_although_cycles_have_their_counter(guest, serve):
    serve("[group g]\nmetrics = ipc\n[group c]\nevents = cycles\npinned = true")
    assert guest.scrapes("sleep 1; scrape")[0].select("pmu_cpu_metric", metric="ipc")
    guest.start("rival", "workload pin 0 6")
    scrape, = guest.scrapes(f"{STARVE}; scrape")
    assert scrape.select("pmu_cpu_events_total", event="cycles")
    assert not scrape.select("pmu_cpu_metric")


def test_stat_counts_a_command_with_its_children_and_their_threads(guest):
    loop = f"workload loop {BILLION} 4"
    _, values, _ = stat(guest, f"-e instructions:u -m ipc -- sh -c '{loop}; {loop}; true'")
    assert_within(0.01, values["instructions:u"], 2 * BILLION)
    assert_within(0.1, values["ipc"], 0.5)


def test_stat_scales_multiplexed_counts_and_shows_their_coverage(guest):
    events = ",".join(["instructions:u", *fillers(23)])
    report, values, _ = stat(guest, f"-e {events} -- workload loop {BILLION}")
    assert_within(1, values["instructions:u"], BILLION)
    assert [row["coverage"] for row in report["events"]] == pytest.approx([0.25] * 24, abs=0.01)


def test_an_unprivileged_user_measures_their_command_and_is_told_it_is_user_mode(guest):
    guest.run("sysctl -w kernel.perf_event_paranoid=2")
    report, values, warnings = stat(guest, f"-- workload loop {BILLION} 4", prefix=as_user())
    assert report["user_mode_only"] and "user mode only" in warnings
    assert_within(0.01, values["instructions:u"], BILLION)
    assert_within(0.1, values["ipc"], 0.5)
    assert values.get("context-switches") is None, "in user mode it would be a false zero"
    assert "context-switches" in warnings
