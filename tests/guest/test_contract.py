"""The suite that the simulator passes, on the kernel's real scheduling of counters; and the one
library that differs on Arm."""

from guest import ADDRESS

MACHINE = {"cpus": 1}
GENERAL_COUNTERS = 6
INSTRUCTIONS = 1  # the generic event


def test_kernel_keeps_the_backend_contract(guest):
    report = guest.run(f"CI=true backend-contract {GENERAL_COUNTERS} {INSTRUCTIONS} 2>&1")
    assert report.count("[  PASSED  ] 4 test(s)") == 2, report


def test_scrape_is_compressed_on_arm(guest, serve):
    serve("[group g]\nevents = instructions")
    page = guest.run(f"""wget -q -O - --header 'Accept-Encoding: gzip' http://{ADDRESS}/metrics |
                         gunzip""")
    assert "pmu_event_up" in page
