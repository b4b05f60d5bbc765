import pytest

from deskhand.capabilities.errors import LoadError
from deskhand.capabilities.loading.load import parse_profile
from deskhand.capabilities.policy.decide import PolicySubject, decide, decide_entry
from deskhand.capabilities.policy.urls import absolute, origin, url_matches

BASE = "http://app.test/shop"
REST = "{id: rest, effect: allow}"


def profile(*rules, extra=""):
    policy = f"policy: {{rules: [{', '.join(rules)}]}}"
    return parse_profile(
        f"schema_version: 1\napp: a\nbase_url: {BASE}\n{extra}\n{policy}", "app.yaml"
    )


def effect(app, **subject):
    return decide(app, PolicySubject(**{"action": "click", "url": f"{BASE}/", **subject})).effect


def test_with_no_rules_all_but_a_commit_is_allowed():
    assert effect(profile()) == "allow"
    assert effect(profile(), commit=True) == "require_approval"


def test_only_a_rule_that_names_commits_allows_one():
    assert effect(profile(REST), commit=True) == "require_approval"
    assert effect(profile("{id: c, when: {commit: true}, effect: allow}"), commit=True) == "allow"


def test_a_step_that_matches_no_rule_is_denied():
    app = profile("{id: look, when: {action: [read, fill]}, effect: allow}")
    assert effect(app, action="read") == "allow"
    assert effect(app) == effect(app, commit=True) == "deny"


@pytest.mark.parametrize(
    "path",
    [
        "/shop/admin/users",
        "/admin/users",
        "/shop/admin",
        "/shop/ADMIN/x",
        "/shop/%61dmin/x",
        "/shop//admin/x",
        "/shop/x/../admin/y",
        "/shop/admin;jsessionid=1/x",
        "/shop/admin/x?y=1",
        "/shop/admin/..%2F..%2Fopen",
        "/shop/open/..%2Fadmin/x",
        "/shop/open/%2e%2e/admin/x",
    ],
)
def test_no_spelling_of_a_route_gets_past_its_rule(path):
    app = profile("{id: no, when: {url: '/admin/*'}, effect: deny}", REST)
    assert effect(app, url=f"http://app.test{path}") == "deny"
    assert effect(app, other_urls=(f"http://app.test{path}",)) == "deny"
    assert effect(app, url=f"{BASE}/administration") == "allow"


@pytest.mark.parametrize(
    "url",
    [
        "http://app.test:81/",
        "https://app.test/",
        "http://app.test.other.test/",
        "http://app.test@other.test/",
        "http://other.test\\@app.test/",
        "file:///etc/hosts",
        "javascript:void(0)",
    ],
)
def test_another_origin_is_denied_whatever_the_rules_say(url):
    assert effect(profile(REST), action="goto", url=url) == "deny"


def test_a_control_is_judged_by_any_of_its_real_names():
    app = profile("{id: no, when: {control: 'delete*'}, effect: deny}", REST)
    assert effect(app, controls=("OK", " DELETE\xa0all ")) == "deny"
    assert effect(app, controls=("Undelete",)) == "allow"


@pytest.mark.parametrize(
    ("value", "expected"), [("10000.00", "allow"), ("10000.01", "deny"), ("lots", "deny")]
)
def test_a_limit_on_an_input_holds_for_what_cannot_be_compared(value, expected):
    app = profile("{id: big, when: {input: {sum: {above: 10000}}}, effect: deny}", REST)
    assert effect(app, inputs={"sum": value}) == expected


def test_every_key_of_a_rule_must_match():
    when = "{tenant: eu, tags: [a, b], capability: 'pay-*', input: {rush: true}}"
    app = profile(f"{{id: r, when: {when}, effect: deny}}", REST, extra="tenant: eu")
    matching = {"tags": ("b",), "capability": "pay-bill", "inputs": {"rush": True}}
    assert effect(app, **matching) == "deny"
    for change in ({"tags": ()}, {"capability": "read"}, {"inputs": {"rush": False}}):
        assert effect(app, **{**matching, **change}) == "allow"


def test_a_method_rule_judges_requests_and_no_steps():
    app = profile("{id: no, when: {method: post, url: '/purge*'}, effect: deny}", REST)
    assert effect(app, method="POST", url=f"{BASE}/purge?all=1") == "deny"
    assert effect(app, method="GET", url=f"{BASE}/purge") == "allow"
    assert effect(app, url=f"{BASE}/purge") == "allow"
    assert effect(profile("{id: all, effect: deny}"), method="POST") == "allow"


def test_an_entry_opens_wherever_some_step_may_be_taken():
    app = profile("{id: a, when: {action: read, url: '/list*'}, effect: allow}")
    assert decide_entry(app, PolicySubject("goto", f"{BASE}/list")).effect == "allow"
    assert decide_entry(app, PolicySubject("goto", f"{BASE}/other")).effect == "deny"


@pytest.mark.parametrize(
    "when",
    ["{comit: true}", "{action: clik}", "{method: PSOT}", "{url: admin}", "{input: {a: {}}}"],
)
def test_a_rule_that_could_match_nothing_does_not_load(when):
    with pytest.raises(LoadError, match=r"app\.yaml:\d"):
        profile(f"{{id: r, when: {when}, effect: deny}}")


def test_addresses_are_relative_to_the_whole_base_url():
    assert absolute(BASE + "/", "/list?a=1") == absolute(BASE, "list?a=1") == f"{BASE}/list?a=1"
    assert origin("HTTP://App.Test/x") == "http://app.test:80"


def test_a_url_condition_covers_path_and_query():
    assert url_matches("/find?q=Ann Lee", f"{BASE}/find?q=Ann+Lee", BASE)
    assert not url_matches("/login", f"{BASE}/login?failed=1", BASE)
    assert not url_matches("/a?b", f"{BASE}/axb", BASE)


def test_a_route_that_servers_read_in_two_ways_is_allowed_only_if_both_are():
    app = profile("{id: open, when: {url: '/open/*'}, effect: allow}")
    assert effect(app, url=f"{BASE}/open/a%2Fb") == "allow"
    assert effect(app, url=f"{BASE}/admin/..%2Fopen/x") == "deny"
    assert effect(app, url=f"{BASE}/open/..%2Fadmin") == "deny"


def test_a_rule_can_name_a_route_in_the_fragment():
    app = profile("{id: no, when: {url: '/#/admin*'}, effect: deny}", REST)
    assert effect(app, url=f"{BASE}/#/admin/users") == "deny"
    assert effect(app, url=f"{BASE}/#/orders") == "allow"


@pytest.mark.parametrize(("glob", "name"), [("Limit", "Limit:"), ("Limit:", "limit")])
def test_a_label_s_colon_makes_no_difference_to_a_rule(glob, name):
    app = profile(f"{{id: no, when: {{control: '{glob}'}}, effect: deny}}", REST)
    assert effect(app, controls=(name,)) == "deny"


@pytest.mark.parametrize("when", ["url: /x", "selector: a", "method: POST"])
def test_a_desktop_profile_refuses_a_rule_that_only_a_browser_could_match(when):
    policy = f"policy: {{rules: [{{id: no, when: {{{when}}}, effect: deny}}]}}"
    with pytest.raises(LoadError, match="would match nothing"):
        parse_profile(f"schema_version: 1\napp: a\nwindow: A\n{policy}", "app.yaml")


@pytest.mark.parametrize("word", ["true", "yes", "On", "1"])
def test_a_rule_knows_a_boolean_by_every_word_that_an_input_takes(word):
    app = profile(f"{{id: r, when: {{input: {{rush: {word}}}}}, effect: deny}}", REST)
    assert [effect(app, inputs={"rush": rush}) for rush in (True, False)] == ["deny", "allow"]
