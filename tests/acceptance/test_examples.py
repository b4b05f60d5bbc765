"""The shipped examples replay their rows on four real apps, whose own databases agree."""

import csv
from decimal import Decimal
from itertools import groupby

import pytest

from deskhand.capabilities.loading.load import load_capability, load_profile
from deskhand.capabilities.secrets import Secrets
from support.apps.adminer import Adminer
from support.apps.tryton import Tryton

pytestmark = pytest.mark.timeout(900)


def read_rows(path, line_columns=()):
    """Inputs per run. Neighbours that differ only in `line_columns` are the lines of one run."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]
    if line_columns:
        groups = groupby(rows, lambda row: {k: v for k, v in row.items() if k not in line_columns})
        rows = [
            {**head, "lines": [{key: line[key] for key in line_columns} for line in lines]}
            for head, lines in groups
        ]
    assert len(rows) == 25
    return rows


@pytest.fixture
def row_count(long_form):
    return 25 if long_form else 6


@pytest.fixture
def replay_rows(browser, replay_with):
    async def replay(app, name, rows):
        """Replays in one warm session, as a worker does, and returns each row's outputs."""
        capability, profile = load_capability(app.capability(name)), load_profile(app.profile())
        session = await browser.open_session(profile, Secrets(profile, environ=app.env))
        outputs = []
        try:
            for row in rows:
                result = await replay_with(capability, profile, row, env=app.env, surface=session)
                assert result.status == "success", (row, result.outcome, result.error)
                outputs.append(result.outputs)
        finally:
            await session.close()
        # The precheck is the reconcile, so this shows that it finds what was written.
        again = await replay_with(capability, profile, rows[0], env=app.env)
        assert (again.outcome, again.error) == ("already_exists", None)
        assert again.outputs.items() <= outputs[0].items()
        return outputs

    return replay


async def test_roundup_holds_the_issues(roundup, replay_rows, row_count):
    rows = read_rows(roundup.folder / "issues.csv")[:row_count]
    outputs = await replay_rows(roundup, "file-issue", rows)
    assert roundup.issues() == [
        {"id": output["issue_id"], "note": None, **row}
        for row, output in zip(rows, outputs, strict=True)
    ]


async def test_django_holds_the_orders_with_their_customers_and_lines(
    django_admin, replay_rows, row_count
):
    rows = read_rows(django_admin.folder / "orders.csv", ("product", "quantity", "price"))[
        :row_count
    ]
    outputs = await replay_rows(django_admin, "add-order", rows)
    assert django_admin.orders() == [
        {
            **row,
            "id": output["order_id"],
            "shipping": row["shipping"].lower(),
            "gift": False,
            "lines": [{**line, "quantity": int(line["quantity"])} for line in row["lines"]],
        }
        for row, output in zip(rows, outputs, strict=True)
    ]


@pytest.mark.debian
async def test_adminer_holds_the_parts(replay_rows, row_count):
    rows = read_rows(Adminer.folder / "parts.csv")[:row_count]
    with Adminer() as adminer:
        outputs = await replay_rows(adminer, "insert-part", rows)
        assert adminer.parts() == [
            {"id": output["part_id"], "notes": None, **row, "quantity": int(row["quantity"])}
            for row, output in zip(rows, outputs, strict=True)
        ]


@pytest.mark.debian
@pytest.mark.timeout(3600)
async def test_tryton_holds_the_invoices_with_their_lines(replay_rows, long_form):
    row_count = 25 if long_form else 1
    numbers = ("quantity", "unit_price")
    rows = read_rows(Tryton.folder / "invoices.csv", ("description", *numbers))[:row_count]
    with Tryton() as tryton:
        outputs = await replay_rows(tryton, "enter-supplier-invoice", rows)
        invoices = tryton.invoices()
    for row, output, invoice in zip(rows, outputs, invoices, strict=True):
        lines = [{**line, **{key: Decimal(line[key]) for key in numbers}} for line in row["lines"]]
        assert invoice == {
            "id": invoice["id"],
            "party": row["supplier"],
            "reference": row["reference"],
            "invoice_date": row["date"],
            "state": "draft",
            "lines": lines,
        }
        assert Decimal(output["total"]) == sum(x["quantity"] * x["unit_price"] for x in lines)
