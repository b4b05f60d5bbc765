"""Lua can import nothing, so a value that Python needs too stands in both."""

import re
from pathlib import Path
from typing import get_args

import pytest

from deskhand import broker
from deskhand.broker.celery_app import TASK
from deskhand.broker.fleet.status import DURATION_BOUNDS
from deskhand.broker.store import PREFIX
from deskhand.capabilities.runs.result import EXIT_CODES, Status
from deskhand.jobs.replay.retry import EXTRA_LOOKS


@pytest.mark.parametrize(
    ("script", "pattern", "value"),
    [
        ("_attempt", r"local EXTRA_LOOKS = (\d+)", str(EXTRA_LOOKS)),
        ("_attempt", r"local DURATION_BOUNDS = \{(.*)\}", ", ".join(DURATION_BOUNDS[:-1])),
        ("_queue", r'"task":"(.*?)"', TASK),
        ("_base", r"redis.call\(command, '(.*?)'", PREFIX),
    ],
)
def test_lua_and_python_agree(script, pattern, value):
    source = (Path(broker.__file__).parent / "lua" / f"{script}.lua").read_text()
    assert re.findall(pattern, source) == [value]


@pytest.mark.parametrize(
    ("table", "statuses"),
    [("FINAL", set(EXIT_CODES)), ("OPEN", set(get_args(Status)) - set(EXIT_CODES))],
)
def test_lua_and_python_agree_on_which_statuses_are_final(table, statuses):
    source = (Path(broker.__file__).parent / "lua" / "_base.lua").read_text()
    (members,) = re.findall(rf"local {table} = \{{(.*?)\}}", source, re.DOTALL)
    assert set(re.findall(r"\w+", members)) - {"true"} == statuses
