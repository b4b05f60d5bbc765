"""The turns that a run can take other than a fault. Each unwinds the steps under way."""


class Turn(Exception):
    pass


class LoginShown(Turn):
    pass


class OutcomeShown(Turn):
    """The app said no, in a way that the capability or the profile declares."""

    def __init__(self, name: str, words: str | None = None) -> None:
        super().__init__(name)
        self.name = name
        self.words = words
        """The app's own, where the profile's `refusal` shows any."""


class Rehearsed(Turn):
    """The next thing to do is a write."""


class FinishedByHand(Turn):
    """A person finished the task, and it passed the checks."""


class NeedsReconcile(Turn):
    """Nothing has failed, but only a reconcile can tell what was written. The text says why."""
