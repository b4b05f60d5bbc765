"""A capability or a profile reads the same however it was saved, and its faults are located."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.errors import LoadError, UsageError
from deskhand.capabilities.loading.load import (
    dump_yaml,
    load_any,
    load_capability,
    parse_any,
    parse_capability,
    parse_profile,
)
from deskhand.capabilities.loading.pairing import check_pair, unmatched_rule_inputs
from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.values.templates import literal

ROOT = Path(__file__).parents[2]
HEAD = """\
schema_version: 1
id: pay
app: bank
entry: /
inputs:
  payee: {type: string}
  lines: {type: list, fields: {qty: {type: integer}}}
steps:
"""
WAIT = "- {id: w, action: wait, expect: {text: Café}}\n"
PROFILE = "schema_version: 1\napp: bank\nbase_url: http://bank.test\n"
CLICK = "action: click, target: {text: Go}"
COMMIT = f"{CLICK}, commit: true, expect: {{text: Done}}"
READ = "- {id: r, action: read, target: {label: Total}, output: total}\n"
TOTAL = "outputs: {total: {type: decimal}}\n"


def fill(value):
    return f"- {{id: f, action: fill, target: {{label: A}}, value: {value}}}\n"


def commit(name, look):
    return (
        f"{{id: {name}, {COMMIT}, reconcile: {{done: {{text: a}}, not_done: {{text: b}}, {look}}}}}"
    )


def each(*steps, name="loop"):
    return f"{{id: {name}, action: each, value: lines, steps: [{', '.join(steps)}]}}"


def problems(text):
    with pytest.raises(LoadError) as refusal:
        parse_any(text, "f.yaml")
    return refusal.value.problems


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "pay.yaml"
    path.write_bytes((HEAD + WAIT).replace("\n", newline).encode(encoding))
    assert load_capability(path) == parse_capability(HEAD + WAIT, "clean")


@pytest.mark.parametrize("scalar", ["NO", "0123", "1.10", "true", "1e3", "2026-04-03", "0x1F"])
def test_a_plain_scalar_stays_as_written(scalar):
    assert parse_capability(HEAD + fill(scalar), "f").steps[0].value == scalar


def test_json_gives_the_same_model_and_has_lines_too():
    capability = parse_capability(HEAD + fill("😀"), "f")
    text = json.dumps(capability.model_dump(mode="json"), indent="\t")
    assert parse_capability(text, "f.json") == capability
    line = text[: text.index('"target"')].count("\n") + 1
    assert problems(text.replace('"target"', '"taget"'))[0].startswith(f"f.yaml:{line}: ")


def test_anchors_and_merges_work():
    text = f"{HEAD}- &first {{id: a, {CLICK}}}\n- {{<<: *first, id: b}}\n"
    assert [(s.id, s.action) for s in parse_capability(text, "f").steps] == [
        ("a", "click"),
        ("b", "click"),
    ]


def test_faults_are_listed_together_with_their_lines_and_the_nearest_key():
    steps = """\
- id: save
  action: click
  taget: {text: Save}
- id: name
  action: fill
  target: [{lable: Name}]
  value: {payee}
- id: go
  action: clik
  action: klick
"""
    assert problems(HEAD + steps) == (
        'f.yaml:11: step "save" has an unknown key "taget". Did you mean "target"?',
        'f.yaml:14: step "name" has an unknown key "lable". Did you mean "label"?',
        'f.yaml:15: step "name": "value" is "{payee}" without quotes, which YAML reads as a '
        "mapping. Quote it: '{payee}'.",
        'f.yaml:18: step "go": "action" is a duplicate key; the first is on line 17.',
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("# nothing\n", "empty"),
        ("- a", "is not a capability"),
        ("schema_version: 2\nnew_key: 1", "upgrade Deskhand"),
        (HEAD + WAIT + "---\n" + PROFILE, "second document"),
        (HEAD + "\t" + WAIT, "not tabs"),
        (HEAD.replace(": 1", ":\xa01") + WAIT, "Line 1 has a no-break space"),
        (HEAD + fill("{description}"), "Quote it"),
        (HEAD + fill("a {payee} b"), "single quotes"),
        (HEAD + fill('"\\q"'), "backslashes"),
        (HEAD + fill("!!python/name:os.system x"), "tag"),
        (HEAD + fill("\x07"), "not text"),
        ("a: &a [*a]", "names no anchor"),
        ("a: " + "[" * 100, "40 levels"),
        ("[" * 100_000 + "]" * 100_000, "40 levels"),
        (BOMB, "aliases expanded"),
        ("#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_a_file_that_cannot_be_read_says_why(text, reason):
    (problem,) = problems(text)
    assert reason in problem


@pytest.mark.parametrize(
    ("rest", "line", "reason"),
    [
        (fill("'{paye}'"), 9, 'names nothing. Did you mean "payee"?'),
        (fill("'a { b'"), 9, "stray"),
        (fill("'{secrets.password}'"), 9, 'only "login"'),
        (fill("'{lines}'"), 9, "as text"),
        (fill("'{total}'") + READ + TOTAL, 9, "not known to have been read"),
        (f"- {each(WAIT[2:-1])}\n" + fill("'{item.qty}'"), 10, "names nothing"),
        (WAIT + WAIT, 10, "duplicate id"),
        (
            f"{WAIT}outcomes: {{no: {{when: {{text: a}}, steps: [{WAIT[2:-1]}]}}}}",
            10,
            "duplicate id",
        ),
        (WAIT + TOTAL, 10, "read by no step"),
        (READ, 9, "not a declared output"),
        (READ.replace("total", "payee") + fill("'{payee}'") + "outputs: {payee: {}}", 10, "both"),
        (READ + "outputs: {total: {type: list, fields: {x: {}}, equals: '{lines}'}}", 10, "shares"),
        (READ + "outputs: {total: {pattern: '('}}", 10, "regular expression"),
        (READ + "outputs: {total: {pattern: '((a{999}){999}){999}'}}", 10, "repeats"),
        (READ + "outputs: {total: {type: integer, default: x}}", 10, "default does not fit"),
        (READ + "outputs: {total: {type: date, format: DD/MM/YYYY}}", 10, "%d/%m/%Y"),
        (READ + "outputs: {total: {equals: '{total}'}}", 10, '"{total}"'),
        (READ.replace("read", "download") + TOTAL, 9, "download needs a file"),
        (fill("'{payee}'").replace("fill", "upload"), 9, "upload needs a file"),
        (f"- {each(WAIT[2:-1]).replace('lines', 'payee')}", 9, "each needs a list"),
        (WAIT + "success: {given: paye}", 10, "names no input"),
        (WAIT + "success: {not: {value: {css: a}, matches: '{payee}['}}", 10, "regular expression"),
        (WAIT + "serialize_by: x", 10, "names no input"),
        (WAIT + "success: {visible: {describe: a button}}", 10, "is for the desktop"),
        (WAIT + "surface: desktop", 4, 'no "entry"'),
        (
            f"{WAIT}interruptions: {{i: {{when: {{text: a}}, do: [{{id: c, {COMMIT}}}]}}}}",
            10,
            "commit",
        ),
        (f"- {{id: c, {CLICK}, commit: true}}", 9, 'needs "expect"'),
        (f"- {each(f'{{id: c, {CLICK}, commit: true}}')}", 9, '"expect"'),
        (f"- {commit('c', f'steps: [{{id: d, {COMMIT}}}]')}", 9, "part of a reconcile"),
        (f"{WAIT}- {commit('c', 'resume_at: w')}", 10, "a later step"),
        (
            f"- {commit('c', 'resume_at: w')}\n- {{id: d, {COMMIT}}}\n{WAIT}",
            9,
            'skip the commit "d"',
        ),
        (f"- {each(commit('c', 'resume_at: w'))}\n{WAIT}", 9, "must name the loop"),
        (f"- {each(commit('c', 'resume_at: loop'), f'{{id: d, {COMMIT}}}')}", 9, "skip the commit"),
        (f"- {each(each(commit('c', 'resume_at: loop'), name='inner'))}", 9, "nested loop"),
        (f"- {each(commit('c', 'precheck: true'))}", 9, "inside a loop"),
        (
            READ + "- " + commit("c", "precheck: true, entry: '{total}'") + "\n" + TOTAL,
            10,
            "{total}",
        ),
    ],
    ids=lambda value: str(value)[-24:].strip(),
)
def test_a_capability_that_cannot_work_is_refused_at_its_line(rest, line, reason):
    (problem,) = problems(HEAD + rest)
    assert problem.startswith(f"f.yaml:{line}: ")
    assert reason in problem


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("entry: /\n", "", 'needs "entry"'),
        ("type: string", "equals: a", "for an output"),
        ("type: string", "type: file, default: scan.pdf", "default does not fit"),
        ("entry: /\n", "surface: desktop\nsuccess: {visible: {css: a}}\n", "for the browser"),
    ],
)
def test_a_capabilitys_head_is_checked_too(old, new, reason):
    (problem,) = problems((HEAD + WAIT).replace(old, new))
    assert reason in problem


@pytest.mark.parametrize(
    "rest",
    [
        READ + fill("'{total} {{x}}'") + TOTAL,
        WAIT + r"success: {value: {css: a}, matches: '{payee}-\d{2,3}\w{5}'}",
        f"{WAIT}outcomes: {{no: {{when: {{text: a}}, steps: [{READ[2:-1]}]}}}}\n{TOTAL}",
        f"- {{id: c, {CLICK}, commit: true}}\nsuccess: {{text: Done}}",
        "- " + each(commit("c", "resume_at: loop, entry: '/{item.qty}'")),
        READ + "- " + commit("c", "entry: '{total}', resume_at: w") + "\n" + WAIT + TOTAL,
        WAIT + "outputs:\ndescription:\n---\n",
    ],
)
def test_what_can_work_loads_and_survives_being_written(rest):
    capability = parse_capability(HEAD + rest, "f")
    assert parse_capability(dump_yaml(capability), "f") == capability


LOGIN = "login: {when: {text: a}, steps: [%s]}"


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("policy: {origins: [sso.test]}", "http or https address"),
        ("policy: {origins: ['https://*.sso.test']}", "http or https address"),
        ("policy: {origins: ['https://sso.test/login']}", 'Write "https://sso.test"'),
        ("policy: {origins: ['https://me:hunter2@sso.test']}", "no user name or password"),
        ("policy: {rules: [{id: a, effect: deny, when: {ulr: /x}}]}", 'Did you mean "url"?'),
        ("policy: {rules: [{id: a, effect: allow, when: {url: }}]}", "has no value"),
        ("policy: {rules: [{id: a, effect: deny}, {id: a, effect: allow}]}", "duplicate id"),
        ("locale: xx_YY", "not a locale"),
        ("quiet_hours: {from: '22:00', to: '06:00', timezone: Mars/Base}", "not a time zone"),
        (LOGIN % fill("'{secrets.pw}'")[2:-1], "must be declared"),
        (LOGIN % fill("'{payee}'")[2:-1], "names nothing"),
        (LOGIN % fill("'{secrets.pw}'")[2:-1] + "\naccounts: [{pw: {env: A}}, {}]", "declared"),
        (f"logout: [{fill(repr('{secrets.pw}'))[2:-1]}]\nsecrets: {{pw: {{env: A}}}}", "only"),
        ("browser: {http_auth: {username: a, password: '{secrets.pw}'}}", "must be declared"),
        (f"reset: [{{id: c, {COMMIT}}}]", "may not commit"),
    ],
)
def test_a_profile_that_cannot_work_is_refused_at_its_line(rest, reason):
    (problem,) = problems(PROFILE + rest)
    assert problem.startswith("f.yaml:4: ")
    assert reason in problem
    assert "hunter2" not in problem


def test_the_wrong_kind_of_file_or_none_is_named(tmp_path):
    with pytest.raises(LoadError, match="is an app profile, where a capability is needed"):
        parse_capability(PROFILE, "f")
    with pytest.raises(LoadError, match=r"gone\.yaml: can't be read"):
        load_any(tmp_path / "gone.yaml")


def test_a_rule_on_a_misspelt_input_does_not_pass_in_silence():
    capability = parse_capability(HEAD + WAIT, "f")

    def profile(when, name="paye"):
        rule = f"{{id: big, effect: deny, when: {{input: {{{name}: x}}, {when}}}}}"
        return parse_profile(f"{PROFILE}policy: {{rules: [{rule}]}}", "p")

    for name in ("paye", "Payee", "pay-ee", "payse"):
        with pytest.raises(UsageError, match='Did you mean "payee"'):
            check_pair(capability, profile("", name))
    with pytest.raises(UsageError, match="would never match"):
        check_pair(capability, profile("capability: pay", "colour"))
    check_pair(capability, profile("capability: other"))
    check_pair(capability, profile("", "payee_bank"))
    assert len(unmatched_rule_inputs(profile("", "payee_bank"), [capability])) == 1
    assert unmatched_rule_inputs(profile("capability: other"), [capability]) == []


def test_a_capability_needs_a_profile_of_its_own_surface():
    desktop = parse_profile("{schema_version: 1, app: bank, window: Bank*}", "p")
    with pytest.raises(UsageError, match="desktop"):
        check_pair(parse_capability(HEAD + WAIT, "f"), desktop)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(min_size=1) | st.text("a: #?,[]{}'\"\\\n\t\x85\u2028~-", min_size=1))
def test_any_text_survives_being_written(text):
    step = {"id": "no", "action": "fill", "target": {"text": literal(text)}, "value": literal(text)}
    capability = Capability(
        schema_version=1, id="1.10", app="null", entry="/", description=text, steps=[step]
    )
    assert parse_capability(dump_yaml(capability), "f") == capability


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(0, len(HEAD + WAIT)), st.text("a: #?,[]{}'\"\n\t&*!|>%-<", max_size=4))
def test_a_slip_of_the_hand_never_ends_in_a_traceback(position, slip):
    text = HEAD + WAIT
    try:
        assert parse_capability(text[:position] + slip + text[position + 1 :], "f").steps
    except LoadError as refusal:
        assert all(problem.startswith("f:") for problem in refusal.problems)


def test_the_shipped_files_load_and_survive_being_written():
    paths = [*ROOT.glob("demo/**/*.yaml"), *ROOT.glob("examples/**/*.yaml")]
    assert paths
    for model in map(load_any, paths):
        assert parse_any(dump_yaml(model), "f") == model
