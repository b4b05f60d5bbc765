"""The turns that a run can take other than a fault. Each unwinds the steps under way."""


class ControlFlow(Exception):
    pass


class LoginShown(ControlFlow):
    pass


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
