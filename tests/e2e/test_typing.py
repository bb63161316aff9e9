"""However a file is typed or saved, it gives the clean file's plan."""

import json
import re

import pytest

from harness import SOURCE, root_flag, run, simulated

CLEAN = """\
[collector]
aggregate = package
raw = true

[group core]
presets = system
events = minor-faults, switches, software/config=6,name=major/, {alignment-faults,emulation-faults}
metrics = per_switch
pinned = true

[event switches]
spec = no_such_event, cgroup-switches

[metric per_switch]
expr = minor\\-faults / (switches + #SMT_on)
window = 10s
"""


def each_line(pattern, replacement):
    return re.sub(pattern, replacement, CLEAN, flags=re.MULTILINE)


WAYS = {
    "spaces for commas": CLEAN.replace(", ", " "),
    "a repeated list key": CLEAN.replace("switches, soft", "switches\nevents = soft"),
    "trailing commas": each_line(r"^((events|presets|spec) = .*)$", r"\1,"),
    "continued lines": CLEAN.replace(", ", ",\n    ").replace(" / ", " /\n\t"),
    "a break inside terms": CLEAN.replace("6,name=", "6,\n    name = "),
    "a break inside braces": CLEAN.replace("faults,emul", "faults,\n    emul"),
    "a literal that starts a line": CLEAN.replace("+ #", "+\n    #"),
    "indented keys": each_line(r"^(\w)", r"    \1"),
    "everything indented": each_line(r"^", "\t"),
    "upper-case keys and kinds": each_line(r"^\[?\w+", lambda found: found.group().upper()),
    "upper-case events": CLEAN.replace("minor-faults, switches", "MINOR-FAULTS, Switches"),
    "other booleans": CLEAN.replace("raw = true", "raw = ON").replace("true", "Yes"),
    "no spaces": each_line(r" = ", "="),
    "double quotes": each_line(r" = (.*)$", r' = "\1"'),
    "single quotes": each_line(r" = (.*)$", r" = '\1'"),
    "semicolon comments": each_line(r"$", " ; it's a comment"),
    "hash comments": each_line(r"$", "\t# a = comment"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "a line of 64 KiB": CLEAN.replace(", switches", "," + " " * 65536 + "switches"),
    "no final newline": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "lone CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16LE": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("typing") / "pmu.ini"

    def plan_of(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = run("check", "--json", "-c", path, root_flag("no_pmu"), **simulated())
        assert result.returncode == 0, result.stderr + result.stdout
        return json.loads(result.stdout)

    return plan_of


@pytest.mark.parametrize("way", WAYS)
def test_way_of_typing_gives_the_clean_plan(plan, way):
    assert WAYS[way] != CLEAN
    assert plan(WAYS[way]) == plan(CLEAN)


@pytest.mark.parametrize("part", [
    "aggregate = package\n", "raw = true\n", "presets = system\n", ",emulation-faults",
    " software/config=6,name=major/,", "metrics = per_switch\n", "pinned = true\n"])
def test_plan_would_show_a_lost_part(plan, part):
    assert plan(CLEAN.replace(part, "")) != plan(CLEAN)


def test_sample_file_is_valid_with_its_examples_turned_on(tmp_path):
    sample = SOURCE / "config" / "pmu-exporter.ini"
    full = tmp_path / "full.ini"
    full.write_text(re.sub(r"(?m)^; (\[\w+ \w+\]$|\w+ = )", r"\1", sample.read_text()))
    assert "\n[metric" in full.read_text()
    for path in sample, full:
        result = run("check", "--syntax-only", "-c", path)
        assert result.returncode == 0, result.stderr
