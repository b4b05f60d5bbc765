"""One run's part in auditing its capability's reconciles."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from ...broker.broker import Broker
from ...broker.errors import Unavailable
from ...broker.fleet.reconciles import ReconcileId
from ...broker.fleet.worker_registration import Assignment
from ...capabilities.model.base import Values
from ...capabilities.model.fields import FieldSpec
from .lease_guard import LeaseGuard

T = TypeVar("T")

_TEXT_KINDS = {
    "upper": re.compile(r"[A-Z]"),
    "lower": re.compile(r"[a-z]"),
    "digit": re.compile(r"[0-9]"),
    "leading_zero": re.compile(r"^0[0-9]"),
    "space": re.compile(r" "),
    "odd_space": re.compile(r"^\s|\s$|\s\s|[^\S ]"),
    "apostrophe": re.compile(r"['\u2019]"),
    "separator": re.compile(r"[-_./]"),
    "markup": re.compile(r'[<>&"]'),
    "wildcard": re.compile(r"[%*?\\]"),
    "punctuation": re.compile(r"[!#$()+,:;=@\[\]^`{|}~]"),
    "non_ascii": re.compile(r"[^\x00-\x7f]"),
    "long": re.compile(r".{41}", re.DOTALL),
}
_NUMBER_KINDS = {"negative": re.compile(r"^-"), "thousands": re.compile(r"^-?[0-9]{4}")}


def input_kinds(specs: Mapping[str, FieldSpec], values: Values) -> set[str]:
    """Traits of the inputs that an app may store differently than typed, as "name:apostrophe".

    "any" is always among them. They reveal no value, and nothing about a sensitive input.
    """
    return {"any", *_kinds(specs, values, "")}


def _kinds(specs: Mapping[str, FieldSpec], values: Values, prefix: str) -> Iterator[str]:
    for name, spec in specs.items():
        value = values.get(name)
        if spec.sensitive or value is None:
            continue
        if isinstance(value, list):
            for item in value:
                if isinstance(item, dict):
                    yield from _kinds(spec.fields, item, f"{prefix}{name}.")
        elif spec.type in ("string", "enum", "integer", "decimal"):
            patterns = _TEXT_KINDS if spec.type in ("string", "enum") else _NUMBER_KINDS
            for kind, pattern in patterns.items():
                if pattern.search(str(value)):
                    yield f"{prefix}{name}:{kind}"


class Audits:
    """Answers the journal's questions about reconciles, from what the fleet knows."""

    def __init__(self, broker: Broker, assignment: Assignment, lease_guard: LeaseGuard) -> None:
        self._broker = broker
        self._reconciles = broker.reconciles
        self._run = assignment.lease.run
        self._inputs = assignment.spec.inputs
        self._lease_guard = lease_guard

    async def wanted(self, step: str) -> bool:
        if self._run.kind != "replay":
            return False
        reconcile = self._reconcile(step)
        if not self._reconciles.may_need_audit(reconcile, self._kinds):
            return False
        try:
            return await asyncio.to_thread(self._reconciles.claim_audit, reconcile, self._kinds)
        except Unavailable:
            return False  # the commit is verified, and a later run will audit

    async def record(self, step: str, *, found: bool) -> None:
        if self._run.kind == "replay":
            reconcile, run_id = self._reconcile(step), self._run.id
            await self._while_leased(
                lambda: self._reconciles.record_audit(reconcile, self._kinds, run_id, found=found)
            )

    async def distrusts(self, step: str) -> bool:
        if self._run.kind != "replay":
            return False
        return await self._while_leased(lambda: self._reconciles.distrusts(self._reconcile(step)))

    @cached_property
    def _kinds(self) -> set[str]:
        # The registry has had this version in memory since the attempt began.
        capability = self._broker.registry.capability(self._run.capability, self._run.version)
        return input_kinds(capability.inputs, self._inputs)

    def _reconcile(self, step: str) -> ReconcileId:
        return ReconcileId(self._run.capability, self._run.version, step)

    async def _while_leased(self, call: Callable[[], T]) -> T:
        """Wait out a restart of Redis, for as long as the lease lasts."""
        while True:
            try:
                return await asyncio.to_thread(call)
            except Unavailable:
                self._lease_guard.require_lease()
                await asyncio.sleep(0.1)
