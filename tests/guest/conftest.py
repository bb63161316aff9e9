import contextlib
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "e2e"))

from guest import ArmGuest, GuestExporter  # noqa: E402
from image import ArmImage  # noqa: E402


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return ArmImage(tmp_path_factory.mktemp("image")).pack()


@pytest.fixture(scope="module")
def booted(request, image):
    """One boot for each file, with the arguments of ArmGuest that the file gives as MACHINE."""
    with ArmGuest(image, **request.module.MACHINE) as guest:
        yield guest


@pytest.fixture
def guest(booted):
    """The machine, put back after the test as it was booted."""
    yield booted
    booted.stop_all()
    booted.run("""sysctl -w kernel.perf_event_paranoid=3
                  for switch in /sys/devices/system/cpu/cpu*/online; do
                      [ ! -e $switch ] || echo 1 >$switch
                  done
                  if grep -q cgroup /proc/mounts; then
                      find /sys/fs/cgroup -depth -mindepth 1 -type d -exec rmdir {} +
                      umount /sys/fs/cgroup
                  fi""")


@pytest.fixture
def serve(guest):
    """serve(config) starts an exporter, which must stop cleanly after the test."""
    with contextlib.ExitStack() as stack:
        def start(config, **options):
            exporter = GuestExporter(guest, config, **options)
            stack.callback(exporter.stop)
            return exporter
        yield start
