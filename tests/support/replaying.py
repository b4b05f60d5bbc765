"""Replays in the test's own process, on any surface."""

import json
import os
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from deskhand.capabilities.loading.load import parse_capability, parse_profile
from deskhand.capabilities.secrets import Secrets
from deskhand.capabilities.values.convert import parse_inputs
from deskhand.jobs.evidence import Evidence
from deskhand.jobs.local.run import LocalRun
from deskhand.jobs.replay.job import Job


def _loaded(given, parse, defaults):
    if isinstance(given, Path):
        return parse(given.read_text(), str(given))
    if isinstance(given, dict):
        given = json.dumps({"schema_version": 1, **defaults, **given})
    return parse(given, "test") if isinstance(given, str) else given


def replayer(open_session, folder):
    """`await replayer(...)(capability, profile, inputs)` gives the Result.

    Each is a model, a Path, YAML text or a dict (which needs no version, id, app or entry). A
    profile may be a bare URL. `surface` reuses a session for the first attempt, as a worker would.
    """
    numbers = count(1)

    async def replay(
        capability,
        profile,
        inputs=None,
        *,
        commit=False,
        env=None,
        operator=None,
        surface=None,
        started=None,
        **options,
    ):
        if isinstance(profile, str) and profile.startswith("http"):
            profile = {"base_url": profile}
        basics = {"id": "task", "app": "app", "entry": "/"}
        capability = _loaded(capability, parse_capability, basics)
        profile = _loaded(profile, parse_profile, {"app": "app", "settle_s": 0.2})
        secrets = Secrets(profile, environ={**os.environ, **(env or {})})
        values = parse_inputs(capability.inputs, inputs or {})
        warm = [surface] if surface else []

        @asynccontextmanager
        async def session():
            if warm:
                yield warm.pop()
                return
            async with open_session(profile, secrets) as fresh:
                yield fresh

        run_id = f"run-{next(numbers)}"
        job = Job(capability, profile, values, secrets, **options)
        evidence = Evidence(str(folder / run_id))
        run = LocalRun(run_id, job, evidence, approved=commit, operator=operator)
        if started:
            started(run)
        return await run.run(session)

    return replay
