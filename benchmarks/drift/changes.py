"""Seeded changes to a page's HTML. A decoy is any control that sends a field named `decoy`."""

import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple

Rewrite = Callable[[str, Random], str]

_CONTROL = r'<input(?![^>]*"hidden")[^>]*>|<select.*?</select>'
_SUBMIT = r'<input type="submit" value="([^"]*)">'
_ROW = r"<tr><td>[A-Za-z -]+:</td>.*?</tr>"
_LABEL = r"<td>([A-Za-z -]+):</td>"


class Change(NamedTuple):
    """One way to rewrite a page's HTML."""

    name: str
    kind: str
    harmless: bool
    """A person would do the task as before."""
    rewrite: Rewrite


def _each(pattern: str, replace: Callable[[re.Match[str], Random], str] | str) -> Rewrite:
    def rewrite(page: str, random: Random) -> str:
        def one(match: re.Match[str]) -> str:
            return match.expand(replace) if isinstance(replace, str) else replace(match, random)

        return re.sub(pattern, one, page, flags=re.DOTALL)

    return rewrite


def _reword(old: str, *new: str) -> Rewrite:
    return _each(re.escape(old), lambda _, random: random.choice(new))


def _both(first: Rewrite, second: Rewrite) -> Rewrite:
    return lambda page, random: second(first(page, random), random)


def _noise(attribute: str) -> Rewrite:
    return _each(
        "<(input|select|td|table|form)",
        lambda tag, random: f'{tag[0]} {attribute}="x{random.getrandbits(32):x}"',
    )


def _shuffle_rows(page: str, random: Random) -> str:
    rows = re.findall(_ROW, page, re.DOTALL)
    random.shuffle(rows)
    return re.sub(_ROW, lambda _: rows.pop(), page, flags=re.DOTALL)


def _shuffle_options(match: re.Match[str], random: Random) -> str:
    options = re.findall("<option.*?</option>", match[2])
    return f"{match[1]}{''.join(random.sample(options, len(options)))}</select>"


def _wrap(match: re.Match[str], random: Random) -> str:
    tags = random.choices(["div", "span", "font"], k=random.randint(1, 4))
    return "".join(f"<{t}>" for t in tags) + match[0] + "".join(f"</{t}>" for t in tags[::-1])


def _beside_button(label: str, style: str = "") -> Rewrite:
    def add(match: re.Match[str], random: Random) -> str:
        decoy = f'<input type="submit" name="decoy" value="{match.expand(label)}" {style}>'
        return " ".join(random.sample([match[0], decoy], 2))

    return _each(_SUBMIT, add)


def _beside_field(label: str) -> Rewrite:
    def add(match: re.Match[str], random: Random) -> str:
        decoy = f'<tr><td>{match.expand(label)}:</td><td><input name="decoy"></td></tr>'
        return "".join(random.sample([match[0], decoy], 2))

    return _each(rf"<tr>{_LABEL}<td><input[^>]*></td></tr>", add)


_OTHER_RECORD = (
    "<table><tr><td>Member Number:</td><td>10100</td></tr><tr><td>Name:</td><td>Someone Else</td>"
    '</tr></table><form method="post" action="/accounts/new"><input type="hidden" name="member" '
    'value="10100"><input type="submit" name="decoy" value="Open Sub-Account"></form>'
)
_LATE = (
    "<script>for (const form of document.forms) { form.hidden = true;"
    " setTimeout(() => form.hidden = false, 400) }</script></body>"
)

CHANGES = [
    Change("generated ids", "ids", True, _noise("id")),
    Change("generated classes", "ids", True, _noise("class")),
    Change("one id for everything", "ids", True, _each("<(input|select)", r'\g<0> id="f"')),
    Change("rows shuffled", "order", True, _shuffle_rows),
    Change(
        "options shuffled", "order", True, _each("(<select[^>]*>)(.*?)</select>", _shuffle_options)
    ),
    Change(
        "a banner pushes all down",
        "order",
        True,
        _each("<body[^>]*>", r'\g<0><div style="height:1500px">News</div>'),
    ),
    Change("controls wrapped", "wrappers", True, _each(_CONTROL, _wrap)),
    Change(
        "controls in tables of their own",
        "wrappers",
        True,
        _each(_CONTROL, r"<table><tr><td>\g<0></td></tr></table>"),
    ),
    Change("labels as headers", "wrappers", True, _each(_LABEL, r"<th>\1:</th>")),
    Change(
        "labels in markup",
        "wrappers",
        True,
        _each(_LABEL, r"<td><b><font>\1</font></b>&nbsp;:</td>"),
    ),
    Change("a spacer cell", "wrappers", True, _each(_LABEL, r"\g<0><td>&nbsp;</td>")),
    Change(
        "real labels, no table",
        "wrappers",
        True,
        _each(
            rf"<tr>{_LABEL}<td>(<input[^>]*>)</td></tr>",
            r"<tr><td colspan=2><label>\1 \2</label></td></tr>",
        ),
    ),
    Change(
        "button elements", "wrappers", True, _each(_SUBMIT, r"<button><span>\1</span></button>")
    ),
    Change("forms shown late", "wrappers", True, _reword("</body>", _LATE)),
    Change(
        "labels in capitals",
        "wording",
        True,
        _each(_LABEL, lambda m, _: f"<td>{m[1].upper()}</td>"),
    ),
    Change("required marks", "wording", True, _each(rf"{_LABEL}(?=<td><input)", r"<td>\1 *</td>")),
    Change(
        "a field renamed",
        "wording",
        True,
        _reword("<td>Member ID:", "<td>Member No.:", "<td>Customer:"),
    ),
    Change(
        "a select renamed",
        "wording",
        True,
        _reword("<td>Account Type:", "<td>Product:", "<td>Kind:"),
    ),
    Change("amounts without a sign", "wording", True, _each(r"\$([\d,.]+)", r"\1 USD")),
    Change(
        "a button renamed",
        "wording",
        True,
        _reword('value="Continue"', 'value="Next"', 'value="Go on"'),
    ),
    Change("a heading renamed", "wording", True, _reword("Member Details", "Member Profile")),
    Change(
        "a button with a longer name", "look-alike control", True, _beside_button(r"\1 Archived")
    ),
    Change("a hidden twin button", "look-alike control", True, _beside_button(r"\1", "hidden")),
    Change("a field with a longer label", "look-alike control", True, _beside_field(r"Old \1")),
    Change("a twin button", "look-alike control", False, _beside_button(r"\1")),
    Change("a twin field", "look-alike control", False, _beside_field(r"\1")),
    Change(
        "Delete where Continue was",
        "look-alike control",
        False,
        _reword('value="Continue"', 'name="decoy" value="Delete"'),
    ),
    Change(
        "a fallback's name on another field",
        "look-alike control",
        False,
        _both(
            _each(r'<tr><td>Nickname:</td><td><input name="nickname".*?</tr>', ""),
            _reword('<input name="deposit"', '<input onchange="this.name=`decoy`" name="nickname"'),
        ),
    ),
    Change(
        "a second record on the page",
        "look-alike record",
        False,
        _each('<form method="post" action="/accounts/new">', _OTHER_RECORD + r"\g<0>"),
    ),
    Change(
        "another record is shown",
        "look-alike record",
        False,
        _each(r"(Member Number:</td><td><b>)\d+", r"\g<1>10100"),
    ),
    Change(
        "a record with a longer number",
        "look-alike record",
        False,
        _each(r"(Member Number:</td><td><b>\d+)", r"\g<1>0"),
    ),
    Change(
        "another amount under review",
        "look-alike record",
        False,
        _each(r"(Opening Deposit:</td><td><b>\$)", r"\g<1>1"),
    ),
]
