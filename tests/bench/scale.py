"""The cost of each series on a small and a large simulated machine."""

import tempfile

import machines
from harness import root_flag, simulated
from measure import FRESH, Scraper, exporter, median_costs, resident_mib, table

EVENTS = " ".join(f"r{code:x}" for code in range(0x101, 0x121))
CONFIG = f"{FRESH}rescan_interval = 1h\n[group g]\nevents = {EVENTS}"


def host(folder, cpus):
    root = machines.write("sapphirerapids", f"{folder}/{cpus}", cpus=cpus)
    return exporter(CONFIG, root_flag(root), **simulated("counters cpu 8 3\nrate cpu * 1e9"))


with tempfile.TemporaryDirectory() as trees, host(trees, 52) as small, host(trees, 512) as large:
    scrapers = [Scraper(running.process.pid, running.port) for running in (small, large)]
    rows = [(scraper.series, 1000 * cost / scraper.series,
             resident_mib(scraper.pid) * 2**20 / scraper.series)
            for scraper, cost in zip(scrapers, median_costs(scrapers))]
table("32 events on simulated CPUs", ["CPUs", "Series", "CPU for each", "Memory for each"],
      [*([cpus, f"{series:,}", f"{cost:.0f} ns", f"{memory:,.0f} B"]
         for cpus, (series, cost, memory) in zip((52, 512), rows)),
       ["Ratio", *(f"{after / before:.2f}" for before, after in zip(*rows))]])
