"""Repairs on a fleet: requesting one, approving or rejecting its offer, and rolling back."""

from collections.abc import Mapping
from contextlib import suppress

from ....broker.broker import Broker
from ....broker.errors import Conflict
from ....broker.fleet.broken_steps import BrokenStep, BrokenSteps
from ....broker.fleet.discoveries import Discoveries, Offer
from ....capabilities.errors import DeskhandError, UsageError
from ....capabilities.loading.load import check_pair
from ....capabilities.model.base import Model, Values
from ....capabilities.model.steps import walk
from ...client.handles import Run
from ..fleet.tasks import Tasks
from ..request import repair_request
from .weakening import weakened_checks

Given = Mapping[str, object]


class StepLocators(Model):
    """Which of a step's locators have found its target."""

    step: str
    locators: tuple[str, ...]
    counts: tuple[int, ...]
    fallback: str | None
    """The locator that has taken over, if the latest run did not use the first."""


class Repairs:
    """Queues repairs, and manages the offers and versions that come of them."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._store = Discoveries(broker.store)

    def of_run(
        self, run_id: str, inputs: Given, prove: Given, choices: Given, by: str | None
    ) -> Run:
        """Queue a repair with this run's inputs. Its proof uses `prove`, or an earlier run's."""
        info = self._broker.runs.info(run_id)
        result = info.result
        if info.kind != "replay":
            raise UsageError(f"Run {run_id} follows no published capability.")
        current = self._broker.registry.capability(result.capability).version
        if result.version != current:
            raise Conflict(f"That run was of version {result.version}; {current} is now current.")
        other = prove or self._other_inputs(result.capability, result.app, current, info.inputs)
        given = {**info.inputs, **inputs}
        return self.of_capability(result.capability, result.app, given, other, choices, by)

    def of_capability(
        self,
        name: str,
        app: str | None,
        inputs: Given,
        prove: Given,
        choices: Given,
        by: str | None,
    ) -> Run:
        capability = self._broker.registry.capability(name)
        profile = self._broker.registry.profile(app or capability.app)
        check_pair(capability, profile)
        request = repair_request(capability, inputs, prove, choices, read_files=by is None)
        run = Tasks(self._broker).queue(request, profile.app, by)
        self._broker.lists.record("repair_requested", run.id, by, name)
        return run

    def offer(self, offer_id: str) -> Offer:
        return self._store.offer(offer_id)

    def offers(self) -> list[Offer]:
        return self._store.offers()

    def open_offers(self) -> list[Offer]:
        """Those that can still be approved. Of several with the same changes, only the latest."""
        current, distinct = self._current_versions(), list[Offer]()
        for offer in self.offers():
            is_open = offer.state == "offered" and current.get(offer.capability) == offer.base
            if is_open and not any(_are_alike(offer, other) for other in distinct):
                distinct.append(offer)
        return distinct

    def weakened_checks(self, offer: Offer) -> list[str]:
        base = self._broker.registry.capability(offer.capability, offer.base)
        return weakened_checks(base, offer.mended)

    def broken_steps(self) -> list[BrokenStep]:
        return BrokenSteps(self._broker.store).of(self._current_versions())

    def sample_run(self, name: str, version: int) -> str | None:
        """A recent run whose inputs a repair can use: one that wrote nothing, if there is one."""
        recent = self._broker.lists.runs(("success", "rehearsed"), name).items
        runs = [run for run in recent if run.version == version]
        return min(runs, key=lambda run: run.written != "none").run_id if runs else None

    def decide(self, offer_id: str, *, approved: bool, by: str | None) -> Offer:
        """An approval publishes the offer as the next version, which becomes current."""
        registry, offer = self._broker.registry, self.offer(offer_id)
        if offer.state != "offered":
            raise Conflict(f"Repair {offer_id} has been {offer.state} already.")
        if not approved:
            self._store.decide_offer(offer_id, "rejected")
            for twin in self.offers():
                if twin.state == "offered" and _are_alike(twin, offer):
                    with suppress(Conflict):
                        self._store.decide_offer(twin.id, "rejected")
        else:
            if (current := registry.capability(offer.capability).version) != offer.base:
                raise Conflict(
                    f"The repair is of version {offer.base}, and {current} is now current."
                )
            version = registry.versions(offer.capability)[-1] + 1
            self._store.decide_offer(offer_id, "approved", version)
            try:
                registry.publish(offer.mended.model_copy(update={"version": version}), by)
            except DeskhandError:
                self._store.reopen_offer(offer_id)
                raise
        action = "approved_repair" if approved else "rejected_repair"
        self._broker.lists.record(action, offer_id, by, offer.capability)
        return self.offer(offer_id)

    def roll_back(self, name: str, to: int | None, by: str | None) -> int:
        """Make `to` current: by default the version that was repaired, or else the previous."""
        registry = self._broker.registry
        current = registry.capability(name)
        earlier = [version for version in registry.versions(name) if version < current.version]
        mends = current.provenance and current.provenance.repair_of
        version = to or (mends if mends in earlier else max(earlier, default=None))
        if version is None:
            raise Conflict(f'"{name}" has no version before {current.version}.')
        registry.make_current(name, version, by)
        return version

    def locators(self, name: str, version: int | None = None) -> list[StepLocators]:
        capability = self._broker.registry.capability(name, version)
        uses = {use.step: use for use in self._store.locators(name, capability.version)}
        return [
            StepLocators(
                step=step.id,
                locators=tuple(map(str, step.target)),
                counts=tuple(use.counts.get(index, 0) for index in range(len(step.target))),
                fallback=str(step.target[use.last]) if 0 < use.last < len(step.target) else None,
            )
            for step in walk(capability.steps)
            if step.target and (use := uses.get(step.id))
        ]

    def _current_versions(self) -> dict[str, int]:
        return {each.id: each.version for each in self._broker.registry.capabilities()}

    def _other_inputs(self, name: str, app: str, version: int, inputs: Values) -> Values:
        """Inputs for a proof, from a run that wrote nothing: the app may refuse a duplicate."""
        recent = self._broker.lists.runs(("success", "rehearsed", "failure"), name, app).items
        for result in recent:
            if result.version == version and result.written == "none":
                other = self._broker.runs.info(result.run_id).inputs
                if other != inputs:
                    return other
        return {}


def _are_alike(one: Offer, other: Offer) -> bool:
    first, second = (each.mended.model_copy(update={"provenance": None}) for each in (one, other))
    return one.base == other.base and first == second
