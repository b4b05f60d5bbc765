"""Every row is checked before any is queued, and comes back beside its result."""

import csv
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.runs.result import ErrorInfo, Result
from deskhand.capabilities.values.convert import file_bytes
from deskhand.jobs.sheets import check_destination, write_results
from support.sheets import CLEAN, EXPECTED, PAY, capability, inputs, read, refusal

AMOUNTS = capability({"name": {}, "amount": {"type": "decimal"}})
ORDER = capability(
    {
        "number": {},
        "date": {"type": "date"},
        "lines": {"type": "list", "fields": {"item": {}, "qty": {"type": "integer", "default": 1}}},
    }
)
ORDERS = "number,date,item,qty\nA,2026-04-03,ink,2\nB,2026-04-04,pen,3\nA,,pad,\n"


def amounts(*cells, **options):
    text = "name;amount\n" + "".join(f"n;{cell}\n" for cell in cells)
    return [row["amount"] for row in inputs(text, AMOUNTS, **options)]


def test_a_columns_convention_is_inferred_from_all_its_cells():
    assert amounts("1.234", "5", "12,50") == ["1234", "5", "12.50"]
    assert amounts("1.234", "1,234", "12.50") == ["1.234", "1234", "12.50"]
    assert amounts("1,234", decimal="comma") == ["1.234"]
    assert amounts("1.234,50", "$1,234.50") == ["1234.50", "1234.50"]
    with read("name;amount\na;1.234\nb;12,50", AMOUNTS) as sheet:
        assert sheet.notes == [
            'rows.csv: column "amount" was read with a decimal comma, as row 3 shows.'
        ]


@pytest.mark.parametrize("cells", [["1,234"], ["1.234", "7"], ["1.234", "1.5", "2,5"]])
def test_a_number_that_stays_ambiguous_is_refused_with_its_flag(cells):
    with pytest.raises(UsageError, match=r'row 2, column "amount": .* Pass --decimal'):
        amounts(*cells)


def test_a_plain_decimal_from_json_or_python_is_not_ambiguous():
    row = {"name": "a", "amount": "1.234"}
    assert inputs([row], AMOUNTS) == inputs(json.dumps(row), AMOUNTS) == [row]


def test_faults_are_listed_together_by_row_and_column():
    text = "Title\n\n" + CLEAN.replace("2026-04-03", "03/04/2026").replace("Bo,-12.00", ",x")
    assert refusal(text).splitlines() == [
        'rows.csv, row 4, column "due": "03/04/2026" may be 3 April or 4 March. '
        "Pass --date-order dmy or mdy.",
        'rows.csv, row 5, column "amount": "x" is not a number.',
        'rows.csv, row 5, column "name": a value is required.',
    ]


def test_the_list_of_faults_is_bounded():
    lines = refusal("name,amount\n" + "a,x\n" * 250, AMOUNTS).splitlines()
    assert (len(lines), lines[-1]) == (201, "rows.csv: and 50 more faults.")


def test_skip_invalid_keeps_the_rest_but_not_nothing():
    with read(CLEAN.replace("1234.50", "x"), skip_invalid=True) as sheet:
        assert [(entry.index, entry.row, entry.inputs) for entry in sheet] == [(0, 3, EXPECTED[1])]
        assert (len(sheet), sheet.skipped, len(sheet.faults)) == (1, 1, 1)
    assert "not a number" in refusal("name,amount\na,x", AMOUNTS, skip_invalid=True)


def test_an_unused_column_is_named_once_with_the_input_that_it_resembles():
    with read(CLEAN.replace("due", "due,Notes,ref")) as sheet:
        (note,) = sheet.notes
    assert '"Notes", "ref"' in note
    assert '--map "Notes=note"' in note


def test_the_order_of_key_columns_changes_no_key():
    for text in ("name,amount\na,5\n", "Amount,Name\n5,a\n"):
        for columns in (["name", "amount"], ["amount", "name", "Amount"]):
            with read(text, AMOUNTS, key_columns=columns) as sheet:
                assert [entry.key for entry in sheet] == ["5|a"]


def test_keys_come_from_canonical_values_and_never_collide():
    with read(
        "name,amount,ref\na|b,$5,c\na,6,b|c\n", AMOUNTS, key_columns=["name", "Ref"]
    ) as sheet:
        assert [entry.key for entry in sheet] == ["a\\|b|c", "a|b\\|c"]
    with read("name,amount\na,$5", AMOUNTS, key_columns=["amount"]) as sheet:
        assert [entry.key for entry in sheet] == ["5"]


def test_a_repeated_or_empty_key_is_reported_and_a_sensitive_one_is_not_shown():
    text = "name,amount,ref\nCanary,1,a\nCanary,2,\n"
    repeated = refusal(text, AMOUNTS, key_columns=["name"])
    assert repeated == 'rows.csv, row 3, column "name": the key "Canary" is repeated from row 2.'
    assert 'row 3, column "ref": is empty' in refusal(text, AMOUNTS, key_columns=["ref"])
    secret = capability({"name": {"sensitive": True}})
    assert "Canary" not in refusal(text, secret, key_columns=["name"])
    with read(text, secret, key_columns=["name"], skip_invalid=True) as sheet:
        assert sheet.key_is_sensitive


def test_a_firm_called_total_is_not_dropped_and_a_totals_row_is_not_run():
    def names(rows):
        return [row["name"] for row in inputs("name,amount\n" + rows, AMOUNTS)]

    assert names("a,1\nTotal,5\nTotal Energies,7\n") == ["a", "Total", "Total Energies"]
    assert names("a,1\nb,2\nTotal:,3\n") == ["a", "b"]
    assert "may be a totals row" in refusal("name,amount\na,1\nb,2\nTotal,4\n", AMOUNTS)


def test_rows_that_share_columns_are_one_run_wherever_they_stand():
    with read(ORDERS, ORDER, group_by=["number"], key_columns=["number"]) as sheet:
        assert [(entry.row, entry.key, entry.inputs["lines"]) for entry in sheet] == [
            (2, "A", [{"item": "ink", "qty": 2}, {"item": "pad", "qty": 1}]),
            (3, "B", [{"item": "pen", "qty": 3}]),
        ]


def test_a_group_is_never_queued_in_part():
    options = {"group_by": ["number"], "skip_invalid": True}
    for last in ("A,,pad,x", "A,2026-04-09,pad,1", "a,,pad,1", "A,,,"):
        rows = inputs(ORDERS.replace("A,,pad,", last), ORDER, **options)
        assert [row["number"] for row in rows] == ["B"]
    assert "can't be skipped" in refusal(ORDERS.replace("A,,pad", ",,pad"), ORDER, **options)
    assert "Pass --group-by" in refusal(ORDERS, ORDER)
    assert "no such input" in refusal(CLEAN, group_by=["name"])


def test_files_are_found_beside_the_sheet_but_never_for_an_upload(tmp_path):
    scans = capability({"scan": {"type": "file"}})
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    (tmp_path / "rows.csv").write_text("scan\na.pdf\n")
    (row,) = inputs(tmp_path / "rows.csv", scans)
    assert file_bytes(row["scan"]) == ("a.pdf", b"%PDF")
    assert "can't be read as a file here" in refusal(f"scan\n{tmp_path / 'a.pdf'}", scans)


BATCH = """\
account_id,name,amount,due,status,=x
00123,=cmd(),-12.00,2026-04-03,old,@a
2,Al,x,2026-04-03,,
3,+Bo,5.50,2026-04-03,,-2+3
4,Cy,1,2026-04-03,,
"""
HEADERS = [
    *("account_id", "name", "amount", "due", "status (input)", "=x"),
    *("run_id", "status", "outcome", "error", "message", "receipt", "balance"),
]


def result_of(index):
    known = {"capability": "pay", "version": 1, "app": "bank", "submitted_at": datetime.now(UTC)}
    outputs = {"receipt": "=1+1\x07", "balance": "-7.50"}
    error = ErrorInfo(code="timeout", message="Too slow.")
    return [
        Result(run_id="r0", status="success", outputs=outputs, message="@b", **known),
        Result(run_id="r1", status="failure", error=error, **known),
        None,
    ][index]


def written(path):
    with read(BATCH, skip_invalid=True) as sheet:
        table = list(sheet.table())
    write_results(path, table, result_of)
    return path


def test_results_come_back_in_order_and_no_cell_is_a_formula(tmp_path):
    with written(tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == [name.replace("=", "'=") for name in HEADERS]
    assert rows[0] == [
        *("00123", "'=cmd()", "-12.00", "2026-04-03", "old", "'@a"),
        *("r0", "success", "", "", "'@b", "'=1+1\x07", "-7.50"),
    ]
    assert [(row[1], row[5], row[7], row[9]) for row in rows[1:]] == [
        ("Al", "", "invalid", 'row 3, column "amount": "x" is not a number.'),
        ("'+Bo", "'-2+3", "failure", "timeout: Too slow."),
        ("Cy", "", "not_queued", ""),
    ]


def test_a_workbook_of_results_has_numbers_and_text_and_no_formula(tmp_path):
    header, first, *rest = openpyxl.load_workbook(written(tmp_path / "out.xlsx")).active.rows
    assert [cell.value for cell in header] == HEADERS
    assert [first[i].value for i in (0, 1, 2, 11, 12)] == [
        "00123",
        "=cmd()",
        -12,
        "=1+1\ufffd",
        -7.5,
    ]
    assert first[12].number_format == "0.00"
    assert all(cell.data_type != "f" for row in (header, first, *rest) for cell in row)


def test_json_results_keep_every_digit():
    with read('{"name": "=a", "amount": 1.10}', AMOUNTS) as sheet:
        write_results(stream := io.BytesIO(), sheet.table(), result_of, "jsonl")
    assert stream.getvalue().decode() == (
        '{"name": "=a", "amount": 1.10, "run_id": "r0", "status": "success", '
        '"outcome": null, "error": null, "message": "@b"}\n'
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "json"])
def test_a_file_of_results_can_be_run_again(tmp_path, suffix):
    path = written(tmp_path / f"out.{suffix}")
    assert inputs(path, skip_invalid=True) == inputs(BATCH, skip_invalid=True)


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    path = written(tmp_path / "out.csv")
    before = path.read_bytes()
    with read(CLEAN, PAY) as sheet, pytest.raises(ZeroDivisionError):
        write_results(path, sheet.table(), lambda index: 1 / 0)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    ("name", "reason"),
    [("out.xls", "end the name"), ("no/out.csv", "does not exist"), ("in.csv", "own file")],
)
def test_a_destination_that_cannot_work_is_refused_before_the_batch(tmp_path, name, reason):
    (tmp_path / "in.csv").touch()
    with pytest.raises(UsageError, match=reason):
        check_destination(tmp_path / name, tmp_path / "in.csv")


def test_a_key_and_a_group_stay_the_same_when_a_file_is_saved_again():
    for amount, ref in (("250.00", "a"), ("250.0", "a "), (250, " a")):
        rows = [{"name": "n", "amount": amount, "ref": ref}]
        with read(rows, AMOUNTS, key_columns=["amount", "ref"]) as sheet:
            assert [entry.key for entry in sheet] == ["250|a"]
    bill = capability({"sum": {"type": "decimal"}, "lines": {"type": "list", "fields": {"a": {}}}})
    assert inputs("sum,a\n2.50,x\n2.5,y\n", bill, group_by=["sum"]) == [
        {"sum": "2.50", "lines": [{"a": "x"}, {"a": "y"}]}
    ]


def test_a_line_pasted_twice_in_a_group_is_kept_and_named():
    fields = {"item": {}, "price": {"type": "decimal"}}
    bill = capability({"number": {}, "lines": {"type": "list", "fields": fields}})
    rows = "number,item,price\n1,Crate,2.50\n2,Crate,2.50\n1,Crate,3\n1,crate,2.5\n"
    with read(rows, bill, group_by=["number"]) as sheet:
        assert [len(entry.inputs["lines"]) for entry in sheet] == [3, 1]
        assert sheet.notes == ["rows.csv, row 5: repeats row 2 of its group. Both are entered."]


def test_an_input_named_as_a_result_column_survives_being_sent_back():
    post = capability({"message": {}, "status": {}})
    with read("message,status\nHello,open\n", post) as sheet:
        write_results(stream := io.BytesIO(), sheet.table(), result_of, "csv")
    header = b"message,status (input),run_id,status,outcome,error,message (result)"
    assert stream.getvalue().splitlines()[0] == header
    assert inputs(stream.getvalue(), post) == [{"message": "Hello", "status": "open"}]
