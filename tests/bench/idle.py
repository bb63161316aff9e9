"""What the built-in configuration costs while nobody scrapes."""

import time

from measure import Scraper, cpu_microseconds, exporter, table

SECONDS = 60

with exporter(None) as running:
    connected = Scraper(running.process.pid, running.port)
    connected.scrape()
    time.sleep(1)
    before = cpu_microseconds(connected.pid)
    time.sleep(SECONDS)
    used = cpu_microseconds(connected.pid) - before
table("Idle", ["Seconds", "CPU time", "Of one core"],
      [[SECONDS, f"{used:,.0f} µs", f"{used / SECONDS / 1e6:.4%}"]])
