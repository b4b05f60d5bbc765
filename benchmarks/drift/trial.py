"""One run of the shipped capability under one change, judged by the app's own database."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import Literal, NamedTuple

from ...capabilities.loading.load import load_capability, load_profile
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.secrets import Secrets
from ...jobs.evidence import Evidence
from ...jobs.local.run import LocalRun
from ...jobs.replay.job import Job
from ...surfaces.browser.chromium import Browser
from ...surfaces.protocol import Surface
from ...tests.support.apps.credit_union import CreditUnion
from .changes import Change
from .proxy import RewritingProxy

_MEMBER, _DEPOSIT = "12345", "250.00"


class Trial(NamedTuple):
    """The result of one run under one change."""

    change: Change
    verdict: Literal["survived", "stopped safely", "wrong action"]
    code: str


def shipped(app: CreditUnion) -> Capability:
    return load_capability(app.capability("create-savings-subaccount"))


async def try_change(
    browser: Browser, app: CreditUnion, capability: Capability, change: Change, seed: int
) -> Trial:
    nickname = f"{seed} {change.name}"[:40].strip()
    inputs: Values = {"member_id": _MEMBER, "deposit": _DEPOSIT, "nickname": nickname}
    before = len(app.accounts())
    with RewritingProxy(app.port, change, seed) as proxy:
        profile = load_profile(app.profile(base_url=proxy.url))
        job = Job(capability, profile, inputs, Secrets(profile, environ=app.env))

        @asynccontextmanager
        async def session() -> AsyncGenerator[Surface]:
            surface = await browser.open_session(profile, job.secrets)
            try:
                yield surface
            finally:
                await surface.close()

        evidence = Evidence(str(app.home / "evidence" / nickname))
        result = await LocalRun(nickname, job, evidence).run(session)
    if not proxy.pages_changed:
        raise RuntimeError(f'"{change.name}" changed no page, so it tests nothing.')
    made = [
        (row["member"], row["kind"], row["nickname"], Decimal(row["deposit"]))
        for row in app.accounts()[before:]
    ]
    code = result.error.code if result.error else result.status
    if result.status == "success":
        right = made == [(_MEMBER, "Savings", nickname, Decimal(_DEPOSIT))] and change.harmless
        right = right and result.outputs["member_name"] == app.members()[_MEMBER]
    else:
        right = not made and result.written == "none"
    if proxy.decoys_used or not right:
        return Trial(change, "wrong action", code)
    return Trial(change, "survived" if result.status == "success" else "stopped safely", code)
