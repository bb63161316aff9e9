"""Other machines, through the simulator."""

import sys
import tarfile

import pytest

from harness import MACHINES, SOURCE, shared_data, wait_for
from test_counting import assert_well_formed

sys.path.append(str(SOURCE / "tests" / "support"))
import machines  # noqa: E402


@pytest.fixture
def opened(simulate, tmp_path):
    """What `serve` opens for some events: {(pmu, type, config): cpus}."""
    def start(machine, events):
        simulate(machine, f"log {tmp_path}/opens", f"[group g]\nevents = {events}")
        cpus = {}
        for line in (tmp_path / "opens").read_text().splitlines():
            pmu, number, config, cpu = line.split()
            cpus.setdefault((pmu, int(number), int(config, 16)), []).append(int(cpu))
        return cpus
    return start


def pmu_type(machine, pmu):
    return int((MACHINES / machine / machines.PMUS / pmu / "type").read_text())


def test_alder_lake_opens_each_core_type_s_own_encoding(opened):
    core, atom = list(range(8)), list(range(8, 16))
    assert opened("alderlake", "instructions, mem-stores, r1c2") == {
        ("cpu_core", 0, 4 << 32 | 1): core, ("cpu_atom", 0, 10 << 32 | 1): atom,
        ("cpu_core", 4, 0x2cd): core, ("cpu_atom", 10, 0x6d0): atom,
        ("cpu_core", 4, 0x1c2): core, ("cpu_atom", 10, 0x1c2): atom}


def test_zen_5_opens_twelve_bit_events_and_each_l3_once(opened):
    assert opened("zen5", "cpu/event=0x1a0,umask=0x1e/, amd_l3/event=0x04,umask=0x01/") == {
        ("cpu", 4, 0x100001ea0): list(range(8)),
        ("amd_l3", pmu_type("zen5", "amd_l3"), 0x104): [0, 2]}


def test_neoverse_opens_its_sysfs_events(opened):
    pmu = "armv8_pmuv3_0"
    assert opened("neoverse_v2", "stall_slot_backend") == {
        (pmu, pmu_type("neoverse_v2", pmu), 0x3d): list(range(4))}


def test_broadwell_gives_bytes_and_joules_once_for_each_unit_and_socket(simulate, tmp_path):
    archive = shared_data("pmu-sysfs/pcp/broadwell-ep-2s.subset.tar.gz")
    root = machines.unpack_broadwell(archive, tmp_path / "broadwell")
    # A CAS moves a 64-byte line, and a RAPL count is 2^-32 joules.
    exporter = simulate(root, f"rate uncore_imc* * 1e6\nrate power * {50 * 2**32}",
                        "[group g]\nevents = uncore_imc/cas_count_read/, power/energy-pkg/")
    controllers = [path.name for path in (root / machines.PMUS).glob("uncore_imc_*")]
    scrape = wait_for(lambda: (found := exporter.scrape()).total("pmu_uncore_joules_total") > 20
                      and found, "energy")
    for family, pmus, rate in ("bytes", controllers, 64e6), ("joules", ["power"], 50):
        samples = scrape.select(f"pmu_uncore_{family}_total")
        assert sorted((s.labels["pmu"], s.labels["package"]) for s in samples) == sorted(
            (pmu, package) for pmu in pmus for package in "01")
        for sample in samples:
            seconds = scrape.value("pmu_uncore_enabled_seconds_total", pmu=sample.labels["pmu"],
                                   domain=sample.labels["domain"])
            assert sample.value / seconds == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("machine", ["sapphirerapids", "alderlake"])
def test_every_kind_of_family_is_well_formed(simulate, machine):
    exporter = simulate(machine, "", "[collector]\nraw = yes\n[group g]\n"
                        "presets = basic system topdown cache tlb branch frequency memory power")
    wait_for(lambda: exporter.scrape().select("pmu_cpu_topdown_detail_slots_total"), "top-down")
    assert_well_formed(exporter)


def pmu_files(root):
    """{(pmu, "format/NAME" or "events/NAME"): text}"""
    return {(path.parts[-3], "/".join(path.parts[-2:])): path.read_text().strip()
            for folder in ("format", "events")
            for path in (root / machines.PMUS).glob(f"*/{folder}/*")}


@pytest.mark.parametrize("machine, recording", [
    ("skylake", "skx-6.12"), ("tigerlake", "icx-6.12"), ("sapphirerapids", "spr-6.12"),
    ("sapphirerapids_guest", "spr-vm-6.12"), ("graniterapids", "gnr-6.12"),
    ("alderlake", "adl-6.12"), ("meteorlake", "mtl-7.3"), ("zen4", "zen4-6.12"),
    ("zen4_linux_6_1", "zen4-6.1"), ("zen5", "zen5-7.3"),
])
def test_made_up_machine_says_what_the_real_drivers_say(tmp_path, machine, recording):
    """Its core PMUs are whole, and what it has of the other recorded PMUs is right."""
    with tarfile.open(shared_data(f"recorded/{recording}.tar.xz")) as archive:
        archive.extractall(tmp_path)
    recorded = pmu_files(tmp_path)
    pmus = {pmu for pmu, _ in recorded}
    made_up = {(pmu, name): text for (pmu, name), text in pmu_files(MACHINES / machine).items()
               if pmu in pmus and not name.startswith("format/in_tx")}  # the emulator has no TSX
    assert made_up == {(pmu, name): text for (pmu, name), text in recorded.items()
                       if pmu.startswith("cpu") or (pmu, name) in made_up}
