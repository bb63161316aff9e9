"""Builds QEMU from Debian's source package, with hooks for the register model, and the model."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from debian import Apt, cached, execute, release, require_programs
from harness import require
from image import WARNINGS

HERE = Path(__file__).parent
HOOK_SOURCES = [HERE / "qemu/pmu_hooks.c", HERE / "qemu/pmu_hooks.h", HERE / "model/model.h"]

TCG = "target/i386/tcg"
BODY = r"\(.*\)\n\{\n"  # from a function's name to the start of its body

# Each is a file, a pattern that must match once, and what the match becomes.
HOOKS = [
    (f"{TCG}/helper-tcg.h", r"\Z", '#include "sysemu/pmu_hooks.h"\n'),
    (f"{TCG}/sysemu/meson.build", r"files\(", r"\g<0>'pmu_hooks.c',"),
    (f"{TCG}/misc_helper.c", r"(?s:(helper_cpuid\(.*?\{\n)(.*?)\n\})",
     r"\1uint32_t leaf = env->regs[R_EAX], subleaf = env->regs[R_ECX];\n"
     r"\2 pmu_hook_cpuid(env, leaf, subleaf);}"),
    (f"{TCG}/sysemu/misc_helper.c", f"helper_rdmsr{BODY}",
     r"\g<0>if (pmu_hook_rdmsr(env)) return;\n"),
    (f"{TCG}/sysemu/misc_helper.c", f"helper_wrmsr{BODY}",
     r"\g<0>if (pmu_hook_wrmsr(env)) return;\n"),
    (f"{TCG}/sysemu/misc_helper.c", f"void do_hlt{BODY}", r"\g<0>pmu_hook_halt(env);"),
    (f"{TCG}/tcg-cpu.c", f"x86_cpu_exec_enter{BODY}", r"\g<0>pmu_hook_resume(cs->env_ptr);"),

    # RDPMC only ever raises an exception, so three places say that it does not return.
    (f"{TCG}/misc_helper.c", f"G_NORETURN (void helper_rdpmc{BODY})",
     r"\1pmu_hook_rdpmc(env); return;"),
    ("target/i386/helper.h", r"DEF_HELPER_FLAGS_1\(rdpmc.*", "DEF_HELPER_1(rdpmc, void, env)"),
    (f"{TCG}/translate.c", r"(gen_helper_rdpmc.*\n).*NORETURN;", r"\1"),

    ("hw/intc/apic.c", r"\Z", "void apic_deliver_overflow(DeviceState *apic)\n"
     "{ apic_local_deliver(APIC(apic), APIC_LVT_PERFORM); }\n"),

    # The CPUs run in turn. With long turns, Linux 6.1 gives up waiting for the second to start.
    ("accel/tcg/tcg-accel-ops-icount.c", r"(icount_budget = )(icount_get_limit\(\))",
     r"\1MIN(\2, 10000)"),
    # Every tick of the guest would wake the main thread, to leap over idle time and to look for
    # timers of disks. These two spare that, which halves the run time.
    ("util/async.c", f"aio_timerlist_notify{BODY}",
     r"\g<0>if (type == QEMU_CLOCK_VIRTUAL) return;\n"),
    ("accel/tcg/tcg-accel-ops-rr.c", r"if \(icount_enabled\(\) && all_cpu_threads_idle\(\)\) \{",
     r"\g<0> icount_start_warp_timer(); icount_handle_deadline(); }\n\g<0>"),

    # Debian's tarball has no firmware, and none of the code that QEMU's own tests need.
    ("meson.build", r"subdir\('pc-bios'\)\n(.*\n)subdir\('tests'\)", r"\1"),
]

DEVICES = "CONFIG_I440FX=y\nCONFIG_Q35=y\nCONFIG_VIRTIO_PCI=y\n"
CONFIGURE = """--target-list=x86_64-softmmu --without-default-features --without-default-devices
    --with-devices-x86_64=pmu --enable-tcg --enable-fdt=system --with-git-submodules=ignore
    --disable-debug-info --disable-docs --disable-tools --disable-werror --disable-install-blobs
    --disable-pie --extra-ldflags=-no-pie -Doptimization=1""".split()


def add_hooks(source):
    for path in HOOK_SOURCES:
        shutil.copy(path, source / TCG / "sysemu")
    (source / "configs/devices/x86_64-softmmu/pmu.mak").write_text(DEVICES)
    for name, pattern, replacement in HOOKS:
        text, count = re.subn(pattern, replacement, (source / name).read_text())
        assert count == 1, f"{name} has {count} places that match {pattern}"
        (source / name).write_text(text)


def compile_qemu(folder):
    require_programs("gcc", "meson", "ninja", "pkg-config", "xz")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        apt = Apt(scratch / "apt", "amd64", ["deb-src {mirror} {release} main"])
        apt.get("source", "--download-only", "qemu")
        tarball, = apt.archives.glob("qemu_*.orig.tar.xz")
        execute("tar", "-x", "-f", tarball, "-C", scratch)
        source, = scratch.glob("qemu-*")
        add_hooks(source)
        execute("./configure", *CONFIGURE, cwd=source)
        execute("ninja", "-j", os.cpu_count(), "qemu-system-x86_64", cwd=source / "build")
        shutil.copy(source / "build/qemu-system-x86_64", folder)


def qemu():
    """The program. It is compiled once, which takes some seven minutes of CPU time."""
    require(release() == "bookworm", "the hooks are written for Debian 12's QEMU, 7.2")
    inputs = HOOKS, DEVICES, CONFIGURE, [path.read_text() for path in HOOK_SOURCES]
    return cached("qemu", inputs, compile_qemu) / "qemu-system-x86_64"


def compile_model(folder):
    library = folder / "pmu-model.so"
    execute("gcc", "-O2", *WARNINGS, "-shared", "-fPIC", "-Wl,-Bsymbolic",
            *sorted(HERE.glob("model/*.c")), "-lm", "-o", library)
    return library
