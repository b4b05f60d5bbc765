"""Every capability, profile and CSV that ships is valid, and they fit each other."""

import pytest

from deskhand.capabilities.loading.load import check_pair, load_capability, load_profile
from deskhand.jobs.sheets import SheetOptions, read_sheet
from support.apps.launcher import ROOT

# For each capability: its rows, the columns that group them, and how many runs they make.
SHIPPED = {
    "demo/credit_union/open-savings-subaccount.yaml": ("subaccounts.csv", (), 6),
    "demo/credit_union/create-savings-subaccount.yaml": ("subaccounts.csv", (), 6),
    "demo/ledger/post-invoice.yaml": ("invoices.csv", ("vendor", "number"), 4),
    "demo/ledger/post-invoice-js.yaml": ("invoices.csv", ("vendor", "number"), 4),
    "examples/roundup/file-issue.yaml": ("issues.csv", (), 25),
    "examples/django_admin/add-order.yaml": ("orders.csv", ("reference",), 25),
    "examples/adminer/insert-part.yaml": ("parts.csv", (), 25),
    "examples/tryton/enter-supplier-invoice.yaml": ("invoices.csv", ("reference",), 25),
}
CAPABILITIES = sorted(
    str(path.relative_to(ROOT))
    for folder in ("demo", "examples")
    for path in (ROOT / folder).rglob("*.yaml")
    if path.name != "app.yaml"
)


@pytest.mark.parametrize("name", sorted({*CAPABILITIES, *SHIPPED}))
def test_a_capability_fits_the_profile_beside_it(name):
    path = ROOT / name
    capability, profile = load_capability(path), load_profile(path.with_name("app.yaml"))
    check_pair(capability, profile)
    assert (capability.id, capability.app) == (path.stem, profile.app)
    assert all(step.reconcile for step in capability.commits)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_sample_rows_fit_their_capability(name):
    path, (rows, group_by, runs) = ROOT / name, SHIPPED[name]
    options = SheetOptions(group_by=group_by)
    with read_sheet(path.with_name(rows), load_capability(path), options) as sheet:
        assert (len(sheet), sheet.notes) == (runs, [])
