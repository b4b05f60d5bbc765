"""The table of actions: the keys that each takes, and what the engine must know of its effects."""

from dataclasses import dataclass
from typing import Literal

Action = Literal[
    "goto", "click", "double_click", "hover", "fill", "select", "check", "uncheck", "press",
    "type", "read", "upload", "download", "wait", "each", "repeat", "right_click", "drag",
    "scroll",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class ActionSpec:
    """What an action needs in a step, and what it can do to an app."""

    words: str
    """How a reviewer is told of it."""
    needs: tuple[str, ...]
    """The keys that its step must have."""
    takes: tuple[str, ...]
    """The keys that its step may have besides."""
    sends: bool = False
    """It can send a form, or leave one."""
    late_effects: bool = True
    """The app may still be reacting to it when it returns."""
    enters_text: bool = False
    """Its `value` goes into a field, and so is part of what an approval covers."""
    only_looks: bool = False
    """It sends no input."""
    needs_addresses: bool = False
    """Only a surface whose screens have addresses has it."""


_ACTS = ("expect", "dialog", "commit", "reconcile")
_TARGET, _VALUE = ("target",), ("value",)

ACTIONS: dict[Action, ActionSpec] = {
    "goto": ActionSpec(
        "Open {value}", _VALUE, _ACTS, sends=True, late_effects=False, needs_addresses=True
    ),
    "click": ActionSpec("Click {target}", _TARGET, _ACTS, sends=True),
    "double_click": ActionSpec("Double-click {target}", _TARGET, _ACTS, sends=True),
    "right_click": ActionSpec("Right-click {target}", _TARGET, _ACTS, sends=True),
    "drag": ActionSpec("Drag {target} to {to}", ("target", "to"), _ACTS, sends=True),
    "scroll": ActionSpec("Scroll {target}", _TARGET, ("value", "expect", "dialog")),
    "hover": ActionSpec("Point at {target}", _TARGET, ("expect", "dialog"), late_effects=False),
    "fill": ActionSpec(
        "Enter {value} in {target}", _TARGET + _VALUE, _ACTS, late_effects=False, enters_text=True
    ),
    "select": ActionSpec("Choose {value} in {target}", _TARGET + _VALUE, _ACTS, enters_text=True),
    "check": ActionSpec("Tick {target}", _TARGET, _ACTS),
    "uncheck": ActionSpec("Untick {target}", _TARGET, _ACTS),
    "press": ActionSpec("Press {value}", _VALUE, _TARGET + _ACTS, sends=True),
    "type": ActionSpec("Type {value}", _VALUE, _TARGET + _ACTS, enters_text=True),
    "read": ActionSpec(
        "Read {target} as {{{output}}}",
        ("target", "output"),
        ("pattern", "items", "where", "expect"),
        only_looks=True,
    ),
    "upload": ActionSpec("Attach {value} to {target}", _TARGET + _VALUE, _ACTS),
    "download": ActionSpec(
        "Download {target} as {{{output}}}", ("target", "output"), _ACTS, sends=True
    ),
    "wait": ActionSpec("Wait", ("expect",), ("dialog",), only_looks=True),
    "each": ActionSpec("For each {item} of {value}", ("value", "steps"), ("as_", "expect")),
    "repeat": ActionSpec("Repeat until {until}", ("steps", "until"), ("max", "expect")),
}
