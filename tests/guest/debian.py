"""Unpacks Debian's arm64 packages into a cached folder, without root and without installing."""

import getpass
import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import require

CACHE = Path(os.environ.get("PMU_CACHE_DIR")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmu-exporter")

# A name that only libpfm4 knows. Its tables are those of the architecture it was built for.
LIBPFM_EVENT = "arm_n1::INST_RETIRED" if platform.machine() == "aarch64" else "skx::UOPS_ISSUED:ANY"


def execute(*command, **options):
    """Returns the command's output, which also explains a failure."""
    result = subprocess.run([str(word) for word in command], text=True, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    assert result.returncode == 0, f"{command} exited {result.returncode}:\n{result.stdout}"
    return result.stdout


def require_programs(*names):
    for name in names:
        require(shutil.which(name), f"{name} is not installed; scripts/test installs it")


def release():
    """The code name of this machine's Debian release."""
    path = Path("/etc/os-release")
    facts = dict(re.findall(r'^(\w+)="?([^"\n]*)', path.read_text(), re.M)) if path.exists() else {}
    require(facts.get("ID") == "debian", "these tests take their packages from a Debian host")
    return facts["VERSION_CODENAME"]


def cached(name, inputs, make):
    """The folder that make(folder) fills, made once for each value of `inputs`."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            partial = Path(scratch) / name
            partial.mkdir()
            make(partial)
            if not folder.exists():  # another run may have been quicker
                partial.rename(folder)
    return folder


class ForeignApt:
    """apt over this machine's sources, as an arm64 machine with nothing installed sees them."""

    def __init__(self, state):
        self.state = state
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64",
                    "APT::Sandbox::User": getpass.getuser(), "Acquire::Retries": 3,
                    "Acquire::Languages": "none", "Dir::State": state, "Dir::Cache": state,
                    "Dir::State::status": state / "status"}
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        # A dead third-party source fails the update; a package that is missing fails later.
        subprocess.run(["apt-get", *self.options, "-qq", "update"], capture_output=True)

    def fetch(self, packages):
        """Downloads the packages with all they depend on, and the kernel without."""
        execute("apt-get", *self.options, "-qq", "--download-only", "--no-install-recommends",
                "install", *packages)
        depends = execute("apt-cache", *self.options, "depends", "linux-image-cloud-arm64")
        kernel = re.search(r"Depends: (linux-image-\S+)", depends).group(1)
        execute("apt-get", *self.options, "-qq", "download", kernel, cwd=self.state / "archives")
        return sorted(self.state.glob("archives/*.deb"))


def make_links_relative(root):
    """An absolute link would lead the cross linker to this machine's libraries."""
    for path in root.rglob("*"):
        if path.is_symlink() and os.path.isabs(target := os.readlink(path)):
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.lstrip("/"), path.parent))


def merge_usr(root):
    for name in "bin", "sbin", "lib":
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")


def unpack(packages, root):
    merge_usr(root)
    with tempfile.TemporaryDirectory() as state:
        for archive in ForeignApt(Path(state)).fetch(packages):
            execute("bash", "-o", "pipefail", "-c",
                    'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"',
                    archive, root)
    shutil.rmtree(root / "usr/lib/modules")
    make_links_relative(root)


def arm64_tree(packages):
    """A root folder with these packages, and the kernel in boot/."""
    return cached("arm64", (release(), packages), lambda root: unpack(packages, root))
