"""Tells a fallback that found a renamed control from one that found another control."""

import re

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import walk
from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ....surfaces.protocol import Find
from ..screen.probes import Hit, describe_element

_UNDOING = re.compile(
    r"\b(delete|remove|purge|erase|discard|cancel|reject|decline|void|reverse|reset|archive"
    r"|log ?out|log ?off|sign ?out)\b"
)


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
