"""Runs a queued discovery on a worker, and stores what it produced."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from ....broker.broker import Broker
from ....broker.errors import Conflict, Unavailable
from ....broker.fleet.discoveries import Discoveries, Offer
from ....broker.fleet.teachings import TeachingStore
from ....broker.fleet.worker_registration import Assignment
from ....capabilities.model.capability import Capability
from ....capabilities.runs.progress import Progress
from ....capabilities.runs.result import ErrorInfo
from ....capabilities.secrets import Secrets
from ....surfaces.protocol import Surface
from ...fleet.runner import JobFunction, RenewSession
from ...local.run import SessionFactory
from ...replay.job import AttemptResult, Finished
from ...replay.journal import Journal
from ..compile.output import diff
from ..job import Discovery
from ..local import job_for
from ..planners.by_name import planner_for
from ..request import DiscoveryRequest
from ..teaching.job import Teaching, open_request
from ..teaching.messages import ConnectRequest, TeachingRequest
from ..teaching.teacher import Teacher
from .connecting import connect
from .teachings import stored_state


def discovery_kind(broker: Broker, assignment: Assignment) -> JobFunction:
    brief = assignment.spec.brief
    mode = brief.get("mode") if isinstance(brief, dict) else None
    kind = {"teach": _teaching, "connect": _connection}.get(str(mode), _discovery)
    return kind(broker, assignment)


def _sessions(first: Surface | None, renew: RenewSession) -> SessionFactory:
    """The attempt's own session, if it is given, and then fresh ones."""
    unused = [first] if first else []

    @asynccontextmanager
    async def sessions() -> AsyncGenerator[Surface]:
        yield unused.pop() if unused else await renew()

    return sessions


def _connection(broker: Broker, assignment: Assignment) -> JobFunction:
    request = ConnectRequest.model_validate(assignment.spec.brief)

    async def perform(
        secrets: Secrets, surface: Surface, journal: Journal, renew: RenewSession
    ) -> AttemptResult:
        sessions, by = _sessions(surface, renew), assignment.lease.run.by
        return await connect(broker, request, assignment.profile, secrets, sessions, journal, by)

    return perform


def _teaching(broker: Broker, assignment: Assignment) -> JobFunction:
    run, profile, store = assignment.lease.run, assignment.profile, TeachingStore(broker.store)
    request = TeachingRequest.model_validate(assignment.spec.brief)
    # An attempt after a worker was lost goes on from the steps of the one before.
    drafts = (stored_state(store, each) for each in (run.id, request.draft_of) if each)
    draft = next((each for each in drafts if each and each.steps), None)

    async def perform(
        secrets: Secrets, surface: Surface, journal: Journal, renew: RenewSession
    ) -> AttemptResult:
        opened = open_request(request)
        # Which fields are sensitive is said only afterwards, so screenshots show none.
        job = job_for(opened, profile.model_copy(update={"show_fields": False}), secrets)
        teaching = Teaching(
            request,
            opened,
            replace(job, progress=assignment.lease.progress, cancelled=run.cancel),
            _sessions(surface, renew),
            Teacher(journal, profile, store, run.id),
            lambda: planner_for(opened, profile, broker.store.settings),
            draft,
        )
        result = await teaching.attempt()
        if teaching.capability is not None:
            journal.prove_ownership()
            try:
                save = Discoveries(broker.store).save_product
                await asyncio.to_thread(save, run.id, teaching.capability)
            except Unavailable as error:
                return _undelivered(result, ErrorInfo(code="discovery_failed", message=str(error)))
        return result

    return perform


def _discovery(broker: Broker, assignment: Assignment) -> JobFunction:
    run, profile = assignment.lease.run, assignment.profile
    request = DiscoveryRequest.model_validate(assignment.spec.brief)

    async def perform(
        secrets: Secrets, surface: Surface, journal: Journal, renew: RenewSession
    ) -> AttemptResult:
        # The first session may be a reused one, and a proof needs a fresh session.
        sessions = _sessions(None if request.mode == "save" else surface, renew)
        job = job_for(request, profile, secrets)
        job = replace(job, progress=assignment.lease.progress, cancelled=run.cancel)
        settings = broker.store.settings
        discovery = Discovery(
            request, job, sessions, journal, lambda: planner_for(request, profile, settings)
        )
        result = await discovery.attempt()
        if discovery.capability is not None:
            journal.prove_ownership()
            try:
                await asyncio.to_thread(
                    _deliver, broker, request, run.id, run.by, discovery.capability
                )
            except (Conflict, Unavailable) as error:
                if request.mode != "task":
                    failure = ErrorInfo(code="discovery_failed", message=str(error))
                    return _undelivered(result, failure)
        elif discovery.draft is not None and isinstance(result, Finished):
            with suppress(Unavailable):  # the run's own result matters more
                store = Discoveries(broker.store)
                await asyncio.to_thread(store.save_product, run.id, discovery.draft)
        return result

    return perform


def _deliver(
    broker: Broker, request: DiscoveryRequest, run_id: str, by: str | None, made: Capability
) -> None:
    store = Discoveries(broker.store)
    if request.mode == "repair" and request.capability:
        old = request.capability
        offer = Offer(
            id=run_id,
            capability=old.id,
            base=old.version,
            mended=made,
            diff=diff(old, made),
            at=datetime.now(UTC),
        )
        store.add_offer(offer)
    elif request.mode == "save":
        broker.registry.publish(made, by)
    else:
        store.save_product(run_id, made)


def _undelivered(result: AttemptResult, error: ErrorInfo) -> AttemptResult:
    assert isinstance(result, Finished)
    written = result.ending.written
    ending = Progress().give_up(error)
    error = error.model_copy(update={"retry_safe": written == "none"})
    return Finished(ending.model_copy(update={"written": written, "error": error}))
