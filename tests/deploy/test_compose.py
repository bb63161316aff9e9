"""The Compose file, as far as it can be checked without a Docker engine."""

import shutil
from pathlib import Path

import pytest
import yaml

from debian import execute, require_programs
from harness import SOURCE

COMPOSE_FILE = SOURCE / "docker/compose.yaml"


@pytest.fixture(scope="module")
def services():
    """As Compose resolves them, having validated the file."""
    require_programs("docker-compose")
    return yaml.safe_load(execute("docker-compose", "-f", COMPOSE_FILE, "config"))["services"]


def mounts(service):
    """The host's path for each path in the container. Compose 1 and 2 print them differently."""
    pairs = [volume.split(":")[:2] if isinstance(volume, str)
             else (volume["source"], volume["target"]) for volume in service["volumes"]]
    return {target: Path(source) for source, target in pairs}


def test_all_that_is_mounted_exists(services):
    assert set(services) == {"pmu-exporter", "prometheus", "grafana"}
    for service in services.values():
        assert all(source.exists() for source in mounts(service).values())


def test_prometheus_accepts_its_files_where_they_are_mounted(services, tmp_path):
    require_programs("promtool")
    for target, source in mounts(services["prometheus"]).items():
        copy = tmp_path / target.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    assert "2 rule files found" in execute("promtool", "check", "config",
                                           tmp_path / "etc/prometheus/prometheus.yml")


def test_grafana_is_provisioned_with_what_the_file_provides(services):
    folders = mounts(services["grafana"])

    def provisioned(kind):
        file, = (folders["/etc/grafana/provisioning"] / kind).iterdir()
        return yaml.safe_load(file.read_text())
    assert provisioned("datasources")["datasources"][0]["url"] == "http://prometheus:9090"
    assert list(folders[provisioned("dashboards")["providers"][0]["options"]["path"]].iterdir())
