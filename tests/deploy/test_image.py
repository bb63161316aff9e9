"""The Dockerfile, built and run by buildah on a base that debootstrap made."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from debian import LIBPFM_EVENT, execute, require_programs
from harness import SOURCE, Scrape, wait_for

DOCKER = SOURCE / "docker"


def write_seccomp_profile(path):
    """As docs/containers.md advises: Debian's profile, with perf_event_open allowed."""
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != "perf_event_open"]
    profile["syscalls"].append({"names": ["perf_event_open"], "action": "SCMP_ACT_ALLOW"})
    path.write_text(json.dumps(profile))
    return path


class Image:
    """Built in a store of its own, and run in a network namespace of its own."""

    def __init__(self, folder, base, network):
        self.folder, self.network = folder, network
        self.buildah = ["buildah", f"--root={folder}/store", f"--runroot={folder}/run",
                        "--storage-driver=vfs"]
        empty = self("from", "scratch")
        self("add", empty, base, "/")
        self("commit", "--rm", empty, "base")
        self("build", "--isolation=chroot", "--pull-never", "--format=docker", "--tag=image",
             "--build-arg=BASE=localhost/base", "--file", DOCKER / "Dockerfile", SOURCE)
        profile = write_seccomp_profile(folder / "seccomp.json")
        self.container = self("from", "--pull-never", "--cap-drop=ALL",
                              f"--security-opt=seccomp={profile}", "image")
        self.config = json.loads(self("inspect", "--type=image", "image"))["Docker"]["config"]

    def __call__(self, *arguments):
        return execute(*self.buildah, *arguments).strip()

    def command(self, words, options=()):
        return ["nsenter", f"--net=/proc/{self.network}/ns/net", *self.buildah, "run",
                "--isolation=chroot", *options, self.container, "--", *words]

    def is_healthy(self):
        kind, *check = self.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return subprocess.run(self.command(check), capture_output=True).returncode == 0

    def scrape(self):
        return Scrape(execute(*self.command(["wget", "-Y", "off", "-qO-",
                                             "http://127.0.0.2:10768/metrics"])))

    @contextlib.contextmanager
    def serving(self, arguments, options):
        log = self.folder / "log"
        with log.open("w") as output:
            process = subprocess.Popen(self.command(self.config["Entrypoint"] + arguments, options),
                                       stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            wait_for(lambda: process.poll() is not None or self.is_healthy(), "the health check")
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.terminate()
            process.wait(timeout=60)
        wait_for(lambda: not self.is_healthy(), "the exporter to stop")


@pytest.fixture(scope="module")
def image(bare_debian, tmp_path_factory):
    require_programs("buildah", "ip")
    folder = tmp_path_factory.mktemp("image")
    with subprocess.Popen(["unshare", "--net", "sh", "-c", "ip link set lo up && echo && cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "cannot make a network namespace"
        yield Image(folder, bare_debian, holder.pid)
    shutil.rmtree(folder)


def enough_privilege():
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    return "--cap-add=CAP_" + ("PERFMON" if level <= 2 else "SYS_ADMIN")


def test_the_image_serves_counters_and_its_health_check_tells(image):
    assert not image.is_healthy()
    with image.serving([], [enough_privilege()]):
        assert len(image.scrape().select("pmu_cpu_seconds_total", event="cpu-clock")) == len(
            image.scrape().select("pmu_cpu_info")) > 0


def test_without_the_capability_it_says_so_and_exits(image):
    result = subprocess.run(image.command(image.config["Entrypoint"]), stdin=subprocess.DEVNULL,
                            capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "CAP_PERFMON" in result.stderr


def test_it_runs_with_the_arguments_and_mounts_of_the_compose_file(image):
    service = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]["pmu-exporter"]
    volumes = [f"--volume={os.path.join(DOCKER, volume)}" for volume in service["volumes"]]
    with image.serving(service["command"], [enough_privilege(), *volumes]):
        assert image.scrape().value("pmu_event_up", event="cpu-clock", scope="cpu") == 1


def test_the_image_holds_libpfm4_which_is_loaded_at_run_time(image):
    describe = [*image.config["Entrypoint"], "describe", "--json", LIBPFM_EVENT]
    assert "libpfm" in execute(*image.command(describe))


def test_the_image_reads_a_configuration_in_utf_16(image, tmp_path):
    (tmp_path / "pmu.ini").write_text("[event clock]\nspec = cpu-clock\nhelp = Horloge \u00e0 part",
                                      encoding="utf-16")
    describe = [*image.config["Entrypoint"], "describe", "--json", "-c", "/config/pmu.ini", "clock"]
    [event] = json.loads(execute(*image.command(describe, [f"--volume={tmp_path}:/config"])))
    assert event["description"] == "Horloge \u00e0 part"
