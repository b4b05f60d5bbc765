"""A packed run opens as it was, and the dictionary that outlives it holds nothing of it."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand import Settings
from deskhand.broker.runs.packing import PackedRun
from deskhand.capabilities.runs.progress import Ending
from deskhand.capabilities.runs.result import Event

RUN = "0123456789abcdef0123"
START_MS = 1_800_000_000_000
START = datetime.fromtimestamp(START_MS / 1000, UTC)
seeded = settings(max_examples=80, deadline=None, derandomize=True, database=None)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)
gaps = st.integers(-(10**6), 10**9).map(lambda ms: 1000 * ms) | st.integers(-(10**7), 10**7)
events = st.builds(
    Event,
    at=gaps.map(lambda micros: START + timedelta(microseconds=micros)),
    attempt=st.integers(0, 9),
    kind=st.sampled_from(["step_done", "open", "a\nb"]),
    step=st.none() | st.text(max_size=5),
    detail=st.dictionaries(st.sampled_from(["ms", "by", "url", "é"]), values),
)


def packed(timeline, label="K", evidence=None, inputs=None, outputs=None):
    spec = json.dumps({"inputs": inputs or {}})
    ending = Ending(status="success", written="all", outputs=outputs or {}).model_dump_json()
    return PackedRun.of(RUN, label, evidence, spec, ending, timeline, START_MS)


@seeded
@given(
    timeline=st.lists(events, max_size=6),
    other=st.none() | st.lists(events, max_size=2),
    label=st.none() | st.text(st.characters(codec=None), min_size=1),
    evidence=st.sampled_from([None, f"/runs/{RUN}", f"s3://{RUN}/a b/{RUN}", "else\nwhere"]),
)
def test_any_run_opens_as_it_was_with_any_dictionary(timeline, other, label, evidence):
    dictionary = b"" if other is None else packed(other).dictionary()
    before = packed(timeline, label, evidence)
    after = PackedRun.inflate(before.deflate(dictionary), dictionary)
    assert (after.label, after.evidence(RUN)) == (label, evidence)
    assert (after.spec, after.ending) == (before.spec, before.ending)
    assert [e.model_dump_json() for e in after.events(START_MS)] == [
        e.model_dump_json() for e in timeline
    ]


def test_a_dictionary_holds_no_value_of_its_run():
    def event(kind, **detail):
        return Event(at=START, attempt=1, kind=kind, step="post", detail=detail)

    timeline = [
        event("open", url="https://app.example/canary?q=canary"),
        event("open", url="https://canary:canary@app.example/"),
        event("step_done", action="click", ms=4711, reply="canary"),
        event("outcome", words="canary", nested={"canary": ["canary"]}),
        event("claimed", by="canary"),
    ]
    run = packed(
        timeline, "canary", f"/runs/{RUN}", {"a": [{"b": "canary"}], "n": 4711}, {"o": 4711}
    )
    text = run.dictionary().decode()
    assert '"action":"click"' in text
    assert not [word for word in ("canary", "4711", RUN) if word in text]


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="later release"):
        PackedRun.inflate(b"\x02" + packed([]).deflate(b"")[1:], b"")


@pytest.mark.parametrize(
    ("given_", "days"),
    [
        ({}, 365),
        ({"RETENTION_DAYS": "30"}, 30),
        ({"RETENTION_DAYS": ""}, 365),
        ({"RETENTION_DAYS": "7", "KEY_RETENTION_DAYS": "900"}, 900),
        ({"KEY_RETENTION_DAYS": "90"}, 90),
        ({"KEY_RETENTION_DAYS": "1"}, 30),
    ],
)
def test_keys_last_a_year_unless_a_retention_is_set(given_, days, monkeypatch):
    for name, value in given_.items():
        monkeypatch.setenv(f"DESKHAND_{name}", value)
    assert Settings().days_to_keep_keys == days
