"""Presets and formulas through the whole program, on made-up machines and the simulated PMU."""

import json
import shutil

import pytest

from harness import MACHINES, root_flag, run, simulated, wait_for

PRESETS = "basic, system, topdown, cache, tlb, branch, frequency, memory, power"
TOPDOWN = "[collector]\ncpus = 0\nmin_interval = 0\n[group a]\npresets = topdown\n"
ALL_MACHINES = sorted(path.name for path in MACHINES.iterdir())


def rates(counts):
    """A scenario with counters for everything, in which each count takes a second."""
    return "\n".join(["counters * 32 3", *(f"rate * {event} {count}"
                                           for event, count in counts.items())])


def slots_of(page, **labels):
    return {sample.labels["category"]: sample.value
            for sample in page.select("pmu_cpu_topdown_slots_total", **labels)}


def percentages(exporter, **labels):
    slots = wait_for(lambda: (slots := slots_of(exporter.scrape(), **labels))
                     and sum(slots.values()) > 1e6 and slots, "slots")
    return {category: 100 * value / sum(slots.values()) for category, value in slots.items()}


def plan(tmp_path, machine, config, scenario=""):
    (tmp_path / "pmu.ini").write_text(config)
    result = run("check", "--json", "-c", tmp_path / "pmu.ini", root_flag(machine),
                 **simulated(scenario))
    return result.returncode, json.loads(result.stdout)


def wait_for_metric(exporter, name, expected, family="pmu_cpu_metric", **labels):
    """A rate over a short first window may be off on a loaded machine, so this waits."""
    wait_for(lambda: exporter.scrape().value(family, metric=name, **labels)
             == pytest.approx(expected, rel=0.005), f"{name} to be {expected}")


def slot_counts(slots, retiring, frontend, backend, bad_speculation):
    """The general events at the shares of perf's topdown-*, which do not quite add up."""
    scale = slots / (retiring + frontend + backend + bad_speculation)
    return {"0x1a4": slots, "0x2c2": retiring * scale, "0x19c": frontend * scale,
            "0x2a4": backend * scale}


# The output of perf stat, from the Linux perf mailing list and elsewhere. The Skylake run had two
# groups, each with its own cycles; so had each of Zen 4's counts, which are divided by theirs.
@pytest.mark.parametrize("machine, counts, printed", [
    ("sapphirerapids",
     slot_counts(3245820, 564859, 1370999, 603271, 744874) | {"0x10ad": 12661},
     {"frontend_bound": 41.4, "backend_bound": 18.4, "retiring": 17.2, "bad_speculation": 23.1}),
    ("tigerlake",
     slot_counts(998790, 144922, 411266, 258510, 184090) | {"0x100d": 2585, "0x104010d": 3434},
     {"frontend_bound": 40.9, "backend_bound": 27.6, "retiring": 14.5, "bad_speculation": 17.0}),
    ("skylake",
     {"cycles": 9553472893, "0x23c": 49591815, "0x13c": 49576109, "0x2c2": 22893372651,
      "0x10e": 24180375299, "0x20010d": 228406003},
     {"retiring": 59.9, "bad_speculation": 4.6}),
    ("skylake",
     {"cycles": 9538354333, "0x23c": 49559962, "0x13c": 49562300, "0x19c": 10735205084,
      "0x10e": 24207967071, "0x20010d": 228798426},
     {"frontend_bound": 28.1, "backend_bound": 7.2}),
    ("zen4",
     {"0x7aa": 74722674738 / 29.557874567, "0xc1": 64382628404 / 29.557874567,
      "0x1000060a0": 87109879 / 29.522675914, "0x1000001a0": 99571510280 / 29.508518726,
      "0x100001ea0": 2964589640 / 29.528187809},
     {"bad_speculation": 5.8, "retiring": 36.3, "smt_contention": 0.0, "frontend_bound": 56.2,
      "backend_bound": 1.7}),
])
def test_published_run_gives_its_printed_percentages(simulate, machine, counts, printed):
    shares = percentages(simulate(machine, rates(counts), TOPDOWN))
    assert {category: shares[category] for category in printed} == pytest.approx(printed, abs=0.1)


def test_each_type_of_core_has_its_own_formulas(simulate):
    counts = {"0x1a4": 6e9, "0x2c2": 3e9, "0x19c": 1e9, "0x2a4": 1e9, "0x10ad": 0,
              "cycles": 1e9, "0xc2": 1e9, "0x71": 1e9, "0x74": 1e9}
    exporter = simulate("alderlake", rates(counts), TOPDOWN.replace("cpus = 0", "cpus = 0,8"))
    assert percentages(exporter, pmu="cpu_core")["retiring"] == pytest.approx(50, abs=0.1)
    assert percentages(exporter, pmu="cpu_atom")["bad_speculation"] == pytest.approx(40, abs=0.1)


def test_slots_never_fall_when_turns_make_a_difference_negative(simulate):
    # Dispatched equals retired, and two counters cannot hold the inputs of level 2 together.
    exporter = simulate("zen4", "counters cpu 2 0\nbursts 5\nrate cpu * 1e9", TOPDOWN)
    latest, rises = {}, []

    def has_risen_often():
        for sample in exporter.scrape().samples:
            if "topdown" in sample.name:
                key = (sample.labels["category"], sample.labels.get("detail"))
                assert sample.value >= latest.get(key, 0)
                rises.extend([key] * (sample.value > latest.get(key, 0)))
                latest[key] = sample.value
        return len(latest) == 13 and rises.count(("retiring", None)) >= 20
    wait_for(has_risen_often, "twenty readings")


def test_level_1_is_whole_or_absent(simulate):
    config = TOPDOWN + "events = instructions\n"
    exporter = simulate("skylake", "refuse cpu 0x20010d permission", config)
    wait_for(lambda: (exporter.scrape().value("pmu_cpu_events_total") or 0) > 2e5, "counts")
    page = exporter.scrape()
    assert not [sample for sample in page.samples if "topdown" in sample.name]
    assert page.value("pmu_event_problem", event="topdown", reason="permission") == 1


@pytest.mark.parametrize("machine", ALL_MACHINES)
def test_every_preset_plans_and_what_is_lacking_is_only_reported(tmp_path, machine):
    status, result = plan(tmp_path, machine, f"[group a]\npresets = {PRESETS}\n")
    assert status == 0, result["errors"]
    # A preset may be lacking as a whole, but it never asks for an event that is not there.
    lacking = {omission["name"] for omission in result["omitted"]}
    assert {omission["reason"] for omission in result["omitted"]} <= {"unsupported"}
    if machine != "no_pmu":
        assert lacking <= {"topdown", "frequency", "memory", "power"}
    assert ("topdown" in lacking) == (machine in {"no_pmu", "zen3", "neoverse_n1", "big_little"})


@pytest.mark.parametrize("machine, pmu, event", [
    ("sapphirerapids", "uncore_imc_0", "memory-reads"),
    ("graniterapids", "uncore_imc_0", "memory-reads-sch*"),
    ("zen4", "amd_umc_0", "memory-reads"),
])
def test_each_read_from_memory_is_a_cache_line(simulate, machine, pmu, event):
    exporter = simulate(machine, f"rate * {event} 1e6", "[group a]\npresets = memory\n")
    halves = 2 if machine == "graniterapids" else 1
    wait_for_metric(exporter, "memory_read_bytes_per_second", halves * 64e6, "pmu_uncore_metric",
                    pmu=pmu, package=0)


@pytest.mark.parametrize("machine, counts", [
    ("skylake", {"cycles": 3e8, "ref-cycles": 2e8}),
    ("zen3", {"aperf": 3e8, "mperf": 2e8}),
    ("zen5", {"cycles": 3e8, "0x100000120": 2e8}),
])
def test_mostly_idle_cpu_shows_its_full_clock(simulate, machine, counts):
    exporter = simulate(machine, rates(counts), "[group a]\npresets = frequency\n")
    # The made-up machines' time stamp counter runs at 2 GHz.
    wait_for_metric(exporter, "frequency_hertz", 3e9, cpu=0)


def test_power_is_in_watts(simulate):
    # The kernel counts energy in units of 2^-32 joules.
    exporter = simulate("sapphirerapids", f"rate power energy-pkg {150 * 2**32}",
                        "[group a]\npresets = power\n")
    wait_for_metric(exporter, "package_watts", 150, "pmu_uncore_metric", package=0)


def test_has_event_asks_about_this_machine(simulate):
    exporter = simulate("zen4", "", "[group a]\nmetrics = m\n[metric m]\nexpr = cycles / cycles"
                        " + 2 * has_event(msr@aperf@) + 4 * has_event(uncore_imc@cas_count_read@)")
    wait_for_metric(exporter, "m", 3, cpu=0)


def opened_events(result):
    return {event for group in result["groups"] for event in group["events"]}


def test_stalled_cycles_are_asked_for_only_where_sysfs_lists_them(tmp_path):
    _, result = plan(tmp_path, "zen3", "[group a]\npresets = topdown\n")
    assert opened_events(result) == {"cycles", "stalled-cycles-frontend"}
    assert [omission["name"] for omission in result["omitted"]] == ["topdown"]


def test_memory_is_counted_where_linux_6_1_names_no_event_of_the_controllers(tmp_path):
    root = shutil.copytree(MACHINES / "sapphirerapids", tmp_path / "root")
    for events in root.glob("sys/bus/event_source/devices/uncore_imc_?/events"):
        shutil.rmtree(events)
    _, result = plan(tmp_path, root, "[group a]\npresets = memory\n")
    assert opened_events(result) == {"memory-reads", "memory-writes"}


def test_unknown_hybrid_counts_each_type_of_core_with_its_own_events(tmp_path):
    root = shutil.copytree(MACHINES / "lunarlake", tmp_path / "root")
    cpuinfo = root / "proc/cpuinfo"
    cpuinfo.write_text(cpuinfo.read_text().replace(f": {0xbd}\n", f": {0xcc}\n"))  # Panther Lake
    _, result = plan(tmp_path, root, "[group a]\npresets = topdown\n")
    assert {group["pmu"]: set(group["events"]) for group in result["groups"]} == {
        "cpu_core": {"r1a4", "r2a4", "r19c", "r2c2"},
        "cpu_atom": {f"topdown-{name}" for name in ("retiring", "bad-spec", "fe-bound", "be-bound")}
    }
