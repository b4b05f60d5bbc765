"""What a run's error means for the person who reads it, and what they can do."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...capabilities.model.capability import Capability
from ...capabilities.runs.result import ErrorCode, Event, Result
from ...jobs.fleet.drift import BROKEN


class Advice(NamedTuple):
    """An ending in plain words, with the button that helps most."""

    headline: str
    what_to_do: str
    remedy: Literal["again", "edit", "repair", "none"] = "none"


_CHANGED = Advice(
    "The app does not look as this capability expects",
    "If the app has changed, the same run would stop here again. Look for a repair, and run it "
    "again once that is approved.",
    "repair",
)
_ADVICE: dict[ErrorCode, Advice] = {
    **dict.fromkeys(BROKEN, _CHANGED),
    "value_rejected": Advice("The app would not take a value", "Correct the values.", "edit"),
    "app_refused": Advice(
        "The app refused it",
        "The same values would be refused again. Correct them, or the record in the app.",
        "edit",
    ),
    "output_mismatch": Advice(
        "The app showed another value than the one entered",
        "Find out why the app changed it before you run this again.",
        "edit",
    ),
    "permission_denied": Advice(
        "The app denied permission",
        "It will be denied again until the app's admin gives the robot's login this right.",
    ),
    "policy_denied": Advice(
        "A rule forbids this",
        "It will be denied again unless the values or the profile's policy change.",
        "edit",
    ),
    "approval_rejected": Advice(
        "The approver said no",
        "Do not send it again as it is. With other values it will ask for a new approval.",
        "edit",
    ),
    "approval_required": Advice(
        "Nobody approved it in time", "Run it again when an approver is there.", "again"
    ),
    "needs_operator": Advice(
        "No operator came in time", "Run it again when an operator is there.", "again"
    ),
    "cancelled": Advice("It was stopped", "Run it again if it is still wanted.", "again"),
    "deadline_passed": Advice(
        "Its deadline passed", "Run it again if it is still wanted.", "again"
    ),
    "login_failed": Advice(
        "The app refused the login", "Have an admin check the login's secrets on the workers."
    ),
    "secret_missing": Advice(
        "A worker lacks a secret", "Have an admin give that secret to the workers."
    ),
    **dict.fromkeys(
        ("app_unreachable", "app_error", "timeout", "session_expired"),
        Advice("The app was not working properly", "Run it again once the app is well.", "again"),
    ),
    **dict.fromkeys(
        ("surface_lost", "worker_lost"),
        Advice("The robot was cut off", "This was not caused by the values.", "again"),
    ),
    **dict.fromkeys(
        ("unexpected_dialog", "interruption_persisted", "output_unreadable"),
        Advice(
            "The app showed something that this capability can't deal with",
            "If it happens again, the capability needs a new version.",
        ),
    ),
}
_WRITTEN = {
    "partial": "A part of it is in the app. Finish the task there: a new run would write twice.",
    "all": "The write is in the app, but it may not be as asked. Check the record there.",
    "unknown": "Something may have been written. Look in the app.",
}


def advice_for(run: Result) -> Advice | None:
    """None for a run with no error."""
    if run.error is None:
        return None
    code = run.error.code
    unknown = Advice(code.replace("_", " ").capitalize(), "Show this to whoever runs Deskhand.")
    advice = _ADVICE.get(code, unknown)
    if run.written != "none":
        return Advice(advice.headline, _WRITTEN[run.written])
    return advice._replace(what_to_do=f"Nothing was written. {advice.what_to_do}")


def apps_words(run: Result, capability: Capability | None, events: Sequence[Event]) -> str | None:
    """What the app said as the run stopped, if that is known apart from the rest of its page."""
    if run.message or not (capability and run.error):
        return run.message
    met = [event.detail.get("name") for event in events if event.kind == "interruption"]
    interruption = capability.interruptions.get(str(met[-1])) if met else None
    if interruption is None or interruption.fail != run.error.code:
        return None
    return " ".join(c.text for c in interruption.when if c.text and "{" not in c.text) or None
