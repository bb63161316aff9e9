"""One Prometheus scrapes 50 simulated hosts of 64 CPUs, under each `aggregate`."""

import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import machines
from harness import direct, root_flag, simulated
from measure import Scraper, exporter, table
from prometheus import Prometheus, job

HOSTS, SAMPLES, FLEET, SCRAPES_A_DAY = 50, 40, 10000, 86400 // 15
INTERVAL = 2
# Loads and rates that vary, since Prometheus stores a steady counter in far less.
SCENARIO = "counters cpu 8 3\nrate cpu * 3e8\nrate cpu cycles 3e9\nrate cpu 0x1a4 1e10\nbursts {}"


def stored_bytes_for_a_sample(prometheus, folder):
    with direct.open(f"{prometheus.url}/api/v1/admin/tsdb/snapshot", b"", timeout=300):
        [block] = folder.glob("data/snapshots/*/*")
    samples = json.loads((block / "meta.json").read_text())["stats"]["numSamples"]
    return sum(chunks.stat().st_size for chunks in block.glob("chunks/*")) / samples


def measure(hosts, aggregate, folder):
    for host in hosts:
        host.reload(f"[collector]\naggregate = {aggregate}")
    with Prometheus(folder, job(*(host.port for host in hosts)), interval=f"{INTERVAL}s",
                    flags=["--web.enable-admin-api"]) as prometheus:
        prometheus.wait(f"sum(up) == {HOSTS}")
        time.sleep(SAMPLES * INTERVAL)
        [(_, series)] = prometheus.query("max(scrape_samples_scraped)")
        [(_, answered)] = prometheus.query("avg(avg_over_time(up[1h]))")
        stored = stored_bytes_for_a_sample(prometheus, folder)
    scraper = Scraper(hosts[0].process.pid, hosts[0].port)
    scraper.scrape()
    daily = series * stored * SCRAPES_A_DAY
    return [f"`{aggregate}`", f"{answered:.1%}", f"{series:,.0f}",
            f"{len(scraper.body) / 1e3:.1f} kB", f"{stored:.1f} B", f"{daily / 1e6:.1f} MB",
            *(f"{series * fleet / 1e6:.2f} M, {daily * fleet / 1e9:,.1f} GB"
              for fleet in (FLEET // 100, FLEET // 10, FLEET))]


with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
    root = machines.write("sapphirerapids", f"{scratch}/host", cpus=64)
    fleet = [running.enter_context(
        exporter(None, root_flag(root), **simulated(SCENARIO.format(seed + 1))))
        for seed in range(HOSTS)]
    table("The built-in configuration. Days and fleets are extrapolated, at a scrape every 15 s",
          ["`aggregate`", "Scrapes answered", "Series", "Scrape", "Sample", "A host's day",
           "100 hosts", "1,000 hosts", "10,000 hosts"],
          [measure(fleet, aggregate, Path(scratch, aggregate))
           for aggregate in ("cpu", "core", "numa_node", "package", "machine")])
