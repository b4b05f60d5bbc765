"""Digest, NTLM, Negotiate, Kerberos and client certificates at a real Apache, through commits."""

import pytest

from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.secrets import Secrets
from deskhand.surfaces.browser.network.config import NetworkConfig
from deskhand.surfaces.browser.network.send_once import send_once
from support.apache import PASSWORD, USER, apache
from support.kerberos import NO_LOOKUPS, REALM, key_server
from support.network import Authority
from support.site import DROP
from support.steps import Books, fill

pytestmark = [pytest.mark.slow, pytest.mark.debian]

TASK = {"steps": [fill("Item", "1"), Books.commit("a", "a1")]}
BY_PASSWORD = ["digest", "ntlm", "negotiate"]


@pytest.fixture(autouse=True)
def krb5_config(tmp_path, monkeypatch):
    """Where Kerberos is installed, Negotiate would otherwise ask DNS for a key server."""
    config = tmp_path / "krb5.conf"
    config.write_text(NO_LOOKUPS)
    monkeypatch.setenv("KRB5_CONFIG", str(config))
    return config


def profile_for(url, login, authority=None):
    user = USER if login == "digest" else f"OFFICE\\{USER}"
    browser = {"http_auth": {"username": user, "password": "{secrets.pw}"}}
    if login == "certificate":
        browser = {"client_cert": str(authority.client(PASSWORD))}
        browser["client_key_password"] = "{secrets.pw}"
    browser |= {"ca_file": str(authority.file)} if authority else {}
    return {"base_url": url, "secrets": {"pw": {"env": "PW"}}, "browser": browser}


@pytest.mark.parametrize("login", [*BY_PASSWORD, "certificate"])
async def test_a_write_whose_reply_is_lost_lands_once_and_is_found(
    login, site, replay_with, tmp_path
):
    books = Books(site)
    books.faults["a"] = [(True, DROP)]
    authority = Authority(tmp_path) if login in ("certificate", "negotiate") else None
    with apache(site, login, authority) as url:
        profile = profile_for(url, login, authority)
        result = await replay_with(TASK, profile, commit=True, env={"PW": PASSWORD})
    assert (result.status, books.written) == ("success", ["a1"]), result.error
    assert site.received("/find")


@pytest.mark.parametrize("in_one_file", [False, pytest.param(True, marks=pytest.mark.long)])
async def test_a_pem_certificate_is_shown_through_a_commit(
    in_one_file, site, replay_with, tmp_path
):
    books, authority = Books(site), Authority(tmp_path)
    books.faults["a"] = [(True, DROP)]
    certificate, key = authority.client_pem(None if in_one_file else PASSWORD)
    browser = {"client_cert": str(certificate), "ca_file": str(authority.file)}
    if in_one_file:
        certificate.write_bytes(certificate.read_bytes() + key.read_bytes())
    else:
        browser |= {"client_key": str(key), "client_key_password": "{secrets.pw}"}
    with apache(site, "certificate", authority) as url:
        profile = profile_for(url, "certificate", authority) | {"browser": browser}
        result = await replay_with(TASK, profile, commit=True, env={"PW": PASSWORD})
    assert (result.status, books.written) == ("success", ["a1"]), result.error


@pytest.mark.long
@pytest.mark.parametrize("password", [PASSWORD, "wrong"])
async def test_kerberos_carries_a_commit_and_a_wrong_password_is_tried_once(
    password, site, replay_with, krb5_config
):
    books = Books(site)
    books.faults["a"] = [(True, DROP)]
    with (
        key_server(krb5_config, USER, PASSWORD) as keytab,
        apache(site, "kerberos", keytab=keytab) as url,
    ):
        profile = profile_for(url, "kerberos")
        profile["browser"]["http_auth"]["username"] = f"{USER}@{REALM}"
        result = await replay_with(TASK, profile, commit=True, env={"PW": password})
    log = krb5_config.with_name("kdc.log").read_text()
    if password == PASSWORD:
        assert (result.status, books.written) == ("success", ["a1"]), result.error
        assert f"{USER}@{REALM} for HTTP/127.0.0.1@{REALM}" in log
    else:
        assert (result.error.code, site.requests) == ("login_failed", [])
        assert log.count("PREAUTH_FAILED") == 1


@pytest.mark.parametrize("login", BY_PASSWORD)
async def test_a_wrong_password_is_a_failed_login(login, site, replay_with):
    with apache(site, login) as url:
        result = await replay_with(TASK, profile_for(url, login), commit=True, env={"PW": "no"})
    assert (result.error.code, site.requests) == ("login_failed", [])


@pytest.mark.parametrize(("login", "sendings"), [("digest", 2), ("ntlm", 3), ("negotiate", 3)])
async def test_the_gate_can_stop_each_sending_of_a_challenged_request(login, sendings, site):
    with apache(site, login) as url:
        profile = AppProfile(schema_version=1, app="app", **profile_for(url, login))
        request = {"method": "POST", "url": f"{url}/save?q=a|b%20c", "headers": {}}
        for allowed in range(sendings + 1):
            config = NetworkConfig.of(profile, Secrets(profile, environ={"PW": PASSWORD}))
            answers = iter([True] * allowed + [False])
            reply = await send_once(config, request, b"x=1", answers.__next__)
            arrived = [sent.body for sent in site.requests]
            expected = (200, [b"x=1"]) if allowed == sendings else (None, [])
            assert (reply and reply.status, arrived) == expected
