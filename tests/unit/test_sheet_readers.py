""".xls and .ods, the limits on every format, and seeded fuzzing of the readers."""

import csv
import io
import json
import re
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.errors import InputError
from support.command import deskhand
from support.sheets import CLEAN, EXPECTED, capability, inputs, refusal, workbook
from support.workbooks import (
    HEADER,
    PAST_A_LIMIT,
    ods,
    ods_cell,
    ods_gap,
    ods_row,
    unzipped,
    xls,
    zipped,
)

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
XLS_ROWS = [
    ["April"],
    [],
    [None, *HEADER],
    [None, (123, "00000"), "Zoë Lee", (1234.5, "#,##0.00"), (date(2026, 4, 3), "d/m/yy")],
    [None, 7, "Bo", (-12, "0.00"), (date(2026, 4, 15), "m/d/yy")],
]
ODS_ROWS = [
    ods_row(ods_gap(1024), times=2),
    ods_row(ods_gap(2), *HEADER, ods_gap(16_000)),
    ods_row(
        ods_gap(2),
        ods_cell("00123", "float", 123),
        "Zoë<text:s/><text:span>Lee</text:span>",
        ods_cell("1.234,50 €", "currency", 1234.5),
        ods_cell("03.04.26", "date", "2026-04-03"),
    ),
    ods_row(
        ods_gap(2),
        ods_cell("7", "float", 7),
        ods_cell("Bo").replace(
            "<text:p>", "<office:annotation><text:p>Ask</text:p></office:annotation><text:p>"
        ),
        ods_cell("-12.00", "float", -12),
        ods_cell("04/15/26", "date", "2026-04-15T00:00:00"),
    ),
    ods_row(ods_gap(1024), times=1_048_571),  # LibreOffice ends a formatted sheet so
]
SAVED = {"xls": (xls, XLS_ROWS), "ods": (ods, ODS_ROWS)}
PAIR = capability({"x": {}, "y": {"required": False}})


@pytest.mark.parametrize("kind", SAVED)
def test_the_visible_sheet_gives_the_clean_files_runs(kind):
    save, rows = SAVED[kind]

    assert inputs(save(hidden=["Old"], Old=rows[:-2], Data=rows)) == EXPECTED
    assert "Pass --sheet" in refusal(save(A=rows, B=rows))
    assert inputs(save(A=rows[:-2], B=rows), sheet="b") == EXPECTED


def test_a_long_ods_sheet_is_read_whole_and_apart_from_its_neighbours():
    other = [ods_row("other")] * 60
    rows = [ods_row("x"), *(ods_row(f"r{n}", times=2) for n in range(60))]

    read = inputs(ods(Before=other, Data=rows, After=other * 3), PAIR)

    assert read == [{"x": f"r{n // 2}"} for n in range(120)]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (xls(A=[["x", "y"], ["a", "#DIV/0!"]]), "a spreadsheet's error"),
        (xls(A=[["x", "y"], ["a", 1234567890123450000.0]]), "more digits"),
        (ods(A=[ods_row("x", "y"), ods_row("a", "#N/A")]), "a spreadsheet's error"),
        (
            ods(A=[ods_row("x", "y"), ods_row("a", '<table:table-cell table:formula="of:=1"/>')]),
            "never calculated",
        ),
        (zipped({"content.xml": "?", "META-INF/manifest.xml": "<m:encryption-data/>"}), "password"),
    ],
    ids=range(5),
)
def test_a_lost_value_is_never_read_as_an_empty_cell(content, said):
    assert said in refusal(content, PAIR)


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_with_the_limit(kind):
    make, said = PAST_A_LIMIT[kind]

    assert said in refusal(make())


def test_a_wide_sheet_that_is_not_used_does_no_harm():
    rows = [line.split(",") for line in CLEAN.splitlines()]

    assert inputs(workbook(Wide=[{"XFD": 1}], Data=rows)) == EXPECTED


def test_json_lines_may_start_with_a_long_line():
    rows = [{"x": "a" * 200_000}, {"x": "b"}]

    assert inputs("".join(f"{json.dumps(row)}\n" for row in rows), PAIR) == rows


cells = st.text('ab ,;|\t"\n{}[]\\é漢<&', max_size=8).map(lambda text: f"a{text}z")


@seeded
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_texts_come_back_from_each_format(rows, delimiter):
    expected = [{"x": x, "y": y} for x, y in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *rows])
    escapes = {"&": "&amp;", "<": "&lt;", "\n": "</text:p><text:p>", "\t": "<text:tab/>"}
    escaped = [ods_row(*(cell.translate(str.maketrans(escapes)) for cell in row)) for row in rows]

    for content in (
        text.getvalue(),
        json.dumps(expected, indent=1),
        "\n".join(map(json.dumps, expected)),
        ods(A=[ods_row("x", "y"), *escaped]),
    ):
        assert inputs(content, PAIR) == expected


def _in_part(data, part):
    parts = unzipped(data)
    return parts[part], lambda changed: zipped(parts | {part: changed})


DAMAGEABLE = {
    "xls": (xls(Data=XLS_ROWS), bytes),
    "ods": _in_part(ods(Data=ODS_ROWS), "content.xml"),
    "xlsx": _in_part(
        workbook(Data=list(csv.reader(CLEAN.splitlines()))), "xl/worksheets/sheet1.xml"
    ),
    "zip": (ods(Data=ODS_ROWS), bytes),
}


@pytest.mark.parametrize("kind", DAMAGEABLE)
@seeded
@given(st.randoms(use_true_random=True))
def test_a_damaged_workbook_never_ends_in_a_traceback(kind, random):
    data, save = DAMAGEABLE[kind]
    damaged = bytearray(data)
    for _ in range(random.randint(1, 3)):
        damaged[random.randrange(len(data))] = random.choice(b'\0\xff019-e"<>/')
    try:
        assert inputs(save(bytes(damaged)))
    except InputError as error:
        assert all(problem.startswith("rows.csv") for problem in error.problems)


def test_an_ods_that_was_cut_short_is_not_a_shorter_sheet():
    content, save = DAMAGEABLE["ods"]

    assert "damaged" in refusal(save(content[: content.index(b"Ask")]))


def test_check_prints_no_sensitive_cell_even_of_a_shifted_row(tmp_path):
    (tmp_path / "pay.yaml").write_text(
        "{schema_version: 1, id: pay, app: bank, entry: /, "
        "inputs: {name: {}, amount: {type: decimal}, pin: {sensitive: true}}, "
        "steps: [{id: a, action: fill, target: [{label: A}], value: '{name} {amount} {pin}'}]}"
    )
    (tmp_path / "rows.csv").write_text("name,amount,pin\nAnn,5,canary-1\n7,canary-2\n")

    reply = deskhand(
        "batch", tmp_path / "pay.yaml", tmp_path / "rows.csv", "--check", "--skip-invalid"
    )

    assert json.loads(reply.out) == {"name": "Ann", "amount": "5", "pin": "[redacted]"}
    assert 'row 3, column "amount"' in reply.err
    assert "canary" not in reply.err


def test_a_workbook_whose_rows_are_out_of_order_is_refused_and_not_read_in_part():
    rows = [line.split(",") for line in CLEAN.splitlines()]
    xml, saved = _in_part(workbook(Data=rows), "xl/worksheets/sheet1.xml")
    first, second = re.findall(rb'<row r="[23]".*?</row>', xml)
    for stored in (second + first, first + second + first):
        assert "row 2: is stored out of order" in refusal(
            saved(xml.replace(first + second, stored))
        )
    across_blocks = xml.replace(second, b" " * (2**20 - xml.index(second) - 20) + second)
    assert inputs(saved(across_blocks)) == EXPECTED
