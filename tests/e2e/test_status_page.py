"""The status page, in a real browser."""

import pytest

from browser import start_browser
from harness import wait_for
from web import GROUP, htpasswd, needs_root

SCENARIO = """
    rate cpu cycles 3e9
    rate cpu instructions 4.5e9
    rate cpu 0x1a4 18e9
    rate cpu 0x2c2 7.2e9
    rate cpu 0x19c 3.6e9
    rate cpu 0x2a4 5.4e9
    rate cpu 0x10ad 0
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = start_browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.quit()


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.browser.get(url)
        self.wait_for_text("#state", "live")

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def wait_for_text(self, selector, part):
        wait_for(lambda: any(part in text for text in self.texts(selector)), part)

    def points(self):
        """In the chart's first line."""
        return self.browser.execute_script(
            "return document.querySelector('#chart path')?.getAttribute('d').split('L').length"
        ) or 0

    def leave(self):
        """Returns what the console got, such as errors and refusals by the security policy."""
        self.browser.get("about:blank")
        return self.browser.get_log("browser")


@pytest.fixture
def page(serve, chromium):
    """Asks for `serve` so that the page is left before the exporter stops."""
    page = Page(chromium)
    yield page
    assert page.leave() == []


@needs_root
def test_page_shows_real_counts_as_they_come_in_either_theme(serve, page):
    exporter = serve(GROUP)
    page.open(exporter.base_url)
    wait_for(lambda: page.points() >= 3, "the chart to grow")
    assert page.texts("#event-count") == ["4 of 4 counting"]
    assert page.texts("#legend li")[0].startswith("cpu ")

    loaded = page.browser.execute_script(
        "return performance.getEntriesByType('resource').map((e) => e.name)")
    assert loaded and all(url.startswith(exporter.base_url) for url in loaded)
    backgrounds = set()
    for theme in "dark", "light":
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})
        backgrounds.add(
            page.browser.execute_script("return getComputedStyle(document.body).background"))
    assert len(backgrounds) == 2


def test_known_rates_show_as_ipc_and_top_down(simulate, page):
    page.open(simulate("sapphirerapids", SCENARIO, None).base_url)
    page.wait_for_text(".tile", "ipc1.5median of 8")
    page.wait_for_text(".tile", "cycles24 G/s")
    page.wait_for_text("#topdown li", "retiring 40.0%")
    page.wait_for_text("#topdown li", "backend bound 30.0%")
    assert "8 CPUs" in page.texts("#machine")[0]


def test_many_cpus_make_a_heat_map_of_the_chosen_event(simulate, page):
    page.open(simulate("alderlake", "rate software page-faults 4000", GROUP).base_url)
    page.wait_for_text("#choice option", "page-faults")
    page.browser.find_element("id", "choice").send_keys("page-faults")
    page.wait_for_text("#legend li", " k/s")
    wait_for(lambda: len(page.texts("#chart rect")) >= 2 * 16, "two columns of sixteen cells")


def test_event_that_is_down_shows_its_remedy_and_markup_stays_text(simulate, page):
    markup = "<img src=x onerror=alert(1)>&amp;"
    config = GROUP + f"events = cycles, mine\n[event mine]\nspec = minor-faults\nhelp = {markup}\n"
    exporter = simulate("no_pmu", "", config)
    page.open(exporter.base_url)
    page.wait_for_text(".notice", "Not counting cycles")
    remedy, = page.texts(".notice p")
    assert "no hardware PMU" in remedy and remedy in exporter.log
    page.wait_for_text("#events .help", markup)
    assert page.texts("main img") == []
    page.browser.find_element("id", "filter").send_keys("unsupp")
    assert page.texts("#events code") == ["cycles"]


def test_metric_that_is_down_and_pattern_that_matches_nothing_are_noticed(simulate, page):
    config = GROUP + "metrics = tma_dram_bound\n[group db]\nprocesses = postgres\nevents = cs\n"
    page.open(simulate("zen4", "", config).base_url)
    page.wait_for_text(".notice", "Not counting tma_dram_bound")
    page.wait_for_text(".notice", "No process matches postgres")


def test_page_works_behind_a_password_and_says_when_the_exporter_is_gone(simulate, page, tmp_path):
    (tmp_path / "users").write_text(htpasswd("a", "secret"))
    exporter = simulate("no_pmu", "", f"{GROUP}[server]\nusers_file = {tmp_path / 'users'}\n")
    page.open(exporter.base_url.replace("//", "//a:secret@"))
    exporter.stop()
    page.wait_for_text("#state", "no answer")
    assert all(entry["source"] == "network" for entry in page.leave())
