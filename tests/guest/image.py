"""Cross-builds the real program, and packs it into an initramfs."""

import os
import re
import shutil
from pathlib import Path

from debian import arm64_tree, execute, merge_usr, require_programs
from harness import BUILD, SOURCE

HERE = Path(__file__).parent
COMPILER = "aarch64-linux-gnu-gcc"
LIBRARY_DIR = "usr/lib/aarch64-linux-gnu"


def wanted_packages():
    libraries = execute("bash", "-c", 'source "$0" && printf "%s\\n" "${build_packages[@]}"',
                        SOURCE / "scripts/packages.sh").split()
    return [name for name in libraries if name.endswith("-dev")] + [
        "libcmocka-dev", "busybox-static", "util-linux", "systemd"]


def cross_build(sysroot):
    """Returns the build folder, which is kept for the next run."""
    folder = BUILD / "guest" / sysroot.name
    environment = dict(os.environ, PKG_CONFIG_SYSROOT_DIR=str(sysroot),
                       PKG_CONFIG_LIBDIR=f"{sysroot}/{LIBRARY_DIR}/pkgconfig")
    execute("cmake", "-S", SOURCE, "-B", folder, "-G", "Ninja", "-DBUILD_TESTING=ON",
            "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
            f"-DCMAKE_C_COMPILER={COMPILER}", f"-DCMAKE_SYSROOT={sysroot}",
            "-DCMAKE_INSTALL_PREFIX=/usr", f"-DPMU_WERROR={'ON' if os.getenv('CI') else 'OFF'}",
            env=environment)
    execute("cmake", "--build", folder, "--target", "pmu-exporter", "platform.kernel",
            env=environment)
    execute(COMPILER, f"--sysroot={sysroot}", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Werror",
            "-D_GNU_SOURCE", "-static", "-pthread", HERE / "workload.c", "-o", folder / "workload")
    return folder


class Image:
    """A root file system in the making: busybox, the agent, the workload and the exporter."""

    def __init__(self, folder):
        require_programs("qemu-system-aarch64", COMPILER, "cmake", "ninja", "cpio")
        self.sysroot = arm64_tree(wanted_packages())
        self.kernel, = self.sysroot.glob("boot/vmlinuz-*")
        self.build = cross_build(self.sysroot)
        self.root = folder / "root"
        merge_usr(self.root)
        self.add(self.sysroot / "usr/lib/ld-linux-aarch64.so.1", "usr/lib/ld-linux-aarch64.so.1")
        self.add_from_debian("usr/bin/busybox", "usr/bin/setpriv", "usr/bin/unshare")
        self.add(self.build / "workload", "usr/bin/workload")
        self.add(self.build / "pmu-exporter", "usr/bin/pmu-exporter")
        self.add_from_debian(f"{LIBRARY_DIR}/libpfm.so.4")
        self.add(self.build / "tests/platform.kernel", "usr/bin/backend-contract")
        self.add(HERE / "init", "init")
        self.add(HERE / "agent", "usr/bin/agent")
        (self.root / "usr/bin/sh").symlink_to("busybox")

    def add(self, source, name):
        """Copies a file, and the libraries that it needs."""
        target = self.root / name
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        with target.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                return
        for library in re.findall(r"\(NEEDED\).*\[(.*)\]", execute("readelf", "-d", target)):
            found = next((self.sysroot / LIBRARY_DIR).rglob(library))
            self.add_from_debian(found.relative_to(self.sysroot))

    def add_from_debian(self, *names):
        for name in names:
            self.add(self.sysroot / name, name)

    def pack(self):
        self.initrd = self.root.with_name("initrd")
        execute("sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', self.initrd,
                cwd=self.root)
        return self
