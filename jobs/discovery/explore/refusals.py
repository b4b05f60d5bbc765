"""What an app says when it refuses a form, and where on the page it says so."""

import re
from collections.abc import Sequence

from ....capabilities.model.targets import Locator, Scoped, Target
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Observer, Screen
from ...replay.step_runner import StepRunner
from ..compile.trail import shows

_FOR_ERRORS = re.compile(r"\.[\w-]*(error|danger|invalid|fail|fehler|erreur)[\w-]*$", re.IGNORECASE)
_AROUND = (
    ".error",
    ".errors",
    ".errorlist",
    ".alert-danger",
    ".alert-error",
    ".is-danger",
    ".alert-warning, .alert-danger",
)
"""Tried for what surrounds the words, since an observer names only an element's own classes. An
app that only warns of a wrong login shows a form's errors under the stronger name."""


def new_alerts(screen: Screen, usual: Sequence[Screen]) -> list[Item]:
    """The texts that stand out on this screen, and on none of the usual ones."""
    alerts = (item for item in screen.items if item.kind == "text" and item.role == "alert")
    return [item for item in alerts if not any(shows(other, item.value) for other in usual)]


async def place_of_errors(
    runner: StepRunner, observer: Observer, alerts: Sequence[Item]
) -> Target | None:
    """A profile's `refusal`, from the alerts of a refused form that is on the screen now.

    Only a class that is named for errors will do: a place for any message shows "Saved" too.
    """
    places: list[Locator] = []
    for alert in alerts:
        own = (
            _FOR_ERRORS.search(each.css or "")
            for each in (await observer.candidates(alert)).locators
        )
        tries = [Locator(css=css) for css in (*(match[0] for match in own if match), *_AROUND)]
        answers = await runner.find([runner.bindings.find((each,), Scoped()) for each in tries])
        holding = (
            locator
            for locator, found in zip(tries, answers, strict=True)
            if any(folded(alert.value) in folded(element.value) for element in found.matches[0])
        )
        places += filter(None, [next(holding, None)])
    return tuple(dict.fromkeys(places))[:5] or None
