"""Which of a target's locators decides, and when a fallback is refused."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import walk
from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ....surfaces.protocol import Element, Find, Found

_UNDOING = re.compile(
    r"\b(delete|remove|purge|erase|discard|cancel|reject|decline|void|reverse|reset|archive"
    r"|log ?out|log ?off|sign ?out)\b"
)


class Hit(NamedTuple):
    """The one element that a target means, and the locator that found it."""

    element: Element
    locator: int
    """The locator's index in the target."""


def pick(found: Found, *, fall_back: bool) -> Hit | None:
    """The element that a target means. Raises `target_ambiguous` rather than guess."""
    matches = found.matches if fall_back else found.matches[:1]
    for index, elements in enumerate(map(list, matches)):
        if not elements:
            continue
        if found.ambiguous_scope:
            raise _ambiguous("Several rows or parts of the screen fit its scope.", elements)
        if len(elements) > 1:
            raise _ambiguous(f"Locator {index + 1} matches several elements.", elements)
        for others in matches[index + 1 :] if index else ():
            if others and all(other.ref != elements[0].ref for other in others):
                raise _ambiguous("Its fallbacks lead to different elements.", [*elements, *others])
        return Hit(elements[0], index)
    return None


def only_match(found: Found, *, fall_back: bool) -> Element | None:
    """Like `pick`, for where an ambiguous target just counts as not there."""
    try:
        hit = pick(found, fall_back=fall_back)
    except Fault:
        return None
    return hit and hit.element


def _ambiguous(reason: str, elements: Sequence[Element]) -> Fault:
    return Fault(
        "target_ambiguous",
        f"The target is ambiguous. {reason}",
        observed="; ".join(map(describe_element, elements)),
    )


def describe_element(element: Element) -> str:
    role = element.role or "element"
    return f'{role} "{element.names[0]}"' if element.names else role


def refuse_wrong_fallback(hit: Hit, find: Find, capability: Capability) -> None:
    """Reject a fallback that matches another step's control, or a destructive one."""
    if hit.locator == 0 or find.purpose == "see":
        return
    names = {_plain(name) for name in hit.element.names}
    meant = set(filter(None, map(_called, find.locators)))
    if not meant or names & meant:
        return
    others = {_called(step.target[0]) for step in walk(capability.steps) if step.target}
    spelled = folded(" ".join(map(str, find.locators)))
    if names & others:
        reason = "the control that another step names"
    elif any(word not in spelled for name in names for word in _UNDOING.findall(name)):
        reason = "a control that undoes or destroys something"
    else:
        return
    raise Fault(
        "target_ambiguous",
        f"The first locator matches nothing, and a fallback leads to {reason}.",
        observed=describe_element(hit.element),
    )


def _called(locator: Locator) -> str | None:
    name = locator.name or locator.label or locator.text
    return name and _plain(name)


def _plain(name: str) -> str:
    return folded(name).rstrip(": ")
