"""However a batch was saved, it gives the clean file's runs or a message that names the cause."""

import io
import json
import re
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.errors import InputError
from deskhand.jobs.sheets import read_sheet
from support.sheets import CLEAN, EXPECTED, PAY, capability, inputs, read, refusal, workbook

HEADER, FIRST, SECOND = CLEAN.splitlines()
ROWS = [line.split(",") for line in CLEAN.splitlines()]
LINES = "".join(f"{json.dumps(row)}\n" for row in EXPECTED)
ONE = capability({"x": {}})


def repacked(data, old, new):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, re.sub(old, new, content) if "sheet1" in name else content)
    return stream.getvalue()


SAME = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "end-of-file mark": CLEAN + "\x1a",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "padded": CLEAN.replace(",", " ,\xa0"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "exponents": CLEAN.replace("1234.50", "1.23450E+03"),
    "json padded": LINES.replace('"Bo"', '" Bo "'),
    "titles": f"Payments; April, final\nName,Ann\n\n{CLEAN}",
    "empty rows and columns": "".join(f",,{line},,\n,,,\n\n" for line in CLEAN.splitlines()),
    "headers as people write them": CLEAN.replace(HEADER, "Account ID, NAME ,Amount*,Due:"),
    "repeated header": f"{HEADER}\n{FIRST}\n\ufeff{HEADER}\n{SECOND}\n",
    "zeros kept by a formula": CLEAN.replace("00123", '="00123"'),
    "accounting": CLEAN.replace("1234.50", '"$1,234.50"').replace("-12.00", "(12.00)"),
    "day first": CLEAN.replace("2026-04-03", "03/04/2026").replace("2026-04-15", "15/04/2026"),
    "month first": CLEAN.replace("2026-04-03", "4/3/26").replace("2026-04-15", "4/15/26"),
    "totals": CLEAN + "Total,,1222.50,\n",
    "totals with no label": CLEAN + ",,1222.50,\n",
    "subtotals": f"{HEADER}\n{FIRST}\nSubtotal,,1234.50\n{SECOND}\nBo Total,,-12.00\n",
    "json lines": f"\n{LINES}\n",
    "json numbers": LINES.replace('"1234.50"', "1234.50").replace('"7"', "7"),
    "json array": json.dumps(EXPECTED, indent=2).encode("utf-16"),
    "json wrapped": json.dumps({"count": 2, "rows": EXPECTED}),
    "python": [{**EXPECTED[0], "amount": Decimal("1234.50"), "due": date(2026, 4, 3)}, EXPECTED[1]],
    "xlsx text": workbook(Data=ROWS),
    "xlsx typed": workbook(
        {"B4": "00000", "D4": "#,##0.00", "D5": '0.00 "EUR";(0.00)'},
        Cover=[["Read me"]],
        Data=[
            ["April"],
            [],
            [None, *ROWS[0]],
            [None, 123, "Zoë Lee", 1234.5, datetime(2026, 4, 3)],
            [None, 7.0, "Bo", -12, date(2026, 4, 15)],
            [None, "Total", None, "=SUM(D4:D5)"],
        ],
    ),
    "xlsx with a wrong size": repacked(workbook(Data=ROWS), b'ref="A1:D3"', b'ref="A1:A1"'),
    "xlsx formula": repacked(
        workbook(
            {"C2": "0.00"}, Data=[ROWS[0], ["00123", "Zoë Lee", "=1+1", "2026-04-03"], ROWS[2]]
        ),
        rb"<v ?/>|<v></v>",
        b"<v>1234.5000000000002</v>",
    ),
}


@pytest.mark.parametrize("kind", SAME)
def test_an_ordinary_file_gives_the_clean_files_runs(kind):
    assert inputs(SAME[kind]) == EXPECTED


def with_cell(value, form="General"):
    return workbook({"C2": form}, Data=[ROWS[0], ["1", "Al", value, "2026-04-03"]])


REFUSED = {
    "is empty": "",
    "has no rows below its header": HEADER,
    "no row is a header": f"{FIRST}\n{SECOND}",
    'no column holds the input "amount". Add one, or pass --map "amt=': CLEAN.replace(
        "amount", "amt"
    ),
    'the columns "name" and "Name" both hold': CLEAN.replace("due", "due,Name"),
    "row 2: has 5 cells, and the header has 4": CLEAN.replace("1234.50", "1,234.50"),
    "row 2: a quoted cell is not closed": CLEAN.replace("Zoë", '"Zoë'),
    "longer than the limit": CLEAN.replace("Bo", "o" * 140_000),
    'row 2, column "account_id": "1.23457E+11" is a long': CLEAN.replace("00123", "1.23457E+11"),
    '"#N/A" is a spreadsheet\'s error': CLEAN.replace("Bo", "#N/A"),
    "line 3: the file is neither": CLEAN.replace("ë", "e").replace("Bo", "Борис").encode("cp1251"),
    "line 2: the file is neither": CLEAN.replace("ë", "é").encode("mac-roman"),
    "--encoding": CLEAN.encode() + "8,René,1,2026-04-03".encode("cp1252"),
    'row 3, column "name": "B\\u0000o" holds': CLEAN.replace("Bo", "B\0o"),
    "Remove what comes before": f"// April\n{LINES}",
    "is a damaged": b"\xd0\xcf\x11\xe0" + bytes(600),
    "not CSV, xlsx or JSON": "<html><table>",
    "damaged workbook": workbook(Data=ROWS)[:900],
    "unpacks to": repacked(workbook(Data=ROWS), b"<sheetData>", b"<sheetData>" + b" " * 11_000_000),
    '"A" and "B" have the right columns. Pass --sheet': workbook(A=ROWS, B=ROWS),
    "never calculated": with_cell("=1+1"),
    "more digits than a number cell keeps": with_cell(1234567890123450000),
    '"12.5%" is a percentage': with_cell(0.125, "0.0%"),
    "row 3: is not valid JSON": LINES + "{oops",
    "row 2: is not valid JSON": json.dumps(EXPECTED)[:-9],
    "after row 2": json.dumps(EXPECTED) * 2,
    'the key "name" is there twice': LINES.replace('"name"', '"name": 1, "name"'),
    "nested too deeply": "[" * 100_000,
    "row 3: is a list, not a mapping": [*EXPECTED, [1]],
    "a type that no input takes": [{**EXPECTED[0], "name": object()}],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(reason):
    assert reason in refusal(REFUSED[reason])


def test_options_settle_what_the_file_leaves_open():
    assert inputs(workbook(A=ROWS[:2], April=ROWS), sheet="april") == EXPECTED
    assert inputs(CLEAN.encode("mac-roman"), encoding="mac-roman") == EXPECTED
    renamed = CLEAN.replace("amount", "Sum (€)")
    assert inputs(renamed, rename={"sum (€)": "amount"}) == EXPECTED
    assert 'Did you mean "amount"' in refusal(renamed, rename={"Sum (€)": "amont"})
    assert 'Did you mean "April"' in refusal(workbook(April=ROWS), sheet="Apryl")


def test_standard_input_is_read_like_a_file(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(workbook(Data=ROWS))))

    with read_sheet("-", PAY) as sheet:
        assert [entry.inputs for entry in sheet] == EXPECTED


def test_a_missing_file_is_named(tmp_path):
    assert "gone.csv: can't be read: No such file" in refusal(tmp_path / "gone.csv")


def test_a_json_array_is_read_whole_across_blocks():
    rows = [{"x": f"{number}],{{" * (number % 90)} for number in range(1, 900) if number % 90]
    assert inputs(json.dumps(rows), ONE) == rows


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.sampled_from(["tabs", "totals", "json lines", "json wrapped"]),
    st.integers(0, 150),
    st.binary(max_size=3) | st.text('",;\n{}[]\\\0', max_size=3).map(str.encode),
)
def test_a_damaged_file_never_ends_in_a_traceback(kind, position, damage):
    data = SAME[kind].encode()
    try:
        assert 1 <= len(inputs(data[:position] + damage + data[position + 1 :])) <= 3
    except InputError as error:
        assert all(problem.startswith("rows.csv") for problem in error.problems)


def test_memory_does_not_grow_with_the_rows():
    def peak(count):
        tracemalloc.start()
        try:
            with read(({"x": f"{n:0200}"} for n in range(count)), ONE, key_columns=["x"]) as sheet:
                assert sum(1 for _ in sheet) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < peak(100) + 300_000


def test_the_reader_loads_no_heavy_library_until_it_is_needed():
    code = "import sys, deskhand.jobs.sheets; print({'openpyxl', 'babel'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
