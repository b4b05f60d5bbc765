"""Exceptions that unwind the steps under way for a reason other than a fault."""

from ...surfaces.protocol import View


class ControlFlow(Exception):
    """Raised to leave the steps under way for a reason that is no fault."""


class LoginShown(ControlFlow):
    """The app shows its login screen."""


class OutcomeShown(ControlFlow):
    """The app said no, in a way that the capability or the profile declares."""

    def __init__(self, name: str, words: str | None = None) -> None:
        super().__init__(name)
        self.name = name
        self.words = words
        """The app's own, where the profile's `refusal` shows any."""


class Rehearsed(ControlFlow):
    """The next thing to do is a write."""


class FinishedByHand(ControlFlow):
    """A person finished the task, and it passed the checks."""


class NeedsReconcile(ControlFlow):
    """Nothing has failed, but only a reconcile can tell what was written. The text says why."""


class StepDoneByHand(ControlFlow):
    """An operator took the step under way, and `view` shows its effect."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
