"""What import-linter can't see: the cipher is an attribute, and options are passed by name."""

import re
from dataclasses import fields
from pathlib import Path

from deskhand import broker
from deskhand.broker.runs.records import ReplayOptions
from deskhand.broker.runs.runs import QueueOptions
from deskhand.jobs.client.submission import Options
from deskhand.jobs.replay.job import Job


def test_nothing_outside_the_broker_touches_the_cipher():
    root = Path(broker.__file__).parents[1]
    folders = ("jobs", "workers", "console", "cli")
    files = [file for folder in folders for file in (root / folder).rglob("*.py")]
    assert files
    assert [file for file in files if re.search(r"\._?cipher\b", file.read_text("utf-8"))] == []


def test_every_run_option_reaches_the_queue_or_the_engine():
    for_the_engine = set(ReplayOptions.model_fields)
    assert Options.__optional_keys__ <= for_the_engine | {f.name for f in fields(QueueOptions)}
    assert for_the_engine <= {field.name for field in fields(Job)}
