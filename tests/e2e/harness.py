"""Starts the real program on loopback and reads what it serves."""

import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PMU_BUILD_DIR", SOURCE / "build")).resolve()
PROGRAM = BUILD / "pmu-exporter"
SIMULATED_PROGRAM = BUILD / "tests" / "pmu-exporter-sim"
MACHINES = BUILD / "tests" / "machines"

# Never through a proxy: every server here is on loopback.
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(condition, reason):
    """Skips the test, saying why. In CI, where everything must run, fails it instead."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_data(relative_path):
    folder = SOURCE.parent / "shared" / "data"
    require(folder.is_dir(), "the vendor samples in ../shared/data are absent")
    return folder / relative_path


def run(*arguments, program=PROGRAM, prefix=(), timeout=120, **options):
    command = [str(word) for word in (*prefix, program, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def simulated(scenario=""):
    """Options for run() and Exporter. tests/support/simulator.h lists a scenario's commands."""
    return {"program": SIMULATED_PROGRAM, "env": os.environ | {"PMU_SCENARIO": scenario}}


def root_flag(machine):
    """For a machine of tests/support/machines.py by name, or for any folder."""
    return f"--path.rootfs={MACHINES / machine}"


def wait_for(probe, what, timeout=30):
    """Returns the first true value of probe()."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Scrape:
    """One response in the text format."""

    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text)
                        for sample in family.samples]

    def select(self, name, **labels):
        return [sample for sample in self.samples
                if sample.name == name
                and all(sample.labels.get(key) == str(value) for key, value in labels.items())]

    def value(self, name, **labels):
        """The one matching sample's value, or None."""
        found = self.select(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def total(self, name, **labels):
        return sum(sample.value for sample in self.select(name, **labels))


class Exporter:
    """A running `serve`. With config=None it counts the built-in configuration."""

    def __init__(self, folder, config, *flags, program=PROGRAM, prefix=(), **options):
        folder.mkdir(parents=True, exist_ok=True)
        self.config_file = folder / "pmu.ini"
        self.config_file.write_text(config or "")
        self.log_file = folder / "log"
        command = [*prefix, program, "-c", self.config_file, "--web.listen-address=127.0.0.1:0",
                   *flags]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command], stderr=log, **options)
        self.url = wait_for(self._announced_url, "the exporter to listen", timeout=120)
        self.base_url, port = re.match(r"(\w+://[^/]+:(\d+))", self.url).groups()
        self.port = int(port)

    def _announced_url(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"serving (https?://[^\s\"]+)", self.log)
        return found and found.group(1)

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def scrape(self):
        with direct.open(self.url, timeout=10) as response:
            return Scrape(response.read().decode())

    def reload(self, config=None):
        """Returns once the exporter has said how the reload went."""
        def outcomes():
            return len(re.findall("configuration reloaded|reload failed", self.log))
        before = outcomes()
        if config is not None:
            self.config_file.write_text(config)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: outcomes() > before, "the reload")

    def stop(self):
        """A sanitizer's report shows here, as a failing status."""
        self.process.terminate()
        assert self.process.wait(timeout=120) == 0, self.log
