"""Native dialogs: answered only as a step or an interruption declares."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ....capabilities.model.capability import Capability, Interruption
from ....capabilities.model.steps import DialogRule
from ....capabilities.model.targets import Condition
from ....capabilities.runs.live_view import Dialog
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ....surfaces.protocol import DialogAnswer
from ..bindings import Bindings, Unbound
from ..control_flow import OutcomeShown

_DISMISS = DialogAnswer(accept=False)


class DialogReply(NamedTuple):
    """The answer to a dialog, and what it means for the run."""

    answer: DialogAnswer
    trouble: Fault | OutcomeShown | None = None
    interruption: str | None = None
    """The name of an interruption whose steps or handoff are still to come."""


class Dialogs:
    """Matches each native dialog to the step, interruption or outcome that declares it."""

    def __init__(self, capability: Capability, bindings: Bindings) -> None:
        self._capability = capability
        self._bindings = bindings
        self._declared: DialogRule | None = None
        self._counts: Counter[str] = Counter()
        self._leaving = False
        self.seen: list[str] = []
        """The texts of the dialogs that have opened since the latest action."""

    def before_action(self, declared: DialogRule | None, *, leaving: bool = False) -> None:
        """With `leaving`, the engine is opening an entry page, and accepts "Leave this page?"."""
        self._declared, self._leaving = declared, leaving
        self._counts.clear()
        self.seen.clear()

    def reply(self, dialog: Dialog) -> DialogReply:
        self.seen.append(dialog.text)
        declared = self._declared
        if dialog.kind == "beforeunload" and (declared or self._leaving):
            # Browsers show no text of the page's own here, so there is none to compare.
            return DialogReply(self._answer(declared) if declared else DialogAnswer(accept=True))
        if declared and declared.text is not None and self._says(dialog, declared.text):
            return self._as_declared(declared, dialog)
        for name, interruption in self._capability.interruptions.items():
            if self._describe(interruption.when, dialog):
                return self._interrupted(name, interruption)
        if outcome := self._outcome(dialog):
            return DialogReply(_DISMISS, outcome)
        if declared and declared.text is None:
            return self._as_declared(declared, dialog)
        return DialogReply(
            _DISMISS,
            Fault(
                "unexpected_dialog",
                f"The app opened a dialog ({dialog.kind}) that no step declares. It was dismissed.",
                expected=f'a dialog with "{declared.text}"' if declared else "no dialog",
                observed=dialog.text,
            ),
        )

    def _as_declared(self, rule: DialogRule, dialog: Dialog) -> DialogReply:
        # One answer per declaration: a second question is another question.
        self._declared = None
        return DialogReply(
            self._answer(rule), self._outcome(dialog) if dialog.kind == "alert" else None
        )

    def _outcome(self, dialog: Dialog) -> OutcomeShown | None:
        outcomes = self._capability.outcomes.items()
        return next((OutcomeShown(n) for n, o in outcomes if self._describe(o.when, dialog)), None)

    def _interrupted(self, name: str, interruption: Interruption) -> DialogReply:
        self._counts[name] += 1
        if self._counts[name] > interruption.max:
            message = f'The dialog of interruption "{name}" keeps coming back.'
            return DialogReply(_DISMISS, Fault("interruption_persisted", message))
        rule = interruption.dialog or next((s.dialog for s in interruption.do if s.dialog), None)
        more = interruption.do or interruption.handoff or interruption.fail
        return DialogReply(self._answer(rule) if rule else _DISMISS, None, name if more else None)

    def _answer(self, rule: DialogRule) -> DialogAnswer:
        return DialogAnswer(rule.answer == "accept", rule.value and self._bindings.text(rule.value))

    def _describe(self, conditions: Sequence[Condition], dialog: Dialog) -> bool:
        return all(self._says(dialog, c.dialog or c.text) for c in conditions)

    def _says(self, dialog: Dialog, template: str | None) -> bool:
        try:
            words = template and folded(self._bindings.text(template))
        except Unbound:
            return False
        return bool(words and words in folded(dialog.text))
