"""Which requests leave the browser, and how often."""

import asyncio
import contextlib
import gzip

import pytest

from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.protocol import Act, File, Mask
from support.driving import eventually
from support.network import Authority, Proxy, basic
from support.shapes import form
from support.site import DROP, Reply, Site, redirect

SCRIPT = {"Content-Type": "text/javascript"}
POSTS_ARE_JUDGED = {"rules": [{"id": "posts", "when": {"method": "POST"}, "effect": "allow"}]}
OFFICE = {"username": "clerk", "password": "gate"}


async def fault_of(*steps):
    with pytest.raises(Fault) as caught:
        for step in steps:
            await step()
    return caught.value


def sending_from_everywhere(site, place):
    """Each kind of sender posts to `place`, then tells its own site that it has tried."""

    def post(name):
        return (
            f"fetch('{place}/{name}',{{method:'POST',mode:'no-cors'}}).catch(()=>0)"
            f".then(()=>fetch('/tried?{name}'))"
        )

    site.pages |= {
        "/": "<iframe src=/frame></iframe><script>"
        f"{post('page')};navigator.sendBeacon('{place}/beacon');new Worker('/worker.js');"
        "new SharedWorker('/shared.js');navigator.serviceWorker.register('/service.js');"
        "fetch('/bounce',{method:'POST',mode:'no-cors'}).catch(()=>0)"
        ".then(()=>fetch('/tried?bounce'))</script>",
        "/frame": f"<script>{post('in-frame')}</script>",
        "/bounce": redirect(f"{place}/bounced", 307),
        **{f"/{n}.js": Reply(post(n), headers=SCRIPT) for n in ("worker", "shared", "service")},
    }
    return 6


@pytest.mark.parametrize("way", ["direct", "proxy", "private CA"])
async def test_a_forbidden_origin_gets_no_background_request(way, drive, site, tmp_path):
    authority = Authority(tmp_path)
    with Site() as plain, Site(tls=authority.server()) as secure, Proxy() as proxy:
        senders = sending_from_everywhere(site, plain.url)
        for place in (plain.url, secure.url):
            site.pages["/"] += (
                f"<img src={place}/i onerror=fetch('/tried')><iframe src={place}/f></iframe>"
                f"<link rel=preconnect href={place}><link rel=prefetch href={place}/p>"
                f"<script>new WebSocket('{place.replace('http', 'ws')}')"
                ".onerror=()=>fetch('/tried')</script>Ready"
            )
        options = {
            "direct": {},
            "proxy": {"proxy": proxy.url, "proxy_auth": OFFICE},
            "private CA": {"ca_file": str(authority.file)},
        }[way]
        driver = await drive(site.url, browser=options)
        await driver.goto()
        await eventually(lambda: len(site.received("/tried")) == senders + 4)
        assert (await driver.see("Ready")).status == 200
        assert (plain.connections, secure.connections) == (0, 0)
        assert all(target.startswith(site.url) for target in proxy.carried)
        assert bool(proxy.carried) == (way == "proxy")


@pytest.mark.parametrize(
    "control",
    [
        "<a href=/away>Go</a>",
        "<form method=post action=OTHER><button>Go</button></form>",
        "<a href=OTHER target=_blank>Go</a>",
        "<button onclick=\"window.open('/away')\">Go</button>",
        "<a href=OTHER target=f>Go</a><iframe name=f></iframe>",
    ],
)
async def test_a_step_that_leads_to_a_forbidden_origin_is_denied(control, drive, site, other_site):
    site.pages |= {"/": control.replace("OTHER", other_site.url), "/away": redirect(other_site.url)}
    driver = await drive(site.url)
    await driver.goto()
    fault = await fault_of(lambda: driver.click("Go"), lambda: driver.see("never"))
    assert (fault.code, other_site.connections) == ("policy_denied", 0)


async def test_only_web_addresses_can_be_opened(drive, site, tmp_path):
    driver = await drive(site.url)
    for address in (tmp_path.as_uri(), "chrome://version", "data:text/html,x", "javascript:1"):
        fault = await fault_of(lambda a=address: driver.surface.act(Act("goto", text=a)))
        assert fault.code == "policy_denied"


async def test_the_cache_stays_on_but_an_opened_page_is_fresh(drive, site):
    lasting = {"Cache-Control": "max-age=600"}
    site.pages |= {
        "/": lambda _: Reply(
            f"<script src=/a.js></script>Visit {len(site.received('/'))}", headers=lasting
        ),
        "/a.js": Reply("", headers=SCRIPT | lasting),
    }
    driver = await drive(site.url, policy=POSTS_ARE_JUDGED)
    for visit, path in enumerate(("/", "/", "/#a", "/#b", "/#b"), 1):
        await driver.begin("/save")
        await driver.goto(path)
        await driver.see(f"Visit {visit}")
    await driver.goto("/#c")
    await driver.see("Visit 6")
    assert len(site.received("/a.js")) == 1


@pytest.mark.parametrize("allows", [True, False])
async def test_every_senders_post_is_put_to_the_gate(allows, drive, site):
    senders = sending_from_everywhere(site, site.url)
    driver = await drive(site.url, policy=POSTS_ARE_JUDGED)
    driver.gate.allows = allows
    await driver.goto()
    paths = {"/page", "/beacon", "/in-frame", "/worker", "/shared", "/service", "/bounce"}
    paths |= {"/bounced"} if allows else set()
    await eventually(lambda: len(site.received("/tried")) == senders)
    await eventually(lambda: len(driver.gate.asked) == len(paths))
    assert set(driver.gate.asked) == {("POST", path) for path in paths}
    posted = lambda: {r.path for r in site.requests if r.method == "POST"}  # noqa: E731
    await eventually(lambda: posted() == (paths if allows else set()))


async def test_skipped_resources_are_not_loaded(drive, site):
    site.pages["/"] = "<img src=/logo onerror=document.body.append('Failed')>"
    driver = await drive(site.url, browser={"skip": ["image"]})
    await driver.goto()
    await driver.see("Failed")
    assert not site.received("/logo")


async def test_a_skipped_address_is_no_page_and_no_write(drive, site):
    site.pages["/"] = (
        "<script src='/big/é.js' onerror=\"document.documentElement.append('Failed')\"></script>"
        "<script src=/small.js></script>"
        "<button onclick=\"fetch('/big/save',{method:'POST'}).then(() => location = '/big/next')\">"
        "Save</button>"
    )
    site.pages["/big/next"] = "Arrived"
    driver = await drive(site.url, browser={"skip_urls": ["/big/*"]})
    await driver.goto()
    await driver.see("Failed")
    await press_save(driver)
    await driver.see("Arrived")
    paths = [request.path for request in site.requests if request.path != "/favicon.ico"]
    assert paths == ["/", "/small.js", "/big/save", "/big/next"]


SENDERS = {
    "form": form(""),
    "link": "<a href=/save role=button>Save</a>",
    "fetch": "<button onclick=\"fetch('/save',{method:'POST',body:'x'})\">Save</button>",
    "pop-up": form("", "target=_blank"),
    "frame": form("", "target=f") + "<iframe name=f></iframe>",
}


async def press_save(driver):
    await driver.do("click", role="button", name="Save")


async def test_unguarded_chromium_sends_a_dropped_post_again(drive, site):
    """The fault that guarding prevents. If this fails, the next test proves nothing."""
    site.pages |= {"/": form(""), "/save": lambda request: DROP if request.reused else "Saved"}
    driver = await drive(site.url)
    await driver.goto()
    await press_save(driver)
    await driver.see("Saved")
    assert len(site.received()) > 1


@pytest.mark.parametrize("sender", SENDERS)
async def test_a_guarded_request_is_sent_once_though_its_reply_is_lost(sender, drive, site):
    site.pages |= {"/": SENDERS[sender], "/save": DROP}
    driver = await drive(site.url)
    await driver.goto()
    driver.gate.tracking = True
    with contextlib.suppress(Fault):
        await press_save(driver)
    await eventually(lambda: driver.gate.answers)
    await driver.surface.close()
    assert (driver.gate.answers[0][1], len(site.received())) == (None, 1)


async def test_a_guarded_post_arrives_as_the_browser_would_have_sent_it(drive, site):
    fields = "Note <input name=note> File <input type=file name=file>"
    cookies = ["a=1; HttpOnly", "b=2; SameSite=Strict"]
    site.pages |= {
        "/": Reply(
            form(fields, "enctype=multipart/form-data"),
            headers={"Content-Type": "text/html; charset=windows-1252", "Set-Cookie": cookies},
        ),
        "/save": redirect("/done?x=a|b", **{"Set-Cookie": ["c=3", "d=4; HttpOnly"]}),
        "/done": Reply(gzip.compress("Saved é".encode()), headers={"Content-Encoding": "gzip"}),
    }
    data = bytes(range(256)) * 12_000
    for guarded in (False, True):
        driver = await drive(site.url)
        await driver.goto()
        await driver.do("fill", "Zoë €", label="Note")
        await driver.do("upload", file=File("scan.pdf", data), label="File")
        driver.gate.tracking = guarded
        await press_save(driver)
        assert (await driver.see("Saved é")).url == f"{site.url}/done?x=a|b"
    plain, guarded = site.received()
    assert guarded.files == plain.files == {"file": ("scan.pdf", data)}
    assert "Zoë €".encode("cp1252") in guarded.body
    for name in ("Cookie", "Origin", "Referer", "User-Agent", "Accept", "Content-Length"):
        assert guarded.headers[name] == plain.headers[name]
    assert site.received("/done")[1].headers["Cookie"] == "a=1; b=2; c=3; d=4"
    (post, first), (follow, second) = driver.gate.answers[:2]
    assert (post.method, first, follow.redirect_of, second) == ("POST", 303, post, 200)


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("proxied", [False, True])
async def test_basic_auth_private_ca_and_proxy_carry_a_guarded_post(tls, proxied, drive, tmp_path):
    def locked(page):
        refusal = Reply("Who?", 401, {"WWW-Authenticate": 'Basic realm="app"'})
        return lambda r: page if r.headers["Authorization"] == basic("ann", "s3cret") else refusal

    authority = Authority(tmp_path)
    with Site(tls=authority.server() if tls else None) as site, Proxy() as proxy:
        site.pages = {"/": locked(form("")), "/save": locked("Saved")}
        options = {"http_auth": {"username": "ann", "password": "{secrets.pw}"}}
        options |= {"ca_file": str(authority.file)} if tls else {}
        options |= {"proxy": proxy.url, "proxy_auth": OFFICE} if proxied else {}
        driver = await drive(
            site.url, browser=options, secrets={"pw": {"env": "PW"}}, env={"PW": "s3cret"}
        )
        await driver.goto()
        carried = len(proxy.carried)
        driver.gate.tracking = True
        await press_save(driver)
        await driver.see("Saved")
        assert len(site.received()) == 1
        assert (len(proxy.carried) > carried > 0) == proxied


async def test_a_password_goes_to_the_apps_origin_alone_and_once(drive, site, other_site):
    refusal = Reply("Who?", 401, {"WWW-Authenticate": 'Basic realm="app"'})
    site.pages["/"] = other_site.pages["/"] = refusal
    options = {"browser": {"http_auth": OFFICE}, "policy": {"origins": [other_site.url]}}
    driver = await drive(site.url, **options)
    for place, tries in ((site, 1), (other_site, 0)):
        await driver.surface.act(Act("goto", text=place.url))
        assert (await driver.surface.look([], [])).status == 401
        assert sum("Authorization" in r.headers for r in place.received("/")) == tries


@pytest.mark.parametrize("flaw", ["no authority", "another authority", "another name"])
async def test_an_untrusted_certificate_gets_no_request(flaw, drive, tmp_path):
    ours, theirs = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs")
    tls = ours.server("127.0.0.9") if flaw == "another name" else theirs.server()
    with Site(tls=tls) as site:
        options = {} if flaw == "no authority" else {"ca_file": str(ours.file)}
        fault = await fault_of((await drive(site.url, browser=options)).goto)
        assert (fault.code, site.requests) == ("app_unreachable", [])
        assert "cert" in str(fault).lower()


async def test_an_app_that_is_down_is_unreachable_and_comes_back(drive, site):
    site.pages["/"] = DROP
    driver = await drive(site.url)
    assert (await fault_of(driver.goto)).code == "app_unreachable"
    await driver.begin("/save")
    await driver.see("Saved")


@pytest.mark.parametrize("sender", ["form", "fetch"])
@pytest.mark.parametrize("ending", ["allowed", "refused", "next attempt", "closed"])
async def test_a_held_request_leaves_only_if_the_gate_allows(sender, ending, drive, site):
    site.pages |= {"/": f"Review {SENDERS[sender]}", "/later": "Later"}
    driver = await drive(site.url)
    await driver.goto()
    driver.gate.tracking = True
    driver.gate.open.clear()
    await press_save(driver)
    await eventually(lambda: driver.gate.asked)
    assert "Review" in (await driver.surface.capture(Mask())).text
    driver.gate.tracking = False
    if ending == "closed":
        await driver.surface.close()
        driver = await drive(site.url)
    elif ending == "next attempt":
        await driver.surface.begin(driver.gate)
    driver.gate.allows = ending != "refused"
    driver.gate.open.set()
    if ending == "allowed":
        await eventually(site.received)
    elif ending == "refused":
        await driver.see("Review")
    await driver.goto("/later")
    await asyncio.wait_for(driver.see("Later"), 60)
    assert len(site.received()) == (ending == "allowed")


async def test_one_sessions_guard_leaves_another_alone(drive, site):
    site.pages["/"] = form("")
    guarded, free = await drive(site.url), await drive(site.url)
    guarded.gate.allows = False
    guarded.gate.tracking = True
    await free.goto()
    await press_save(free)
    await free.see("Saved")
    assert guarded.gate.asked == free.gate.answers == []
