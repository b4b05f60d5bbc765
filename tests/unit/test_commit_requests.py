"""Which requests are a commit's, which are held back as repeats, and what they add up to."""

import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.model.profile import AppProfile
from deskhand.jobs.replay.commits.request_log import RequestLog
from deskhand.jobs.replay.commits.run_values import RunValues
from deskhand.surfaces.protocol import Request

APP = "http://app.test"
INPUTS = {"number": "A-17", "item": "Bolts"}
SPECS = dict.fromkeys(INPUTS, FieldSpec())
SAVE, LINES, TRACK = "POST /save n=A-17", "POST /lines i=Bolts", "POST /track x"


def commit(*sendings):
    """Each sending is `METHOD PATH BODY` and its answer. Returns the delivery and what left."""
    profile = AppProfile(schema_version=1, app="app", base_url=APP, ignore_requests=["/poll*"])
    log = RequestLog(profile, RunValues(SPECS, INPUTS, "en_US"))
    sent, left = log.begin_commit(), []
    for line, status in sendings:
        method, path, body = line.split()
        request = Request(method, APP + path, "fetch", body.encode())
        tracked = log.add(request, asked_for=True, logging_in=False)
        if leaves := log.may_leave(request):
            left.append(line)
        if tracked:
            log.answered(request, status if leaves else None)
    return sent.delivery(socket_open=False), left


@pytest.mark.parametrize(
    ("sendings", "delivery"),
    [
        ([], "none"),
        ([(SAVE, 200)], "accepted"),
        ([(SAVE, 422)], "rejected"),
        ([(SAVE, 401)], "lost"),
        ([(SAVE, None)], "lost"),
        ([(SAVE, 200), (TRACK, 500)], "mixed"),
        ([(TRACK, 200), (SAVE, 502)], "lost"),
        ([(SAVE, 200), ("POST /poll x", 500)], "accepted"),
        ([(SAVE, 200), (LINES, 500)], "split"),
        ([(LINES, 422), (SAVE, 200)], "split"),
        ([(SAVE, 401), ("POST /token x", 200), (SAVE, 200)], "accepted"),
    ],
)
def test_the_answers_add_up_to_one_delivery(sendings, delivery):
    assert commit(*sendings)[0] == delivery


@pytest.mark.parametrize(
    ("first", "status", "second"),
    [
        (SAVE, 200, SAVE),
        (SAVE, 504, SAVE),
        (SAVE, None, SAVE + "&try=2"),
        ("GET /save?n=A-17 -", 504, "GET /save?n=A-17&_=1790000000001 -"),
    ],
)
def test_a_write_does_not_leave_twice(first, status, second):
    assert commit((first, status), (second, 200))[1] == [first]


def test_a_page_may_poll_for_the_progress_of_its_write():
    poll = "GET /jobs?n=A-17 -"
    assert commit((SAVE, 202), (poll, 200), (poll, 200)) == ("accepted", [SAVE, poll, poll])


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(categories=("L", "N", "P"), max_codepoint=0x24F), min_size=2))
def test_a_value_is_found_however_a_page_encodes_it(value):
    values = RunValues({"v": FieldSpec()}, {"v": value}, "en_US")
    for body in (urlencode({"v": value}), json.dumps({"v": value}), f"\r\n{value}\r\n--x"):
        assert values.carried_by(body.encode())


def test_a_value_is_not_found_inside_another():
    assert not RunValues(SPECS, INPUTS, "en_US").carried_by("n=A-170&i=Thunderbolts")
