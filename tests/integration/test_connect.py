"""`deskhand connect` and `deskhand doctor --app`, on logins of several shapes."""

from pathlib import Path

import pytest

from deskhand.capabilities.loading.load import load_profile
from deskhand.jobs.discovery.login.profile_text import split_address
from support.command import deskhand
from support.site import redirect

pytestmark = pytest.mark.slow

PASSWORD = "s3cret {x}"
USER = "<label>Benutzer <input name=u></label>"
SECRET = "<label>Kennwort <input name=p type=password></label>"
# A logged-in page may have a form with a name and a password too.
HOME = f"<h1>Home</h1><a href=/users>Users</a><form>{USER}<button>Search</button></form>"


def form(action, fields, button):
    return f"<form method=post action={action}>{fields}<button>{button}</button></form>"


FIRST_PAGES = {
    "one form": form("/session", USER + SECRET, "Anmelden"),
    "behind a link": "<form><input type=search></form><a href=/login>Log in</a>",
    "two steps": form("/second", USER, "Next"),
}


@pytest.fixture
def app(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PW", PASSWORD)

    def session(request):
        if (request.form["u"], request.form["p"]) == ("ann", PASSWORD):
            return redirect("/", **{"Set-Cookie": "sid=1"})
        return f"<p class=error>Wrong password</p>{FIRST_PAGES['one form']}"

    def second(request):
        name = f"<input type=hidden name=u value={request.form['u']}>"
        return form("/session", name + SECRET, "Sign in")

    def serve(first):
        site.pages["/"] = lambda r: HOME if "sid=1" in r.headers.get("Cookie", "") else first
        site.pages |= {"/login": FIRST_PAGES["one form"], "/session": session, "/second": second}
        return site

    return serve


def connect(site):
    return deskhand("connect", site.url, "--user", "ann", "--password-env", "PW", "--out", "a.yaml")


@pytest.mark.parametrize("shape", FIRST_PAGES)
def test_the_login_is_found_tried_and_written_without_the_password(app, shape):
    site = app(FIRST_PAGES[shape])

    reply = connect(site)

    assert reply.code == 0, reply.err
    logins = [(request.form["u"], request.form["p"]) for request in site.received("/session")]
    assert logins == [("ann", PASSWORD)] * 2 + [("deskhand-no-such-user",) * 2]
    assert [locator.css for locator in load_profile("a.yaml").refusal] == [".error"]
    assert "s3cret" not in Path("a.yaml").read_text() + reply.out
    assert load_profile("a.yaml").max_sessions == 1


def test_a_wrong_password_is_tried_once_and_the_apps_words_are_quoted(app, monkeypatch):
    site = app(FIRST_PAGES["one form"])
    monkeypatch.setenv("PW", "another")

    reply = connect(site)

    assert (reply.code, len(site.received("/session")), Path("a.yaml").exists()) == (1, 1, False)
    assert "Wrong password" in reply.err


def test_the_doctor_tries_a_profiles_login(app, monkeypatch):
    connect(app(FIRST_PAGES["one form"]))
    assert "accepts the login" in deskhand("doctor", "--app", "a.yaml").out
    monkeypatch.setenv("PW", "another")
    assert deskhand("doctor", "--app", "a.yaml").code == 1


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a.test", ("http://a.test", "/")),
        ("a.test:8443/erp/", ("https://a.test:8443/erp", "/")),
        ("http://a.test/wiki/doku.php?do=login", ("http://a.test/wiki", "/doku.php?do=login")),
        ("http://a.test/admin/login/", ("http://a.test/admin", "/login/")),
    ],
)
def test_a_login_page_is_no_part_of_the_base_url(url, parts):
    assert split_address(url) == parts
