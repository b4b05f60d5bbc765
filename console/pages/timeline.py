"""Statuses and a run's events in plain words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...capabilities.runs.result import Event, Status

STATUS_LABELS: dict[Status, str] = {
    "queued": "Queued",
    "running": "Running",
    "waiting_operator": "Needs an operator",
    "waiting_approval": "Needs approval",
    "success": "Success",
    "business_outcome": "App said no",
    "rehearsed": "Rehearsed",
    "failure": "Failure",
    "aborted": "Aborted",
    "in_doubt": "In doubt",
}


class _EventStyle(NamedTuple):
    """How the timeline shows one kind of event."""

    tone: str = "plain"
    sentences: Sequence[str] = ()
    """Templates. The first one whose details the event has is used."""
    describes_action: bool = False
    """The note names the step's action and its locator."""
    shortens_urls: bool = False
    is_screenshot: bool = False
    is_denial: bool = False
    is_hidden: bool = False


_STYLES = {
    "attempt": _EventStyle("plain", ["Attempt {attempt} started"]),
    "open": _EventStyle("plain", ["Opened {url}"], shortens_urls=True),
    "login": _EventStyle("plain", ["Logging in"]),
    "waiting_for_code": _EventStyle("wait", ["Waiting {seconds} s for an unused one-time code"]),
    "login_step": _EventStyle("plain", ["Login: {step}"], describes_action=True),
    "step_done": _EventStyle("good", ["{step}"], describes_action=True),
    "skipped": _EventStyle("plain", ["Skipped {step}"]),
    "interruption": _EventStyle("wait", ["Interrupted by {name}"]),
    "handoff": _EventStyle("wait", ["Stopped for a person: {reason}"]),
    "claimed": _EventStyle("person", ["{by} took control"]),
    "operator_input": _EventStyle(
        "person", ["{by} used the screen", "The operator used the screen"]
    ),
    "released": _EventStyle("person", ["{by} gave up control"]),
    "lock_lapsed": _EventStyle("wait", ["{by} left, and lost control"]),
    "resume_refused": _EventStyle("wait", ["Resume was refused"]),
    "verify_refused": _EventStyle("wait", ["Verify was refused"]),
    "resumed": _EventStyle("person", ["{by} gave the run back", "Went on from {step}"]),
    "verified": _EventStyle("person", ["{by} finished it by hand", "Checked the result"]),
    "aborted": _EventStyle("bad", ["{by} aborted the run"]),
    "cancel_requested": _EventStyle("bad", ["{by} cancelled the run", "The run was cancelled"]),
    "approval_needed": _EventStyle("wait", ["Asked for approval: {what}"], shortens_urls=True),
    "approved": _EventStyle("person", ["{by} approved it", "Used the approval"]),
    "rejected": _EventStyle("bad", ["{by} rejected it"]),
    "screen_freed": _EventStyle("plain", ["Freed the screen while it waits"]),
    "denied": _EventStyle("bad", ["Policy denied {what}"], is_denial=True),
    "reload_refused": _EventStyle(
        "bad", ["Loading that page again could repeat a write"], is_denial=True
    ),
    "done_by_hand": _EventStyle("plain", ["The operator took this step"]),
    "intent": _EventStyle("plain", ["Recorded that the {by} is about to write"]),
    "repeat_held": _EventStyle("wait", ["Held back a second sending of {what}"]),
    "landed": _EventStyle("good", ["The write landed"]),
    "not_landed": _EventStyle("plain", ["Nothing was written"]),
    "reconciled": _EventStyle("wait", ["Looked for the write in the app: {finding}"]),
    "outcome": _EventStyle("plain", ["The app answered: {name}"]),
    "fault": _EventStyle("bad", ["{message}"]),
    "lease_lost": _EventStyle("bad", ["Its worker vanished"]),
    "resolved_done": _EventStyle("person", ["{by} found the write in the app", "Resolved as done"]),
    "resolved_not_done": _EventStyle(
        "person", ["{by} found no write in the app", "Resolved as not done"]
    ),
    "teacher_decided": _EventStyle("person", ["{by} chose, for the held step: {decision}"]),
    "decision": _EventStyle("plain", ["The planner chose: {action}"]),
    "refused": _EventStyle("wait", ["That was not carried out"]),
    "broken": _EventStyle("bad", ["{step} no longer fits the app"]),
    "proof_step_done": _EventStyle("good", ["Proof: {step}"]),
    "screenshot": _EventStyle("plain", ["Screenshot"], is_screenshot=True),
    "finished": _EventStyle(is_hidden=True),  # the page shows the run's final status instead
}
_OPERATOR_INPUTS = {
    "click": "Clicked",
    "down": "Clicked",
    "typed": "Typed",
    "choose": "Chose from a list",
    "dialog": "Answered a dialog",
    "back": "Pressed Back",
    "reload": "Pressed Reload",
}
_IDENTIFIER_DETAILS = ("name", "finding")
_DETAILS_LEFT_OUT = {"file", "why", "locator", "ms", "found_by", "action", "code", "known_by"}


class TimelineEntry(NamedTuple):
    """One event as a run's page shows it."""

    tone: str
    text: str
    note: str
    is_screenshot: bool
    is_denial: bool
    is_hidden: bool


def words(name: str) -> str:
    """An id such as `enter-date` as the start of a sentence."""
    spaced = name.replace("_", " ").replace("-", " ")
    return spaced[:1].upper() + spaced[1:]


def briefly(text: str) -> str:
    """The engine's words as a sentence, with each address cut to its path."""
    return re.sub(r"https?://[^/\s]+(?=/)", "", text[:1].upper() + text[1:])


def timeline_entry(event: Event) -> TimelineEntry:
    style = _STYLES.get(event.kind, _EventStyle())
    details = {
        key: words(str(value)).lower() if key in _IDENTIFIER_DETAILS else str(value)
        for key, value in event.detail.items()
    }
    known = {"attempt": str(event.attempt), **({"step": words(event.step)} if event.step else {})}
    text, used = words(event.kind), ""
    for sentence in style.sentences:
        with suppress(KeyError):
            text, used = sentence.format_map(known | details), sentence
            break
    if style.describes_action and "action" in details:
        fallback = " (a fallback locator)" if event.detail.get("locator") else ""
        note = f"{words(details['action'])} {details.get('by', '')}{fallback}"
    elif event.kind == "operator_input":
        note = _OPERATOR_INPUTS.get(details.get("type", ""), "")
    else:
        note = " · ".join(
            value if key == "reason" else f"{words(key)}: {value}"
            for key, value in details.items()
            if key not in _DETAILS_LEFT_OUT and f"{{{key}}}" not in used
        )
    return TimelineEntry(
        style.tone,
        briefly(text) if style.shortens_urls else text,
        note,
        is_screenshot=style.is_screenshot,
        is_denial=style.is_denial,
        is_hidden=style.is_hidden,
    )
