"""A machine under QEMU, driven through its console, and an exporter running on it."""

import base64
import os
import select
import shlex
import subprocess
import textwrap
import time

from harness import Scrape

ADDRESS = "127.0.0.1:10768"

# The guest's clock is its instruction count, at one nanosecond each, and leaps over idle time.
# So within one script, times and counts are the same however busy the host is.
EXACT_CLOCK = ("-icount", "shift=0,sleep=off")

PRELUDE = f"""
await() {{
    tries=0
    until eval "$1"; do
        [ $((tries += 1)) -lt 600 ] || {{ echo "timed out waiting for: $1"; return 1; }}
        sleep 0.1
    done
}}
scrapes=1000
scrape() {{ wget -q -O /tmp/scrape.$((scrapes += 1)) http://{ADDRESS}/metrics; }}
reload() {{
    was=$(grep -c 'configuration reloaded' /tmp/exporter.log || true)
    kill -HUP "$(cat /tmp/exporter.pid)"
    await '[ $(grep -c "configuration reloaded" /tmp/exporter.log) -gt $was ]'
}}
in_cgroup() {{ sh -c 'echo $$ >/sys/fs/cgroup/$0/cgroup.procs && exec "$@"' "$@"; }}
offline() {{ echo 0 >/sys/devices/system/cpu/cpu$1/online; }}
online() {{ echo 1 >/sys/devices/system/cpu/cpu$1/online; }}
"""


def as_user(*capabilities):
    """A command's prefix that leaves it no privilege but these."""
    raised = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ("/usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups "
            f"--inh-caps={raised} --ambient-caps={raised}")


class Guest:
    """`command` starts QEMU, with the kernel's console on the first serial port."""

    def __init__(self, command, environment=None):
        self.unread = b""
        self.console = []
        self.started = set()
        self.process = subprocess.Popen(
            [*command, "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"],
            env=environment,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def __enter__(self):
        try:
            assert self._answer() == "ready"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def _line(self, deadline):
        while b"\n" not in self.unread:
            if not select.select([self.process.stdout], [], [],
                                 max(0, deadline - time.monotonic()))[0]:
                self.process.kill()  # its late answer would be taken for the next one
            more = os.read(self.process.stdout.fileno(), 65536)
            assert more, "the guest stopped or hung:\n" + "\n".join(self.console)
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line.decode(errors="replace").rstrip("\r")

    def _answer(self):
        deadline = time.monotonic() + 600
        while "@@ " not in (line := self._line(deadline)):
            self.console.append(line)
        return line.split("@@ ", 1)[1]

    def attempt(self, script):
        """Runs a script under `sh -e`. Returns its status, and its output with its errors."""
        self.process.stdin.write(base64.b64encode((PRELUDE + script).encode()) + b"\n")
        self.process.stdin.flush()
        status, _, output = self._answer().partition(" ")
        return int(status), base64.b64decode(output).decode(errors="replace")

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\nexited {status}:\n{output}"
        return output

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} >{path}")

    def scrapes(self, script):
        """Runs a script, and returns what each `scrape` in it fetched over HTTP."""
        self.run(f"rm -f /tmp/scrape.*\n{script}")
        pages = self.run("for page in /tmp/scrape.*; do cat $page; printf '\\f'; done")
        return [Scrape(page) for page in pages.split("\f")[:-1]]

    def start(self, name, command, ready="ready"):
        """Leaves a command running, with its output in /tmp/NAME.log. Returns its process id once
        it has printed `ready`."""
        self.started.add(name)
        return int(self.run(f"""rm -f /tmp/{name}.*
            (set +e; {command} >/tmp/{name}.log 2>&1 & echo $! >/tmp/{name}.pid
             wait $!; echo $? >/tmp/{name}.status) >/dev/null 2>&1 &
            await '[ -s /tmp/{name}.pid ] && grep -qs "{ready}" /tmp/{name}.log' ||
                {{ cat /tmp/{name}.log; false; }}
            cat /tmp/{name}.pid"""))

    def stop(self, name):
        """Ends what start() started, and returns its status."""
        self.started.remove(name)
        return int(self.run(f"""[ -s /tmp/{name}.status ] || kill $(cat /tmp/{name}.pid)
                                await '[ -s /tmp/{name}.status ]'; cat /tmp/{name}.status"""))

    def stop_all(self):
        for name in sorted(self.started):
            self.stop(name)


class ArmGuest(Guest):
    def __init__(self, image, cpus, kernel_arguments="", clock=EXACT_CLOCK):
        super().__init__(
            ["qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", "neoverse-n1",
             "-smp", str(cpus), "-m", "512", *clock, "-kernel", image.kernel,
             "-initrd", image.initrd,
             "-append", f"console=ttyAMA0 loglevel=1 panic=-1 {kernel_arguments}"])


class GuestExporter:
    """A running `serve` that reads afresh for every scrape."""

    def __init__(self, guest, config, collector="rescan_interval = 1s", prefix=""):
        self.guest = guest
        self.preamble = f"[collector]\nmin_interval = 0\n{collector}\n"
        self.write_config(config)
        self.pid = guest.start("exporter", f"{prefix} pmu-exporter -c /tmp/pmu.ini",
                               ready=f"serving http://{ADDRESS}")

    def write_config(self, config, path="/tmp/pmu.ini"):
        self.guest.write(path, self.preamble + textwrap.dedent(config))

    @property
    def log(self):
        return self.guest.run("cat /tmp/exporter.log")

    @property
    def counters(self):
        """How many perf_event descriptors it holds."""
        return self.guest.run(f"ls -l /proc/{self.pid}/fd").count("[perf_event]")

    @property
    def descriptors(self):
        """After a scrape, which opens some for good, and once its connection has closed."""
        return len(self.guest.run(f"scrape; sleep 0.1; ls /proc/{self.pid}/fd").split())

    def stop(self):
        assert self.guest.stop("exporter") == 0, self.log
