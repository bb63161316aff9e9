"""A real Prometheus on loopback, for the tests that need one."""

import json
import shutil
import subprocess
import urllib.error
import urllib.parse

from harness import direct, free_port, require, wait_for


def job(*ports, name="pmu-exporter", **settings):
    """A scrape job over loopback ports. Settings are Prometheus's own, such as scheme="https"."""
    targets = [f"127.0.0.1:{port}" for port in ports]
    return {"job_name": name, "static_configs": [{"targets": targets}], **settings}


class Prometheus:
    """with Prometheus(folder, job(exporter.port)) as prometheus: prometheus.wait("up == 1")

    The first scrape comes about five seconds after the start, as Prometheus delays new targets.
    """

    def __init__(self, folder, *jobs, rule_files=(), interval="1s", flags=()):
        require(shutil.which("prometheus"), "prometheus is not installed")
        folder.mkdir(parents=True, exist_ok=True)
        config_file = folder / "prometheus.yml"
        config_file.write_text(json.dumps({
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": jobs,
            "rule_files": [str(path) for path in rule_files],
        }))
        self.log_file = folder / "prometheus.log"
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                ["prometheus", f"--config.file={config_file}", f"--web.listen-address={address}",
                 f"--storage.tsdb.path={folder / 'data'}", *flags], stdout=log, stderr=log)
        try:
            wait_for(self._is_ready, "Prometheus to start", timeout=60)
        except BaseException:
            self.stop()
            raise

    def _is_ready(self):
        assert self.process.poll() is None, self.log_file.read_text()
        try:
            with direct.open(f"{self.url}/-/ready", timeout=10):
                return True
        except OSError:
            return False

    def api(self, path, **parameters):
        url = f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with direct.open(url, timeout=30) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression, **parameters):
        """An instant query, as a list of (labels, value)."""
        return [(row["metric"], float(row["value"][1]))
                for row in self.api("query", query=expression, **parameters)["result"]]

    def wait(self, expression, timeout=60):
        """The first answer that is not empty."""
        return wait_for(lambda: self.query(expression), expression, timeout)

    def targets(self):
        """Each target's state, with its "labels", "health" and "lastError"."""
        return self.api("targets")["activeTargets"]

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
