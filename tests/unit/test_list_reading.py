"""Which rows of a report are totals, and which header a field means."""

import json
import random

import pytest

from deskhand.capabilities.errors import DeskhandError
from deskhand.capabilities.loading.load import parse_capability
from deskhand.jobs.replay.steps.list_columns import columns_headed
from deskhand.jobs.replay.steps.list_totals import ReportTotals

TWO_FIELDS = {"type": "list", "fields": {"a": {}, "b": {}}}


def kinds(text):
    totals = ReportTotals("en_US")
    return "".join(totals.judge(row.split("|"))[0] for row in text.split(";"))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("A|1;B|2;Total|3", "rrt"),
        ("A|1;B|2;|3", "rrt"),
        ("A|1;B|2;|4", "rrr"),
        ("A|1;B|2;C|3", "rrr"),
        ("A||1;B|x|2;C||3", "rrr"),
        ("A|x|1;B|y|2;|z|3", "rrr"),
        ("A|Paris|1;Total|Lyon|1", "rr"),
        ("A|1;Total Oil|5;B|2", "rrr"),
        ("A|1;B|2;Total Oil|3", "rru"),
        ("A|1;Total|5;B|2", "rur"),
        ("A|x|1;B|y|2;Total||99", "rrt"),
        ("A|EUR|1,000.50;B|EUR|2;Total:|EUR|1,002.50", "rrt"),
        ("A|1;B|2;Subtotal North|3;C|4;Subtotal South|4;Grand total|7", "rrtrtt"),
        ("A|5;B|-5;|0", "rrt"),
        ("A|5;|0", "rr"),
        ("1|A|5;2|B|6;||11", "rrt"),
    ],
)
def test_a_total_is_told_from_a_record(rows, expected):
    assert kinds(rows) == expected


@pytest.mark.parametrize("seed", range(20))
def test_named_rows_are_all_kept_and_their_sums_all_left_out(seed):
    chance, rows, expected, overall = random.Random(seed), [], "", 0
    for _ in range(chance.randint(1, 5)):
        amounts = [chance.randint(1, 3) for _ in range(chance.randint(1, 4))]
        rows += [f"{chance.choice('AB')}|{amount}" for amount in amounts]
        rows.append(f"{chance.choice(['', 'Subtotal', 'Total'])}|{sum(amounts)}")
        expected, overall = f"{expected}{'r' * len(amounts)}t", overall + sum(amounts)
    assert kinds(";".join([*rows, f"|{overall}"])) == f"{expected}t"


@pytest.mark.parametrize(
    ("wanted", "headers", "found"),
    [
        ("title", ["Title 1-10 of 10 pages", "Updated"], [0]),
        ("Title 1-10 of 10 pages", ["Title 21-40 of 1,045 pages"], [0]),
        ("orders", ["Orders (12)"], [0]),
        ("orders", ["Orders (12)", "Orders"], [1]),
        ("address", ["Address 2"], []),
        ("Sales (2023)", ["Sales (2024)"], []),
        ("title", ["Title of work"], []),
    ],
)
def test_a_count_in_a_header_is_no_part_of_its_name(wanted, headers, found):
    assert columns_headed(wanted, headers) == found


@pytest.mark.parametrize(
    ("output", "keys", "words"),
    [
        ({}, {"items": [{"role": "listitem"}]}, '"items" is for a list'),
        (TWO_FIELDS, {"items": [{"role": "listitem"}]}, 'Give "b" a "target"'),
        (TWO_FIELDS, {"where": [{"not": {"url": "/x"}}]}, 'takes no "url"'),
        (TWO_FIELDS, {"where": [{"given": "c"}]}, 'names no input: "c"'),
        ({"target": [{"role": "heading"}]}, {}, "for a field of a list output"),
    ],
)
def test_a_read_that_cannot_work_does_not_load(output, keys, words):
    step = {"id": "read", "action": "read", "target": [{"role": "list"}], "output": "out", **keys}
    task = {"schema_version": 1, "id": "task", "app": "app", "entry": "/", "steps": [step]}
    with pytest.raises(DeskhandError, match=words):
        parse_capability(json.dumps({**task, "outputs": {"out": output}}), "task.json")
