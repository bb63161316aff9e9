import json
import re

import pytest

from harness import root_flag, run


def describe(machine, event, *flags):
    result = run("describe", "--json", root_flag(machine), *flags, event)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_json_has_the_promised_fields_in_their_types():
    event, = describe("skylake", "cpu/event=0xb7,umask=1,offcore_rsp=0x10001,name=offcore/u")
    promised = {
        "event": "offcore:u", "source": "sysfs", "pmu": "cpu", "type": 4, "config": "0x1b7",
        "config1": "0x10001", "config2": "0x0", "exclude_user": False, "exclude_kernel": True,
        "description": "",
    }
    assert {key: event[key] for key in promised} == promised


def test_there_is_one_object_for_each_pmu():
    events = describe("alderlake", "cycles")
    assert {(event["pmu"], event["config"], event["cpus"]) for event in events} == {
        ("cpu_core", "0x400000000", "0-7"), ("cpu_atom", "0xa00000000", "8-15")}


def test_another_cpus_event_is_shown_with_why_it_is_not_counted():
    event, = describe("zen4", "skx::MEM_LOAD_RETIRED:L3_MISS")
    assert (event["config"], event["source"], event["pmu"]) == ("0x20d1", "libpfm4", "")
    assert "AuthenticAMD-25-11-1" in event["not_counted"]


def test_the_text_shows_encoding_and_unit():
    text = run("describe", root_flag("sapphirerapids"), "uncore_imc_1/cas_count_read/").stdout
    assert re.search(r"pmu +uncore_imc_1\n", text)
    assert re.search(r"config +0xcf05\n", text)
    assert re.search(r"each count +64 bytes\n", text)


def test_a_sections_help_is_shown_and_stays_text(tmp_path):
    config = tmp_path / "pmu.ini"
    config.write_text("[event mine]\nspec = nonesuch, cs\nhelp = Switches <b>&amp;\n")
    event, = describe("no_pmu", "MINE", "-c", config)
    assert (event["event"], event["description"]) == ("mine", "Switches <b>&amp;")


def test_a_tables_text_cannot_steer_the_terminal(tmp_path):
    table = tmp_path / "table.json"
    table.write_text(json.dumps(
        [{"EventName": "E", "EventCode": "0x12", "BriefDescription": "a\x1b[2J\nb"}]))
    for command, name in (("describe", "E"), ("list", "[E]")):
        result = run(command, root_flag("skylake"), "--catalog", table, name)
        assert "a\\x1b[2J b" in result.stdout
        assert "names no CPU" in result.stderr


@pytest.mark.parametrize("event, status, message", [
    ("cache-mises", 1, 'did you mean "cache-misses"?'),
    ("cpu/evnt=1/", 1, 'no term "evnt"'),
    ("cpu/umask=0x100/", 1, "too wide"),
    ("nonesuch/event=1/", 1, 'no PMU "nonesuch"'),
    ("cpu/event=1", 2, "/"),
    ("", 2, "needs an event"),
])
def test_a_bad_name_prints_only_its_error(event, status, message):
    result = run("describe", "--json", root_flag("skylake"), event)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_damaged_catalog_stops_the_command(tmp_path):
    table = tmp_path / "table.json"
    table.write_text('[\n{"EventName": "E",\n')
    result = run("describe", "--catalog", table, "cycles")
    assert result.returncode == 1
    assert f"{table}:3:" in result.stderr


@pytest.mark.parametrize("spec, label, config, config1", [
    ("cycles/period=1000/", "cycles", "0x0", "0x0"),
    ("cycles/name=clock/u", "clock:u", "0x0", "0x0"),
    ("sched:sched_switch/name=switches/", "switches", "0x13c", "0x0"),
    ("instructions/cmask=1/", "instructions/cmask=1/", "0x10000c0", "0x0"),
    ("mem-loads/ldlat=30,name=slow/", "slow", "0x1cd", "0x1e"),
])
def test_terms_may_follow_an_event_s_name(spec, label, config, config1):
    [event] = json.loads(run("describe", "--json", root_flag("skylake"), spec).stdout)
    assert (event["event"], event["config"], event["config1"]) == (label, config, config1)
