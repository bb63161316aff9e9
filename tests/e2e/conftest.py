import pytest

from harness import Exporter, root_flag, simulated


@pytest.fixture
def serve(tmp_path):
    """serve(config, *flags) starts an exporter, which must stop cleanly after the test."""
    started = []

    def start(config, *flags, **options):
        started.append(Exporter(tmp_path / f"exporter{len(started)}", config, *flags, **options))
        return started[-1]

    yield start
    for exporter in started:
        exporter.stop()


@pytest.fixture
def simulate(serve):
    """simulate("zen4", "rate cpu cycles 3e9", config) serves on the simulator; see simulated()."""
    def start(machine, scenario, config, *flags):
        return serve(config, root_flag(machine), *flags, **simulated(scenario))

    return start
