"""`--records` writes a list output with a row for each record."""

import csv
from datetime import datetime

from openpyxl import load_workbook

from support.command import deskhand

REPORT = """<table><tr><th>Name<th>Day<th>Amount<tr><td>=Ann<td>2026-01-02<td>1,250.50
    <tr><td>Bo<td>2026-01-03<td>-2.00<tr><td><td><td>1,248.50</table>"""
CAPABILITY = """
schema_version: 1
id: report
app: books
entry: /
outputs:
  rows: {type: list, fields: {name: {}, day: {type: date}, amount: {type: decimal}}}
steps: [{id: read, action: read, target: [{role: table}], output: rows}]
"""


def test_a_report_with_no_inputs_becomes_a_sheet(fleet, site, tmp_path, monkeypatch):
    for name, value in fleet.env.items():
        monkeypatch.setenv(name, value)
    site.pages["/"] = REPORT
    (tmp_path / "report.yaml").write_text(CAPABILITY)
    (tmp_path / "app.yaml").write_text(f"schema_version: 1\napp: books\nbase_url: {site.url}")
    assert deskhand("publish", tmp_path / "report.yaml", tmp_path / "app.yaml").code == 0
    book, sheet = tmp_path / "rows.xlsx", tmp_path / "rows.csv"
    assert deskhand("submit", "report", "--out", book, "--records", "row").code == 2
    assert not site.requests
    fleet.start_worker()

    assert deskhand("submit", "report", "--out", book, "--records", "rows").code == 0
    assert list(load_workbook(book).active.values) == [
        ("name", "day", "amount"),
        ("=Ann", datetime(2026, 1, 2), 1250.5),
        ("Bo", datetime(2026, 1, 3), -2),
    ]
    assert deskhand("batch", "report", "--out", sheet, "--records", "rows").code == 0
    with sheet.open(newline="") as file:
        assert [(row["status"], row["name"], row["amount"]) for row in csv.DictReader(file)] == [
            ("success", "'=Ann", "1250.50"),
            ("success", "Bo", "-2.00"),
        ]
