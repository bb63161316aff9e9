"""The emulated machines. Each has four CPUs, of which 0 and 1 share a core. So do 2 and 3, but on
Alder Lake, where they are two efficiency cores."""

from dataclasses import dataclass, replace

import loads

CPUS = range(4)


@dataclass(frozen=True)
class Machine:
    vendor: str
    family: int
    model: int
    stepping: int
    core: loads.Core
    counters: int  # general ones
    version: int  # of Intel's architectural PMU, or AMD's PerfMon
    fixed_counters: int = 0
    capabilities: int = 0  # Intel's IA32_PERF_CAPABILITIES
    efficiency_core: loads.Core = None
    packages: int = 1
    controllers: int = 0  # of memory, in each package
    energy: tuple = ()  # RAPL's domains, each with the bits of a joule's fraction that it counts
    is_guest: bool = False  # under a hypervisor: no watchdog and no uncore

    @property
    def free_counters(self):
        """The general counters of CPU 0. Only on AMD does the watchdog hold one of them."""
        watchdog = self.vendor == "AuthenticAMD" and not self.is_guest
        return self.counters + (2 if self.efficiency_core else 0) - watchdog

    def core_of(self, cpu):
        return self.efficiency_core if self.efficiency_core and cpu >= 2 else self.core

    def threads_of(self, cpu):
        return [cpu] if self.efficiency_core and cpu >= 2 else [cpu & ~1, cpu | 1]

    def pmu_of(self, cpu):
        return ("cpu_core" if cpu < 2 else "cpu_atom") if self.efficiency_core else "cpu"

    def cpus_of(self, package):
        return [cpu for cpu in CPUS if cpu * self.packages // len(CPUS) == package]


def intel(model, stepping, core, counters, version, fixed_counters, capabilities, **rest):
    return Machine("GenuineIntel", 6, model, stepping, core, counters, version, fixed_counters,
                   capabilities, **rest)


def amd(family, model, core, version, **rest):
    return Machine("AuthenticAMD", family, model, 1, core, 6, version, energy=(("pkg", 16),),
                   **rest)


def guest(machine, **changes):
    """As KVM shows it. On Intel the driver then hides `slots`, and refuses any=1."""
    if machine.vendor == "GenuineIntel":
        changes = dict(version=2, fixed_counters=3, capabilities=0x2000) | changes
    return replace(machine, is_guest=True, controllers=0, energy=(), **changes)


OLDER_XEON_ENERGY = ("pkg", 14), ("ram", 16)

skx = intel(0x55, 4, loads.SKYLAKE, 4, 4, 3, 0x33c5, energy=OLDER_XEON_ENERGY)
icx = intel(0x6a, 6, loads.SUNNY_COVE, 8, 5, 4, 0xe4c5, energy=OLDER_XEON_ENERGY)
spr = intel(0x8f, 8, loads.GOLDEN_COVE, 8, 5, 4, 0xe4c0, controllers=2,
            energy=(("pkg", 14), ("ram", 14)))
zen4 = amd(0x19, 0x11, loads.ZEN4, 2, controllers=2)

MACHINES = {
    "skx": skx,
    "icx": icx,
    "spr": spr,
    "spr-2s": replace(spr, packages=2),
    "gnr": intel(0xad, 1, loads.REDWOOD_COVE, 8, 5, 4, 0xe4c0, controllers=2),
    # CPUID tells only the counters that both types of core have, and the driver adds the rest.
    "adl": intel(0x97, 2, loads.GOLDEN_COVE, 6, 5, 3, 0xe4c0, efficiency_core=loads.GRACEMONT,
                 energy=(("pkg", 14),)),
    "zen3": amd(0x19, 0x01, loads.ZEN3, 0),
    "zen4": zen4,
    "zen5": amd(0x1a, 0x02, loads.ZEN5, 2, controllers=2),
    "skx-vm": guest(skx, stepping=7),
    "icx-vm": guest(icx),
    "spr-vm": guest(spr),
    "spr-vm4": guest(spr, counters=4),
    "zen4-vm": guest(zen4),
}

KERNELS = "6.1", "6.12"
# Linux 6.1 does not know the first two. On the emulated hybrid it hangs after starting its CPUs.
NOT_ON_6_1 = "gnr", "zen5", "adl"

EVERY_BOOT = [(name, kernel) for name in MACHINES for kernel in KERNELS
              if kernel != "6.1" or name not in NOT_ON_6_1]

# CI runs all tests on these: each design of core, both kernels, and the guest with least room.
CHOSEN_BOOTS = [("skx", "6.1"), ("icx", "6.12"), ("spr", "6.12"), ("adl", "6.12"), ("zen3", "6.1"),
                ("zen4", "6.12"), ("spr-vm4", "6.1")]
# On these it runs only the tests that are about what sets them apart.
SPECIAL_BOOTS = [("spr-2s", "6.1"), ("skx-vm", "6.12"), ("spr-vm", "6.12")]
