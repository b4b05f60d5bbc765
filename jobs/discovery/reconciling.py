"""Gives a proven capability its key, its reconcile, and the steps that read back what is stored."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager

from ...capabilities.model.capability import Capability
from ...capabilities.runs.result import Fault
from ..replay.step_runner import StepRunner
from .compile.compiler import loadable
from .compile.proof import Prover
from .compile.samples import Samples
from .compile.trail import Trail
from .explore.explorer import Explorer
from .explore.read_back import StoredValue, reading_steps, review_notes
from .explore.record_check import FoundRecord
from .explore.record_search import RecordSearch
from .request import DiscoveryRequest


class ReconcileLearner:
    """Searches for the record that was written, and proves both of the reconcile's answers."""

    def __init__(
        self,
        request: DiscoveryRequest,
        samples: Samples,
        prover: Prover,
        session: Callable[[], AbstractAsyncContextManager[StepRunner]],
    ) -> None:
        self._request = request
        self._samples = samples
        self._prover = prover
        self._session = session

    async def learn(
        self, proven: Capability, trail: Trail | None, on_reply: Sequence[StoredValue]
    ) -> Capability:
        """The review says if no reconcile could be learned. `on_reply` is what the write's reply
        showed of the inputs."""
        if not (self._request.key and proven.commits):
            return with_notes(proven, *in_doubt(proven, "Pass --key to have one learned."))
        keyed = loadable(proven.model_copy(update={"key": self._request.key}), self._samples)
        why_not = "One is learned only for a web task with one write."
        if keyed.commits[0] in keyed.steps and len(keyed.commits) == 1 and keyed.traits.addresses:
            try:
                found, why_not = await self._search(keyed, trail)
                if found:
                    return await self._proven_with(keyed, found, on_reply)
            except Fault as fault:
                if fault.code == "cancelled":
                    raise
                # The write is made and the steps are proven, so they are not thrown away for this.
                why_not = f"The search for the record failed: {fault}"
        learned = self._reading_reply(keyed, on_reply)
        notes = review_notes(learned, on_reply, self._samples)
        return with_notes(learned, *in_doubt(learned, why_not), *notes)

    async def _search(
        self, keyed: Capability, trail: Trail | None
    ) -> tuple[FoundRecord | None, str]:
        request = self._request
        absent = Samples(request.specs, request.prove, self._samples.locale)
        async with self._session() as runner:
            explorer = Explorer(runner, request)
            search = RecordSearch(explorer, keyed, absent)
            found = await explorer.from_entry(lambda: search.learn(trail, request.search))
        changed = "".join(
            f' The app seems to have stored {name} as "{text}".'
            for name, text in search.stored_key.items()
            if not request.specs[name].sensitive
        )
        return (
            found,
            f"No search or list was found that shows the record; try --search PATH.{changed}",
        )

    async def _proven_with(
        self, keyed: Capability, found: FoundRecord, on_reply: Sequence[StoredValue]
    ) -> Capability:
        reads, outputs = reading_steps(keyed, found.stored)
        look = found.reconcile.model_copy(update={"steps": (*found.reconcile.steps, *reads)})
        steps = tuple(
            s.model_copy(update={"reconcile": look}) if s.commit else s for s in keyed.steps
        )
        rest = [v for v in on_reply if all(v.input != other.input for other in found.stored)]
        learned = keyed.model_copy(update={"steps": steps, "outputs": outputs})
        learned = self._reading_reply(learned, rest)
        made = learned.provenance
        assert made is not None
        await self._prover.finds_record(learned, {**self._request.inputs, **(found.key or {})})
        learned = await self._prover.prove(learned, self._request.prove, made)
        stored = [*found.stored, *rest]
        stored += [
            StoredValue(name, look.steps[0] if look.steps else steps[0], text)
            for name, text in (found.key or {}).items()
            if all(value.input != name for value in stored) and not keyed.inputs[name].sensitive
        ]
        notes = review_notes(learned, stored, self._samples)
        return with_notes(learned, *filter(None, [found.note]), *notes)

    def _reading_reply(self, capability: Capability, stored: Sequence[StoredValue]) -> Capability:
        reads, outputs = reading_steps(capability, stored)
        changes = {"steps": (*capability.steps, *reads), "outputs": outputs}
        return loadable(capability.model_copy(update=changes), self._samples)


def in_doubt(capability: Capability, reason: str = "") -> list[str]:
    """A note for each commit that has no reconcile."""
    return [
        f"{step.id} has no reconcile, so a crash or a lost reply leaves the run in doubt. {reason}"
        for step in capability.commits
        if step.reconcile is None
    ]


def with_notes(capability: Capability, *notes: str) -> Capability:
    made = capability.provenance
    assert made is not None
    review = tuple(dict.fromkeys((*made.review, *map(str.strip, notes))))
    return capability.model_copy(update={"provenance": made.model_copy(update={"review": review})})
