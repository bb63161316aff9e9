"""Describes a build's interface as lines of text, one file in expected/ for each topic.

The files there, and machine.txt, come from a build of the last release, commit d3bcfa8. To write
them again, copy this folder and tests/CMakeLists.txt into a checkout of the release, build it with
its tests, and run

    PMU_BUILD_DIR=THAT_BUILD python3 tests/released/interface.py

Nothing here depends on how events are grouped, on coverage or on a counted value.
"""

import contextlib
import json
import re
import socket
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "e2e"), str(HERE.parent / "support")]

import machines  # noqa: E402
from harness import BUILD, Exporter, run, simulated, wait_for  # noqa: E402
from ini_files import FILES  # noqa: E402
from web import get  # noqa: E402

COMMANDS = ["serve", "check", "list", "describe", "doctor", "stat"]
SCENARIO = "refuse cpu branch-misses unsupported"
WORK = "presets = topdown\nevents = cycles, cpu-clock\nmetrics = m\n"
EVERY_SCOPE = f"""
[metric m]
expr = instructions / cycles
window = 10ms
[group cpus]
{WORK}events = branch-misses, no_such_event
[group uncore]
events = power/energy-pkg/, amd_l3/event=4/, example/traffic/, example/occupancy/
[group cgroups]
{WORK}cgroups = /*.service
max_targets = 1
[group processes]
{WORK}processes = worker
"""


def write_files(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def record(root, folder):
    """What `doctor --record` saves of a machine: a line for each file, with its text as JSON."""
    run("doctor", "--record", folder / "machine.tar", f"--path.rootfs={root}", check=True)
    with tarfile.open(folder / "machine.tar") as archive:
        return sorted(f"{member.name} {json.dumps(archive.extractfile(member).read().decode())}"
                      for member in archive)


def unpack_machine(folder):
    """The root of the machine in machine.txt, with two cgroups and a process added."""
    lines = (HERE / "machine.txt").read_text().splitlines()
    files = {path: json.loads(text) for path, text in (line.split(" ", 1) for line in lines)}
    files |= {f"sys/fs/cgroup/{name}/cgroup.procs": "" for name in (".", "a.service", "b.service")}
    files |= {"proc/7/stat": "7 (worker) S" + " 1" * 49, "proc/7/task/7/comm": "worker"}
    write_files(folder / "root", files)
    return folder / "root"


def on_machine(folder, command, *arguments, scenario=SCENARIO):
    return run(command, f"--path.rootfs={folder / 'root'}", *arguments, cwd=folder,
               **simulated(scenario))


def has_run_every_group(scrape):
    return (all(sample.value > 0.05 for sample in scrape.samples
                if sample.name.endswith("_running_seconds_total"))
            and all(scrape.select(f"pmu_{scope}_{family}") for scope in ("cpu", "cgroup", "process")
                    for family in ("metric", "topdown_slots_total", "topdown_detail_slots_total")))


@contextlib.contextmanager
def serving(folder, collector, *flags):
    """An exporter that counts in every scope, once all of its series have values."""
    exporter = Exporter(folder / "serve", f"[collector]\n{collector}\n{EVERY_SCOPE}",
                        f"--path.rootfs={folder / 'root'}", *flags, **simulated(SCENARIO))
    try:
        wait_for(lambda: has_run_every_group(exporter.scrape()), "every group to run")
        yield exporter
    finally:
        exporter.stop()


def flags(folder):
    for command in COMMANDS:
        for flag in re.findall(r"^ +((?:-\w, )?--\S+(?: [A-Z]+)?) ", run(command, "--help").stdout,
                               re.MULTILINE):
            yield f"{command} {flag}"


def exit_statuses(folder):
    write_files(folder, {"good.ini": "[group g]\nevents = cycles", "malformed.ini": "[group",
                         "unknown.ini": "[group g]\nevents = cycles, no_such_event",
                         "partial.ini": "[group g]\nevents = cycles, branch-misses",
                         "required.ini": "[group g]\nevents = cycles, branch-misses\nrequired = 1"})
    serve = "serve --web.listen-address=127.0.0.1:0"
    for line in (
        "check --version", "check -h", "chek", "check extra", "check --no-such-flag", "check -c",
        "check -c good.ini", "check --config.file=good.ini --json", "check -c absent.ini",
        "check -c malformed.ini", "check -c unknown.ini", "check -c unknown.ini --syntax-only",
        "check -c partial.ini", "check -c required.ini", "check -c good.ini --catalog absent",
        "check -c good.ini --log.level=debug --log.format=json", "check --log.level=loud",
        "check -c good.ini --web.listen-address=:1 --web.telemetry-path=/m --web.systemd-socket",
        "check --web.listen-address=nowhere", "check --web.telemetry-path=m", "check --record x",
        f"{serve} --json", f"{serve} -c malformed.ini", f"{serve} -c required.ini",
        "list", "list cycles", "list no_such_event", "list a b",
        "describe", "describe cycles", "describe no_such_event", "describe {cycles",
        "doctor", "doctor --record out.tar", "doctor --record absent/out.tar",
        "stat -e cycles -p basic -m ipc -I 10 -n 1", "stat -c good.ini -I 10ms -n 1",
        "stat --events=cycles --preset=basic --metrics=ipc --interval=10ms --count=1",
        "stat -I 1ms", "stat -n 0", "stat -p no_such_preset", "stat -e no_such_event -n 1",
        "stat -e cycles -- true", "stat -e cycles false", "stat -e cycles -- ./absent",
    ):
        yield f"{line}: {on_machine(folder, *line.split()).returncode}"
    for line in serve, "check", "doctor", "stat -n 1":
        result = on_machine(folder, *line.split(), scenario="refuse * * permission")
        yield f"{line}, without permission: {result.returncode}"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = on_machine(folder, "serve",
                            f"--web.listen-address=127.0.0.1:{taken.getsockname()[1]}")
        yield f"serve, on a port in use: {result.returncode}"


def fields(value, path=""):
    """The path and type of everything in a JSON value."""
    types = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer",
             float: "real", type(None): "null"}
    found = {f"{path or '.'} {types[type(value)]}"}
    if isinstance(value, dict):
        return found.union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return found.union(*(fields(item, f"{path}[]") for item in value))
    return found


def json_fields(folder):
    write_files(folder, {"all.ini": EVERY_SCOPE, "malformed.ini": "[group",
                         "known.ini": EVERY_SCOPE.replace("no_such_event", "")})
    documents = {
        line: json.loads(on_machine(folder, *line.split(), "--json").stdout)
        for line in ("check -c all.ini", "check -c malformed.ini", "check --syntax-only", "list",
                     "describe cycles", "doctor", "stat -c known.ini -I 200ms -n 1")}
    with serving(folder, "", "--log.format=json") as exporter:
        documents["/status.json"] = json.loads(get(exporter, "/status.json").body)
    documents["the log"] = json.loads(exporter.log.splitlines()[-1])
    for name, document in documents.items():
        yield from (f"{name}: {field}" for field in sorted(fields(document)))


def routes(folder):
    openmetrics = {"Accept": "application/openmetrics-text;version=1.0.0"}
    with serving(folder, "") as exporter:
        for method, path, headers in (
            ("GET", "/metrics", {}), ("HEAD", "/metrics", {}), ("POST", "/metrics", {}),
            ("GET", "/metrics", openmetrics), ("GET", "/metrics", {"Accept-Encoding": "gzip"}),
            ("GET", "/", {}), ("GET", "/status.json", {}), ("GET", "/-/healthy", {}),
            ("GET", "/-/ready", {}), ("GET", "/absent", {}),
        ):
            response = get(exporter, path, headers, method)
            yield (f"{method} {path} {headers}: {response.status}, "
                   f"{response.headers['Content-Type']}, "
                   f"{response.headers.get('Content-Encoding', 'identity')}")
    with serving(folder, "", "--web.telemetry-path=/other") as exporter:
        for path in "/other", "/metrics":
            yield f"GET {path} with --web.telemetry-path=/other: {get(exporter, path).status}"


def families(folder):
    """Each family with its type and label names. Labels that name a kind show their values too."""
    kinds = {"scope", "reason", "mode", "category", "detail"}
    for aggregate in "cpu", "core", "package", "numa_node", "machine":
        with serving(folder, f"raw = true\naggregate = {aggregate}") as exporter:
            scrape = exporter.scrape()
        types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", scrape.text, re.MULTILINE))
        found = set()
        for sample in scrape.samples:
            if aggregate == "cpu" or re.match(r"pmu_cpu_(?!info)", sample.name):
                name = f"aggregate = {aggregate}: {sample.name}"
                found.add(f"{name} {types[sample.name]} {{{','.join(sorted(sample.labels))}}}")
                found |= {f"{name} has {label}={sample.labels[label]}"
                          for label in kinds & set(sample.labels) if aggregate == "cpu"}
        yield from sorted(found)


def configuration(folder):
    """The settings that each file gives, or the lines at which it is refused."""
    def read(content):
        (folder / "etc").mkdir(exist_ok=True)
        (folder / "etc/pmu.ini").write_bytes(content.encode() if isinstance(content, str)
                                             else content)
        result = run("etc/pmu.ini", program=BUILD / "tests" / "print-config", cwd=folder,
                     errors="backslashreplace")
        assert result.returncode in (0, 2), result.stderr
        return result.stdout.splitlines() or [
            "refused at", *re.findall(r"^etc/pmu.ini:(\d+):", result.stderr, re.MULTILINE)]

    defaults = read("[metric default]\nexpr = 0")
    yield from (f"default: {setting}" for setting in dict.fromkeys(defaults))
    for name, content in FILES.items():
        settings = " ".join(line for line in read(content) if line not in defaults)
        yield f"{name}  ->  {settings or 'the defaults'}"


def recorded_machine(folder):
    """The machine that the recording opens as, and the encodings of its events."""
    report = json.loads(on_machine(folder, "doctor", "--json").stdout)
    yield from (f"machine: {key} <{value}>" for key, value in report["machine"].items())
    for cpu in report["cpus"]:
        yield "cpu {cpu}: core {core}, package {package}, node {numa_node}".format(**cpu)
    for pmu in report["pmus"]:
        yield "PMU {name}: type {type}, {kind}, CPUs <{cpus}>".format(**pmu)
    for event in json.loads(on_machine(
            folder, "describe", "--json", "cycles:u,cpu/event=0x1a0,umask=0x1e/,r1c2,cpu-clock,"
            "power/energy-pkg/,example/traffic/,example/occupancy/,sched:sched_switch").stdout):
        yield ("event {event}: {pmu}, type {type}, config {config}, exclude_kernel {exclude_kernel}"
               ", scale {scale} <{unit}>, snapshot {snapshot}").format(**event)


TOPICS = [flags, exit_statuses, json_fields, routes, families, configuration, recorded_machine]


def record_example_machine(folder):
    """A small Zen 4, with one more PMU for the two kinds of event that it lacks."""
    root = machines.write("zen4", folder / "example", cpus=4)
    write_files(root / machines.PMUS / "example", {
        "type": "99", "cpumask": "0", "format/event": "config:0-7",
        "events/traffic": "event=1", "events/traffic.scale": "64", "events/traffic.unit": "Bytes",
        "events/occupancy": "event=2", "events/occupancy.snapshot": "1"})
    return record(root, folder)


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_lines(HERE / "machine.txt", record_example_machine(Path(scratch)))
        unpack_machine(Path(scratch))
        for topic in TOPICS:
            write_lines(HERE / "expected" / f"{topic.__name__}.txt", topic(Path(scratch)))
