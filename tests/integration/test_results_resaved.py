"""Files that LibreOffice has opened and saved again."""

import subprocess
from contextlib import suppress

import openpyxl
import pytest

from deskhand.broker.errors import KeyConflict
from support.rig import capability
from support.sheets import CLEAN, read

pytestmark = pytest.mark.long


def resaved(path, folder, kind="csv"):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    return folder / f"{path.stem}.{kind}"


@pytest.mark.parametrize("key", [[], ["number"]])
def test_a_number_that_lost_its_zeros_is_not_written_as_a_new_record(rig, tmp_path, key):
    rig.client.publish(capability(id="post", key=key))
    rows = tmp_path / "rows.csv"
    rows.write_text("number,amount\n00123,1.50\nA-7,2.50\nTotal,4.00\n")
    batch = rig.client.batch("post", rows, key_column=None if key else "number")
    worker = rig.worker(slots=2)
    for assignment in worker.take_all():
        worker.finish(assignment)
    batch.write(tmp_path / "results.csv")
    again = resaved(tmp_path / "results.csv", tmp_path / "saved")
    assert "\n123," in again.read_text()

    with pytest.raises(KeyConflict, match=r"Row 2: .*other inputs \(number\)"):
        rig.client.batch("post", again, retry=True)
    with suppress(KeyConflict):
        rig.client.batch("post", again, key_column="number")
    assert len(rig.broker.lists.runs(capability="post").items) == 2


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_hidden_row_is_named_in_every_kind_of_workbook(tmp_path, kind):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.active.row_dimensions[3].hidden = True
    book.save(tmp_path / "rows.xlsx")
    with read(resaved(tmp_path / "rows.xlsx", tmp_path / "saved", kind)) as sheet:
        assert [note.split(": ")[0][-5:] for note in sheet.notes if "hidden" in note] == ["row 3"]
