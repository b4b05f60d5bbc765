"""Statuses and a run's events in plain words."""

import re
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

# Each kind's tone, and its sentences: the first whose details the event has is used.
_EVENTS: dict[str, tuple[str, ...]] = {
    "attempt": ("plain", "Attempt {attempt} started"),
    "open": ("plain", "Opened {url}"),
    "login": ("plain", "Logging in"),
    "login_step": ("plain", "Login: {step}"),
    "step_done": ("good", "{step}"),
    "skipped": ("plain", "Skipped {step}"),
    "interruption": ("wait", "Interrupted by {name}"),
    "handoff": ("wait", "Stopped for a person: {reason}"),
    "claimed": ("person", "{by} took control"),
    "operator_input": ("person", "{by} used the screen", "The operator used the screen"),
    "released": ("person", "{by} gave up control"),
    "lock_lapsed": ("wait", "{by} left, and lost control"),
    "resume_refused": ("wait", "Resume was refused"),
    "verify_refused": ("wait", "Verify was refused"),
    "resumed": ("person", "{by} gave the run back", "Went on from {step}"),
    "verified": ("person", "{by} finished it by hand", "Checked the result"),
    "aborted": ("bad", "{by} aborted the run"),
    "cancel_requested": ("bad", "{by} cancelled the run", "The run was cancelled"),
    "approval_needed": ("wait", "Asked for approval: {what}"),
    "approved": ("person", "{by} approved it", "Used the approval"),
    "rejected": ("bad", "{by} rejected it"),
    "screen_freed": ("plain", "Freed the screen while it waits"),
    "denied": ("bad", "Policy denied {what}"),
    "intent": ("plain", "Recorded that the {by} is about to write"),
    "repeat_held": ("wait", "Held back a second sending of {what}"),
    "landed": ("good", "The write landed"),
    "not_landed": ("plain", "Nothing was written"),
    "reconciled": ("wait", "Looked for the write in the app: {finding}"),
    "outcome": ("plain", "The app answered: {name}"),
    "fault": ("bad", "{message}"),
    "lease_lost": ("bad", "Its worker vanished"),
    "resolved_done": ("person", "{by} found the write in the app", "Resolved as done"),
    "resolved_not_done": ("person", "{by} found no write in the app", "Resolved as not done"),
    "decision": ("plain", "The planner chose: {action}"),
    "refused": ("wait", "That was not carried out"),
    "broken": ("bad", "{step} no longer fits the app"),
    "proof_step_done": ("good", "Proof: {step}"),
    "screenshot": ("plain", "Screenshot"),
}
_NAMES = ("name", "finding")
_UNSAID = {"file", "why", "locator", "ms", "found_by", "action", "code", "known_by"}


class TimelineEntry(NamedTuple):
    tone: str
    text: str
    note: str


def words(name: str) -> str:
    """An id such as `enter-date` as the start of a sentence."""
    spaced = name.replace("_", " ").replace("-", " ")
    return spaced[:1].upper() + spaced[1:]


def briefly(text: str) -> str:
    """The engine's words as a sentence, with each address cut to its path."""
    return re.sub(r"https?://[^/\s]+(?=/)", "", text[:1].upper() + text[1:])


def narrated(event: Event) -> TimelineEntry:
    tone, *sentences = _EVENTS.get(event.kind, ("plain",))
    facts = {
        key: words(str(value)).lower() if key in _NAMES else str(value)
        for key, value in event.detail.items()
    }
    known = {"attempt": str(event.attempt), **({"step": words(event.step)} if event.step else {})}
    text, used = words(event.kind), ""
    for sentence in sentences:
        try:
            text, used = sentence.format_map(known | facts), sentence
            break
        except KeyError:
            continue
    if "action" in facts and event.kind in ("step_done", "login_step"):
        fallback = " (a fallback locator)" if event.detail.get("locator") else ""
        return TimelineEntry(
            tone, text, f"{words(facts['action'])} {facts.get('by', '')}{fallback}"
        )
    if event.kind in ("open", "approval_needed"):
        text = briefly(text)
    rest = (
        value if key == "reason" else f"{words(key)}: {value}"
        for key, value in facts.items()
        if key not in _UNSAID and f"{{{key}}}" not in used
    )
    return TimelineEntry(tone, text, " · ".join(rest))
