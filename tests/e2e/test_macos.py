"""The macOS program, built for Linux against the stand-ins for kperf and sysctl."""

import errno
import json
import os
import plistlib

import pytest

from harness import BUILD, SOURCE, run, wait_for

PROGRAM = BUILD / "tests" / "pmu-exporter-macos"
CHIP = SOURCE / "tests" / "apple" / "chip.plist"
MACOS_15 = {**os.environ, "kern.version": "Darwin Kernel Version 24.0.0: root:xnu-11215.1.10~2"}


def chip():
    return plistlib.loads(CHIP.read_bytes())


def make_root(folder, database):
    kpep = folder / "mac" / "usr" / "share" / "kpep"
    kpep.mkdir(parents=True)
    (kpep / "cpu_100000c_2_1b588bb3.plist").write_bytes(
        plistlib.dumps(database, fmt=plistlib.FMT_BINARY))
    return f"--path.rootfs={folder / 'mac'}"


@pytest.fixture
def root(tmp_path):
    return make_root(tmp_path, chip())


def describe(event, *flags, program=PROGRAM, **options):
    result = run("describe", "--json", event, *flags, program=program, **options)
    assert result.returncode == 0, result.stderr
    [encoding] = json.loads(result.stdout)
    return encoding


def scrape_with(exporter, name, **labels):
    return wait_for(lambda: (page := exporter.scrape()).select(name, **labels) and page, name)


def test_built_in_configuration_counts_on_both_types_of_core(serve, root):
    page = scrape_with(serve(None, root, program=PROGRAM), "pmu_cpu_metric", metric="ipc")
    # The stand-in counts each event in proportion to its number.
    assert page.value("pmu_cpu_metric", metric="ipc", cpu=7) == pytest.approx(140 / 2)
    assert page.value("pmu_cpu_metric", metric="branch_miss_ratio", cpu=0) == pytest.approx(
        203 / 141)
    assert len(page.select("pmu_cpu_info", core_type="efficiency")) == 4
    assert page.value("pmu_event_problem", event="page-faults", reason="unsupported") == 1


def test_events_that_cannot_see_the_kernel_are_labelled_and_ratios_do_not_mix(serve, root):
    exporter = serve("[group a]\npresets = basic, cache, tlb", root, program=PROGRAM, env=MACOS_15)
    page = scrape_with(exporter, "pmu_cpu_metric", metric="dtlb_mpki")
    assert {sample.labels["event"] for sample in page.select("pmu_cpu_events_total")} == {
        "cycles", "instructions", "branches:u", "branch-misses:u", "cache-misses:u",
        "l1d-misses:u", "l1i-misses:u", "dtlb-walks:u", "itlb-walks:u"}
    assert page.value("pmu_cpu_metric", metric="dtlb_mpki", cpu=0) == pytest.approx(1000 * 11 / 140)
    assert page.value("pmu_cpu_metric", metric="ipc", cpu=0) == pytest.approx(140 / 2)


def test_rotated_counts_are_scaled_to_the_whole_time(serve, root):
    exporter = serve("[group a]\nevents = branches, branch-misses, INST_BRANCH_TAKEN, INST_ALL",
                     root, program=PROGRAM)

    def is_scaled():
        page = exporter.scrape()
        enabled = page.value("pmu_cpu_enabled_seconds_total", cpu=0, event_group="a") or 0
        running = page.select("pmu_cpu_running_seconds_total", cpu=0)
        return (len(running) == 2 and all(0.1 < each.value < 0.7 * enabled for each in running)
                and all(page.value("pmu_cpu_events_total", cpu=0, event=event)
                        == pytest.approx(4 * number * enabled * 1e9, rel=0.02)
                        for event, number in [("branches", 141), ("INST_ALL", 140)]))
    wait_for(is_scaled, "two groups that share the time, with totals for all of it")


def test_cgroups_and_processes_are_unsupported_and_stop_nothing(serve, root):
    exporter = serve("[group a]\nevents = cycles\n[group b]\nevents = cycles\ncgroups = /*\n"
                     "[group c]\nevents = cycles\nprocesses = sh", root, program=PROGRAM)
    page = scrape_with(exporter, "pmu_cpu_events_total")
    for scope in "cgroup", "process":
        assert page.value("pmu_event_problem", scope=scope, reason="unsupported") == 1


@pytest.mark.parametrize("change, message", [
    ({"KPERF_REFUSAL": str(errno.EPERM)}, "only root"),
    ({"KPERF_REFUSAL": str(errno.EACCES)}, "another program holds the counters"),
    ({"hw.cpufamily": "0x1234"}, "cpu_100000c_2_1234.plist is missing"),
])
def test_serve_says_why_it_cannot_count(root, change, message):
    result = run(root, "--web.listen-address=127.0.0.1:0", program=PROGRAM,
                 env={**os.environ, **change}, timeout=30)
    assert result.returncode == 1
    assert message in result.stderr


def test_doctor_finds_that_cycles_count_and_gives_no_advice_for_linux(root):
    result = run("doctor", "--json", root, program=PROGRAM)
    assert result.returncode == 0
    checks = {check["check"]: check for check in json.loads(result.stdout)["checks"]}
    assert checks["hardware"]["status"] == "ok"
    assert "paranoid" not in checks


def test_intel_mac_is_refused(tmp_path):
    database = chip()
    database["system"]["cpu"]["architecture"] = "x86_64"
    result = run("check", make_root(tmp_path, database), program=PROGRAM)
    assert result.returncode == 1
    assert "only Apple silicon" in result.stderr


@pytest.mark.parametrize("name, alias", [
    ("BRANCH_MISPRED_NONSPEC", None),
    ("BRANCH_MISPREDICT", None),
    ("SYNC_BR_ANY_MISP", "MispredictedBranches"),
    ("BR_MISP_RETIRED.ALL_BRANCHES", "BRANCH_MISPRED_NONSPEC"),
])
def test_generic_name_follows_apples_renamings(tmp_path, name, alias):
    database = chip()
    cpu = database["system"]["cpu"]
    cpu["events"][name] = cpu["events"].pop("BRANCH_MISPRED_NONSPEC")
    cpu["aliases"] = {alias: name} if alias else {}
    encoding = describe("branch-misses", make_root(tmp_path, database))
    assert (encoding["event"], encoding["config"]) == ("branch-misses", "0xcb")


def test_restricted_event_never_takes_a_fixed_counter(root):
    assert describe("instructions", root)["config1"] == "0x82"
    assert describe("instructions:u", root)["config1"] == "0x80"
    assert describe("cycles:k", root)["config1"] == "0x3fc"
    # Its fallback would count user mode alone, under the same label.
    assert describe("instructions", root, env=MACOS_15)["config1"] == "0x2"


def test_event_section_passes_over_what_a_mac_cannot_count(root, tmp_path):
    config = tmp_path / "pmu.ini"
    config.write_text("[event taken]\nspec = r20c4, cpu/event=1/, INST_BRANCH_TAKEN\n")
    assert describe("taken", root, "-c", config)["config"] == "0x90"


def test_database_can_be_browsed_on_linux_but_is_never_opened(serve):
    assert "Instructions of any kind" in run("list", "--catalog", CHIP, "INST_*").stdout
    encoding = describe("l1d_cache_miss_ld", "--catalog", CHIP, program=BUILD / "pmu-exporter")
    assert (encoding["event"], encoding["config"]) == ("L1D_CACHE_MISS_LD", "0x5a3")
    result = run("stat", "--catalog", CHIP, "-e", "INST_ALL", "--", "true")
    assert result.returncode == 1
    assert "only that Mac can count" in result.stderr


def test_foreign_plist_is_named():
    launchd_file = SOURCE / "config" / "launchd" / "pmu-exporter.plist"
    result = run("list", "--catalog", launchd_file)
    assert result.returncode != 0
    assert f"{launchd_file}: this property list has no system/cpu/events" in result.stderr


def test_launchd_files_arguments_start_the_program(serve, root):
    job = plistlib.loads((SOURCE / "config" / "launchd" / "pmu-exporter.plist").read_bytes())
    scrape_with(serve(None, *job["ProgramArguments"][1:], root, program=PROGRAM),
                "pmu_cpu_events_total")
