"""A Debian tree booted under systemd-nspawn, with a loopback network of its own."""

import os
import subprocess
from pathlib import Path

from debian import execute
from harness import Scrape, wait_for


def make_cgroups():
    """One in each hierarchy that systemd uses, or nspawn would leave its own in the caller's."""
    mounts = [Path("/sys/fs/cgroup", name) for name in ("", "unified", "systemd")]
    cgroups = [mount / f"pmu-exporter-test-{os.getpid()}" for mount in mounts
               if (mount / "cgroup.procs").exists()]
    for cgroup in cgroups:
        cgroup.mkdir()
    return cgroups


class Container:
    def __init__(self, root, log):
        self.root, self.log, self.cgroups = root, log, make_cgroups()
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--private-network",
                 "--link-journal=no", "--system-call-filter=perf_event_open",
                 "--capability=CAP_PERFMON", "--console=pipe", "--directory", root, "--boot"],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                preexec_fn=self._join_cgroups)

    def _join_cgroups(self):
        for cgroup in self.cgroups:
            (cgroup / "cgroup.procs").write_text("0")

    def __enter__(self):
        try:
            self.leader = wait_for(self._booted_leader, "systemd to boot", timeout=120)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()  # an orderly shutdown
        self.process.wait(timeout=120)
        execute("find", *self.cgroups, "-depth", "-type", "d", "-delete")

    def _booted_leader(self):
        assert self.process.poll() is None, self.log.read_text()
        children = subprocess.run(["pgrep", "-x", "-P", str(self.process.pid), "systemd"],
                                  capture_output=True, text=True).stdout.split()
        for child in children:
            state = subprocess.run(["nsenter", "-at", child, "systemctl", "is-system-running"],
                                   capture_output=True, text=True).stdout.strip()
            if state in ("running", "degraded"):
                return child
        return None

    def run(self, script):
        return execute("nsenter", "-at", self.leader, "sh", "-ec", script,
                       env={"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"})

    def service(self, name):
        """One property of the unit."""
        return self.run(f"systemctl show --value -p {name} pmu-exporter.service").strip()

    def scrape(self, address="127.0.0.1"):
        return Scrape(self.run(f"busybox wget -qO- http://{address}:10768/metrics"))
