"""TLS and authentication, against real clients."""

import select
import shutil
import ssl
import types

import pytest

from harness import run, wait_for
from prometheus import Prometheus, job
from web import GROUP, Authority, ask, basic, bearer, connect, get, htpasswd, needs_root

pytestmark = needs_root

PASSWORD = "pass:w\u00f6rd for a"
TOKEN = "a-long-random-token"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    ours, other = Authority(folder / "ours"), Authority(folder / "other")
    (folder / "users").write_text(htpasswd("b", "other") + htpasswd("a", PASSWORD))
    (folder / "token").write_text(TOKEN + "\n")
    return types.SimpleNamespace(
        ours=ours, other=other, users=folder / "users", token=folder / "token",
        server=ours.issue("server", "server"), client=ours.issue("client", "client"),
        expired=ours.issue("expired", "client", expired=True),
        other_server=other.issue("server", "server"), untrusted=other.issue("client", "client"))


def config(identity=None, **files):
    if identity:
        files["tls_cert_file"], files["tls_key_file"] = identity
    return GROUP + "[server]\n" + "".join(f'{key} = "{path}"\n' for key, path in files.items())


def test_prometheus_gets_in_with_each_right_credential_and_no_other(serve, keys, tmp_path):
    by_certificate = serve(config(keys.server, tls_client_ca_file=keys.ours.certificate))
    by_secret = serve(config(keys.server, users_file=keys.users, token_file=keys.token))

    def secure(name, exporter, identity=(), **settings):
        paths = map(str, (keys.ours.certificate, *identity))
        files = dict(zip(("ca_file", "cert_file", "key_file"), paths))
        return job(exporter.port, name=name, scheme="https", tls_config=files, **settings)

    def password(user, text):
        return {"basic_auth": {"username": user, "password": text}}

    admitted = [
        secure("certificate", by_certificate, keys.client),
        secure("password", by_secret, **password("a", PASSWORD)),
        secure("token", by_secret, authorization={"credentials": TOKEN}),
    ]
    refused = [
        secure("no certificate", by_certificate),
        secure("untrusted certificate", by_certificate, keys.untrusted),
        secure("expired certificate", by_certificate, keys.expired),
        secure("wrong password", by_secret, **password("a", "other")),
        secure("wrong token", by_secret, authorization={"credentials": TOKEN[:-1]}),
        job(by_secret.port, name="plain", authorization={"credentials": TOKEN}),
    ]
    with Prometheus(tmp_path / "prometheus", *admitted, *refused) as prometheus:
        prometheus.wait(f"count(count_over_time(up[1m]) > 1) == {len(admitted + refused)}")
        for query in "max_over_time(up[1m]) == 1", "pmu_cpu_events_total":
            assert {labels["job"] for labels, _ in prometheus.query(query)} == {
                each["job_name"] for each in admitted}
    for secret in PASSWORD, TOKEN[:-1], "$2y$":
        assert secret not in by_secret.log


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_client_certificate_is_verified_and_the_log_says_why_not(serve, keys, version):
    exporter = serve(config(keys.server, tls_client_ca_file=keys.ours.certificate))

    def scrape(identity):
        context = keys.ours.context(identity)
        context.minimum_version = context.maximum_version = version
        return get(exporter, context=context)

    assert scrape(keys.client).status == 200
    for identity, reason in ((None, "showed no certificate"), (keys.expired, "has expired"),
                             (keys.untrusted, "is not signed by"),
                             (keys.server, "not meant for clients")):
        with pytest.raises(OSError):
            scrape(identity)
        wait_for(lambda: reason in exporter.log, reason)
    assert exporter.log.count("no TLS session") == 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("version", ["TLSv1", "TLSv1_1"])
def test_old_tls_is_refused(serve, keys, version):
    exporter = serve(config(keys.server))
    context = keys.ours.context()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    with pytest.raises(OSError):
        get(exporter, context=context)
    wait_for(lambda: "nothing from TLS 1.2 on" in exporter.log, "the server to be the refuser")


def test_all_but_the_probes_needs_a_secret(serve, keys):
    exporter = serve(config(users_file=keys.users, token_file=keys.token))
    wrong = ({}, basic("a", ""), basic("a", TOKEN), basic("nobody", "other"), basic("", ""),
             bearer(TOKEN + "x"), bearer(TOKEN.upper()), {"Authorization": TOKEN})
    for path in "/metrics", "/", "/status.json":
        for headers in wrong:
            response = get(exporter, path, headers)
            assert (response.status, response.body) == (401, b"Unauthorized.\n")
        assert len(response.headers.get_all("WWW-Authenticate")) == 2
        for headers in basic("a", PASSWORD), basic("b", "other"), bearer(TOKEN):
            response = get(exporter, path, headers)
            assert response.status == 200
            assert TOKEN.encode() not in response.body and b"$2y$" not in response.body
    for path in "/-/healthy", "/-/ready":
        assert get(exporter, path)[::2] == (200, b"OK\n")


def test_basic_credentials_decode_as_in_rfc_7617(serve, tmp_path):
    users = tmp_path / "users"
    users.write_text(htpasswd("Aladdin", "open sesame") + htpasswd("test", "123\u00a3"))
    exporter = serve(config(users_file=users))
    for value in "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==", "bASIC dGVzdDoxMjPCow==":
        assert get(exporter, headers={"Authorization": value}).status == 200
    for value in ("", "Basic", "Basic ", "Basic =", "Basic ====", "Basic YT*i", "Basic YWJj",
                  "Basic YTpiAGM=", "Basic YTpi=YQ", "Basic \xff\xff\xff\xff",
                  "Digest dGVzdDoxMjPCow==", basic("test", "x" * 9000)["Authorization"],
                  basic("x" * 9000, "")["Authorization"]):
        assert get(exporter, headers={"Authorization": value}).status == 401
    assert 'is not "Basic BASE64"' in exporter.log.replace("\\", "")


def test_reload_replaces_secrets_even_on_an_open_connection(serve, keys, tmp_path):
    users, token = shutil.copy(keys.users, tmp_path), shutil.copy(keys.token, tmp_path)
    exporter = serve(config(users_file=users, token_file=token))
    connection = connect(exporter)

    def statuses():
        return [ask(connection, headers=headers).status for headers in
                (basic("a", PASSWORD), bearer(TOKEN), basic("a", "new"), bearer("new"))]

    assert statuses() == [200, 200, 401, 401]
    (tmp_path / "users").write_text(htpasswd("a", "new"))
    (tmp_path / "token").write_text("")
    exporter.reload()
    assert "must hold one token" in exporter.log
    assert statuses() == [200, 200, 401, 401]
    (tmp_path / "token").write_text("new")
    exporter.reload()
    assert statuses() == [401, 401, 200, 200]


def test_reload_replaces_certificates_and_ends_sessions_of_the_old_authority(serve, keys):
    exporter = serve(config(keys.server, tls_client_ca_file=keys.ours.certificate))
    connection = connect(exporter, keys.ours.context(keys.client))
    assert ask(connection).status == 200
    exporter.reload(config(keys.other_server, tls_client_ca_file=keys.ours.certificate))
    assert ask(connection).status == 200
    assert get(exporter, context=keys.other.context(keys.client)).status == 200

    exporter.reload(config(keys.other_server, tls_client_ca_file=keys.other.certificate))
    with pytest.raises(OSError):
        ask(connection)
    assert get(exporter, context=keys.other.context(keys.untrusted)).status == 200


def test_reload_cannot_turn_tls_off(serve, keys):
    exporter = serve(config(keys.server))
    exporter.reload(GROUP)
    assert "TLS cannot be turned on or off" in exporter.log
    scrape = get(exporter, context=keys.ours.context()).body
    assert b"pmu_exporter_config_last_reload_successful 0" in scrape


def test_setting_that_cannot_be_honoured_stops_start_up(keys, tmp_path):
    for text, message in (
        (config((keys.server[0], keys.client[1])), "do not match"),
        (config((keys.server[0], keys.token)), "Name a PEM certificate"),
        (config((tmp_path / "absent", keys.server[1])), "No such file"),
        (config(keys.server, tls_client_ca_file=keys.token), "holds no certificate"),
        (config(users_file=keys.token), "not a user and a bcrypt hash"),
        (config(token_file=tmp_path), "is a directory"),
    ):
        (tmp_path / "pmu.ini").write_text(text)
        result = run("-c", tmp_path / "pmu.ini", "--web.listen-address=127.0.0.1:0", timeout=30)
        assert result.returncode in (1, 2) and message in result.stderr
        assert "serving" not in result.stderr and TOKEN not in result.stderr


def test_wrong_passwords_do_not_starve_a_good_scraper(serve, tmp_path):
    """Checked in order of arrival, the guesses in line would take longer than a scrape may."""
    (tmp_path / "users").write_text(htpasswd("a", PASSWORD, cost=12))
    exporter = serve(config(users_file=tmp_path / "users"))
    guessers = [connect(exporter) for _ in range(100)]
    for number, connection in enumerate(guessers):
        connection.request("GET", "/metrics", headers=basic("a", f"guess {number}"))
    unanswered = {connection.sock: connection for connection in guessers}

    def line_is_full():
        answered, _, _ = select.select(unanswered, [], [], 0)
        responses = [unanswered.pop(sock).getresponse() for sock in answered]
        return any(each.status == 429 and b"limit of 64" in each.read() for each in responses)

    wait_for(line_is_full, "a guess to be turned away")

    assert get(exporter, headers=basic("a", PASSWORD), source="127.0.0.2").status == 200
    # Now that it is remembered, it needs no place in the line, even from the guessers' host.
    exporter.reload()
    for _ in range(100):
        assert get(exporter, headers=basic("a", PASSWORD)).status == 200


def test_log_of_refusals_is_rate_limited(serve, keys):
    exporter = serve(config(token_file=keys.token))
    connection = connect(exporter)
    for _ in range(1000):
        assert ask(connection, headers=bearer("wrong")).status == 401
    assert 100 <= exporter.log.count("wrong token") < 500
