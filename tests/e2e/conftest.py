import pytest

from harness import Exporter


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
