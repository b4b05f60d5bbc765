"""Gives each login a one-time code of its own, since apps accept a code only once."""

import asyncio
import time

from ....capabilities.secrets import CODE_PERIOD_S
from ....capabilities.values import templates
from ..attempt import Attempt
from ..journal import CodeRequest

_TO_SEND_S = 3
"""A code with less time left than this might arrive too late."""
_POLL_S = 0.5


async def await_codes(attempt: Attempt, template: str) -> None:
    """Reserve a period for each one-time code in the template, and wait until it has begun."""
    secrets = attempt.job.secrets
    for name in {name.removeprefix("secrets.") for name in templates.names(template)}:
        if (seed_id := secrets.seed_id(name)) is None:
            continue
        earliest = int(time.time() + _TO_SEND_S) // CODE_PERIOD_S
        request = CodeRequest(seed_id, attempt.profile.base_url or "", earliest)
        period = await attempt.journal.reserve_code(request)
        secrets.use_period(name, period)
        wait_s = period * CODE_PERIOD_S - time.time()
        if wait_s > 0:
            attempt.recorder.event("waiting_for_code", attempt.cursor.step, seconds=round(wait_s))
        with attempt.clock.stopped():
            end = (now := asyncio.get_running_loop().time)() + wait_s
            while now() < end:
                await attempt.may_go_on()
                await asyncio.sleep(min(_POLL_S, end - now()))
