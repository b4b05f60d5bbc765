"""One attempt at a teaching: the task is done once, its values are named, and it is proven."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ....broker.errors import Unavailable
from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from ...local.run import SessionFactory
from ...replay.job import Job
from ...replay.journal import Released
from ..explore.explorer import Explorer
from ..job import Discovery
from ..planners.protocol import Planner
from ..request import DiscoveryRequest, checked
from .inputs import OpenRequest
from .messages import TeachingRequest, TeachingState
from .session import TeachingSession
from .teacher import Teacher

_PROOF_STOPS = ("discovery_failed", "policy_denied")


def open_request(request: TeachingRequest) -> OpenRequest:
    """The discovery that a teaching begins as, with no inputs yet."""
    given = request.model_dump(include={"id", "goal", "entry", "planner"}, exclude_none=True)
    return checked(OpenRequest, {**given, "mode": "discover" if request.planner else "record"})


class Teaching(Discovery):
    """A discovery that a person steers from the console. It keeps its draft as it goes."""

    def __init__(
        self,
        request: TeachingRequest,
        opened: OpenRequest,
        job: Job,
        sessions: SessionFactory,
        teacher: Teacher,
        planner: Callable[[], Planner],
        draft: TeachingState | None,
    ) -> None:
        super().__init__(opened, job, sessions, teacher, planner)
        self._asked = request
        self._opened = opened
        self._teacher = teacher
        self._earlier = draft
        self._taught: TeachingSession | None = None

    def _state(self) -> TeachingState:
        if self._taught is not None:
            return self._taught.state().model_copy(update={"refusal": self.refusal})
        earlier = self._earlier or TeachingState(inputs=self._asked.inputs)
        return earlier.model_copy(update={"stage": "starting", "notice": None, "refusal": None})

    async def _work(self) -> None:
        teacher = self._teacher
        work = (self._teach(), teacher.attend(), teacher.listen(self._state))
        tasks = [asyncio.create_task(each) for each in work]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            teacher.question = None
            with suppress(Unavailable, Released):
                await teacher.store_state(self._state)

    async def _teach(self) -> None:
        teacher = self._teacher
        async with self._session(self._job.capability) as runner:
            explorer = Explorer(runner, self._opened)
            self._unmarked_steps = explorer.unmarked_steps
            taught = self._taught = TeachingSession(
                explorer, self._asked, self._opened, teacher, self._earlier, self._start_planner
            )
            try:
                await explorer.from_entry(taught.run)
            finally:
                teacher.close_screen()
            self._explored = True
            if taught.search() is None:  # else the app's reply is no longer on the screen
                self._request = self._chosen(taught)
                await self._read_reply(explorer)
        while not await self._is_proven(taught):
            # The write was made once and is not made again, so the teacher may try other values.
            teacher.stage = "naming"
            while teacher.stage == "naming":
                await taught.obey()
        teacher.stage = "proven"

    async def _is_proven(self, taught: TeachingSession) -> bool:
        trail = taught.trail()
        described = {"description": trail.samples.mask(self._asked.goal)}
        self._job = replace(self._job, capability=self._job.capability.model_copy(update=described))
        try:
            self._request = self._chosen(taught)
            await self._prove(trail)
        except (Fault, UsageError) as error:
            is_fatal = isinstance(error, Fault) and error.code not in _PROOF_STOPS
            if is_fatal or self._progress.pending:
                raise
            self._error, taught.steps.notice = None, str(error)
            return False
        return True

    def _chosen(self, taught: TeachingSession) -> DiscoveryRequest:
        """The request that the teacher's choices amount to."""
        chosen = {
            "prove": taught.proof_inputs,
            "outcomes": taught.outcomes,
            "key": [name for name, each in taught.inputs.all.items() if each.key],
            "harmless": taught.steps.harmless,
            "search": taught.search(),
        }
        return checked(DiscoveryRequest, {**dict(self._opened), **chosen})
