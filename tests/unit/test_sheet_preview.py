"""What a person is shown, or asked, before a batch is queued."""

import io
import zipfile

import openpyxl
import pytest

from deskhand.capabilities.errors import InputError
from deskhand.capabilities.values.files import file_bytes
from deskhand.jobs.sheets import SheetOptions, Upload, read_sheet, write_results
from deskhand.jobs.sheets.attachments import unpacked
from support.sheets import CLEAN, capability, inputs, read, refusal, workbook

AMOUNT, NOTE = {"type": "decimal"}, {"required": False}
FEES = capability({"name": {}, "amount": AMOUNT, "note": NOTE})
DATES = capability({"due": {"type": "date"}})
SCANS = capability({"scan": {"type": "file"}})


def results(content, under):
    file = io.BytesIO()
    with read(content, under) as sheet:
        write_results(file, sheet.table(), lambda _: None)
    return file.getvalue().decode()


def zipped(name, **files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return Upload(name, stream.getvalue())


def test_an_unlabelled_last_row_is_a_total_only_if_it_sums_and_its_first_text_is_blank():
    rows = "name,amount,note\n11,100,x\n12,100,y\n"
    assert len(inputs(rows + "13,200,\n", FEES)) == 3
    assert len(inputs(rows + ",200,\n", FEES)) == 2
    assert "a value is required" in refusal(rows + ",201,\n", FEES)
    numbered = capability({"id": {"type": "integer"}, "amount": AMOUNT, "note": NOTE})
    assert len(inputs(rows.replace("name", "id") + "13,200,\n", numbered)) == 3
    bare = capability({"amount": AMOUNT, "note": NOTE})
    assert "may be a totals row" in refusal("amount,note\n100,x\n100,y\n200,\n", bare)


@pytest.mark.parametrize("total", ["Total,3", ",3"])
def test_results_with_a_totals_row_can_be_sent_back(total):
    sent_back = results(f"name,amount\na,1\nb,2\n{total}\n", FEES)
    assert [row["name"] for row in inputs(sent_back, FEES)] == ["a", "b"]


def test_a_semicolon_csv_comes_back_with_semicolons():
    assert results("name;amount\na;1,5\n", FEES).splitlines()[1].startswith("a;1,5;;not_queued")


def test_one_cell_does_not_overturn_the_order_of_the_other_dates():
    mistyped = "due\n04/03/2026\n04/05/2026\n14/06/2026\n"
    assert "row 4" in refusal(mistyped, DATES, skip_invalid=True)
    assert inputs(mistyped, DATES, date_order="dmy")[0] == {"due": "2026-03-04"}
    assert inputs(mistyped + "15/06/2026\n", DATES)[0] == {"due": "2026-03-04"}
    agreeing = "due\n03/04/2026\n05/04/2026\n14/04/2026\n"
    assert inputs(agreeing, DATES)[0] == {"due": "2026-04-03"}
    assert "this cell alone" in refusal(agreeing, DATES, confirm_date_order=True)


def test_a_preview_shows_each_rows_values_and_fate():
    rows = [["name", "amount"], ["a", 1], ["b", 2], ["c", "x"], ["Total", 3]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Fees=rows)))
    book.active.row_dimensions[3].hidden = True
    book.save(stream := io.BytesIO())
    source = Upload("fees.xlsx", stream.getvalue())
    with read_sheet(source, FEES, SheetOptions(), to_preview=True) as sheet:
        shown = sheet.preview()
    assert [(row.row, row.fate, row.values) for row in shown.rows] == [
        (2, "run", ("a", "1")),
        (3, "run", ("b", "2")),
        (4, "refused", ("c", "x")),
        (5, "skipped", ("Total", "3")),
    ]
    assert "hidden in the workbook" in shown.rows[1].remark
    with read(CLEAN) as sheet:
        assert sheet.preview().rows[0].values == ("00123", "Zoë Lee", "1234.50", "3 Apr 2026")


def test_rows_name_files_of_a_zip_by_any_ending_of_their_path():
    files = {"in/a/scan.pdf": b"A", "in/b/scan.pdf": b"B", "__MACOSX/._rows.csv": b""}
    rows = b"scan\na/scan.pdf\nC:\\in\\B\\Scan.pdf\nloose.pdf\n"
    archive = zipped("all.zip", **files, **{"in/rows.csv": rows})
    sheet, attachments = unpacked(archive, [Upload("loose.pdf", b"C")])
    found = inputs(sheet, SCANS, attachments=attachments)
    assert [file_bytes(row["scan"])[1] for row in found] == [b"A", b"B", b"C"]
    assert "several attached" in refusal("scan\nscan.pdf\n", SCANS, attachments=attachments)
    for path in ("c/scan.pdf", __file__):
        assert "not among the files" in refusal(f"scan\n{path}\n", SCANS, attachments=attachments)


def test_a_zip_that_is_damaged_or_too_large_is_refused(monkeypatch):
    with pytest.raises(InputError, match="damaged zip"):
        unpacked(Upload("rows.csv", b""), [Upload("scans.zip", b"PK\x03\x04 no")])
    monkeypatch.setattr("deskhand.jobs.sheets.attachments.MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="more than the limit"):
        unpacked(Upload("rows.csv", b""), [zipped("scans.zip", big=bytes(2**21))])
