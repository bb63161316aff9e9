"""Routes, negotiation and sockets."""

import gzip
import json
import os
import re
import socket
import sys
from pathlib import Path

import pytest

from harness import PROGRAM, Scrape, direct, run, wait_for
from web import GROUP, ask, connect, get, needs_root, tool

pytestmark = needs_root

TEXT = "text/plain; version=0.0.4; charset=utf-8"
OPENMETRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8"


def test_format_and_compression_follow_the_request(serve):
    exporter = serve(GROUP)
    plain = get(exporter)
    assert plain.headers["Content-Type"] == TEXT and "Content-Encoding" not in plain.headers
    assert Scrape(plain.body.decode()).select("pmu_cpu_events_total", event="page-faults")

    connection = connect(exporter)
    connection.putrequest("GET", "/metrics?ignored=1", skip_accept_encoding=True)
    connection.putheader("Accept", "text/plain;q=0.5")
    connection.putheader("accept", "application/openmetrics-text;version=1.0.0")
    connection.putheader("Accept-Encoding", "br, gzip")
    connection.endheaders()
    response = connection.getresponse()
    assert response.headers["Content-Type"] == OPENMETRICS
    assert response.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(response.read()).endswith(b"\n# EOF\n")


def test_compressed_scrapes_follow_the_health_in_either_format_and_between_polls(serve):
    exporter = serve(GROUP)
    for name in "first", "second", "first":
        exporter.reload(f"{GROUP}\n[group more]\nevents = no-{name}-event")
        for accept in TEXT, TEXT, OPENMETRICS, OPENMETRICS, TEXT:
            headers = {"Accept": accept, "Accept-Encoding": "gzip"}
            for path in "/metrics", "/metrics", "/status.summary":
                text = gzip.decompress(get(exporter, path, headers).body).decode()
                if path != "/metrics":
                    assert json.loads(text)["machine"]
                    continue
                down = re.findall(r'pmu_event_problem{.*event="(.*?)"', text)
                assert down == [f"no-{name}-event"]
                assert ("# TYPE pmu_machine info\n" in text) == (accept == OPENMETRICS)
                assert text.count("# HELP pmu_event_up ") == 1


def test_routes_share_one_connection_and_head_has_no_body(serve):
    connection = connect(serve(GROUP, "--web.telemetry-path=/counters"))
    connection.connect()
    first = connection.sock
    for path in "/counters", "/", "/status.json", "/-/healthy", "/-/ready":
        head = ask(connection, path, method="HEAD")
        assert head.status == 200 and int(head.headers["Content-Length"]) > 0
        assert ask(connection, path).status == 200
    assert b'href="./counters"' in ask(connection, "/").body
    missing = ask(connection, "/metrics")
    assert missing.status == 404 and b"/counters" in missing.body
    assert connection.sock is first


def test_only_get_and_head_are_served(serve):
    exporter = serve(GROUP)
    for method in "POST", "PUT", "DELETE", "OPTIONS", "TRACE":
        response = get(exporter, "/-/reload", method=method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_headers_past_the_limit_are_refused_by_name(serve):
    exporter = serve(GROUP)
    assert get(exporter, headers={"Cookie": "a" * 16000}).status == 200
    assert get(exporter, headers={"Cookie": "a" * 17000}).status == 431
    assert get(exporter, "/metrics?" + "a" * 9000, {"Cookie": "a" * 9000}).status == 431
    wait_for(lambda: "over the limit of 16 KiB" in exporter.log, "the limit to be named")


@pytest.mark.parametrize("path, headers, status", [
    ("/metrics?" + "&".join(["collect[]=system"] * 200), {}, 200),
    ("/metrics?" + "&".join(["a=1"] * 201), {}, 414),
    ("/metrics?" + "&".join(["a=1"] * 1000), {}, 414),
    ("/metrics?" + "&" * 16000, {}, 414),
    ("/metrics?" + "&".join(["a=" + "1" * 130] * 200), {}, 431),
    ("/metrics", {f"X{number}": "1" for number in range(1000)}, 431),
    ("/metrics", {"Cookie": "a=1; " * 1000}, 431),
], ids=["200", "201", "1000", "empty", "long", "headers", "cookies"])
def test_any_number_of_parameters_or_headers_gets_a_status(serve, path, headers, status):
    exporter = serve(GROUP)
    assert get(exporter, path, headers).status == status
    assert ("over the limit of 200 parameters" in exporter.log) == (status == 414)


def test_text_from_a_client_forges_no_log_line(serve):
    exporter = serve(GROUP, "--log.level=debug")
    assert get(exporter, "/%0Alevel=error%20msg=forged").status == 404
    with socket.create_connection(("127.0.0.1", exporter.port), timeout=10) as client:
        client.sendall(b"GET / HTTP/1.1\r\nContent-Length: \x1b\rlevel=error forged\r\n\r\n")
        assert b" 400 " in client.recv(4096)
    assert "libmicrohttpd" in exporter.log
    assert all(re.fullmatch(r'time=\S+ level=\w+ msg="([^"\\\x00-\x1f]|\\.)*"', line)
               for line in exporter.log.splitlines())


def test_every_listed_address_is_served(serve):
    exporter = serve(GROUP, "--web.listen-address=127.0.0.2:0")
    url = wait_for(lambda: re.search(r"http://127\.0\.0\.2:\d+/metrics", exporter.log), "a URL")
    assert direct.open(url.group(), timeout=10).status == get(exporter).status == 200


def test_port_in_use_is_named(serve):
    exporter = serve(GROUP)
    result = run("-c", exporter.config_file, f"--web.listen-address=127.0.0.1:{exporter.port}")
    assert result.returncode == 1
    assert f"port {exporter.port} is already in use" in result.stderr


def passing(listener):
    """A command prefix that passes a socket as systemd does."""
    return sys.executable, "-c", f"""import os, sys
os.dup2({listener.fileno()}, 3)
os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()))
os.execv(sys.argv[1], sys.argv[1:])"""


def test_socket_from_systemd_is_served(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        exporter = serve(GROUP, "--web.systemd-socket", prefix=passing(listener),
                         pass_fds=[listener.fileno()])
        assert exporter.port == listener.getsockname()[1]
    assert get(exporter).status == 200


def test_missing_socket_from_systemd_stops_start_up(serve):
    result = run("-c", serve(GROUP).config_file, "--web.systemd-socket")
    assert result.returncode == 1 and "systemd passed no socket" in result.stderr


def test_descriptors_are_closed_on_exec(serve):
    exporter = serve(GROUP)
    connection = connect(exporter)
    ask(connection)
    folder = Path(f"/proc/{exporter.process.pid}")
    kinds = ""
    for descriptor in (folder / "fd").iterdir():
        if int(descriptor.name) > 2:
            kinds += os.readlink(descriptor)
            flags = re.search(r"flags:\s*(\d+)", (folder / "fdinfo" / descriptor.name).read_text())
            assert int(flags.group(1), 8) & os.O_CLOEXEC, os.readlink(descriptor)
    assert kinds.count("socket") >= 2 and "perf_event" in kinds


def test_program_is_hardened():
    description = tool("readelf", "--wide", "--program-headers", "--dynamic", "--dyn-syms", PROGRAM)
    assert re.search(r"FLAGS_1.*\bNOW\b.*\bPIE\b", description)
    assert "GNU_RELRO" in description and re.search(r"GNU_STACK.* RW ", description)
    assert "__stack_chk_fail" in description
    # A sanitizer takes the place of the fortified calls.
    assert re.search(r"__v?snprintf_chk|__[at]san_init", description)


def test_no_kind_of_request_gets_a_reading_sooner_than_min_interval(serve):
    exporter = serve(GROUP + "[collector]\nmin_interval = 1h\nrescan_interval = 1h\n")
    clocks = set()
    for _ in range(20):
        get(exporter, "/metrics?refresh=1", {"Cache-Control": "no-cache"}, method="HEAD")
        clocks.add((exporter.scrape().total("pmu_cpu_seconds_total"),
                    json.loads(get(exporter, "/status.json").body)["time"]))
    assert len(clocks) == 1
