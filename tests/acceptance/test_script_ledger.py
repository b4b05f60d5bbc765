"""The ledger's script-driven pages flatter, retry and load late. Its database is asked."""

import hashlib

import pytest

from support.apps.ledger import VENDOR_ON_HOLD


@pytest.fixture
def post(ledger, replay_with):
    def run(number, **inputs):
        capability, profile = ledger.capability("post-invoice-js"), ledger.profile(settle_s=0)
        return replay_with(capability, profile, ledger.inputs(number, **inputs))

    return run


@pytest.mark.parametrize(
    "faults",
    [["late_reply"], ["drop_reply"], ["error_before_write"], ["error_after_write", "list_error"]],
    ids="+".join,
)
async def test_an_invoice_lands_once_and_whole(ledger, post, tmp_path, faults):
    scan = tmp_path / "scan.pdf"
    scan.write_bytes(bytes(range(256)) * 100)
    lines = [
        {"description": "Pallet", "qty": 2, "price": "1200.50"},
        {"description": 'Tape <2" & {wide}>', "qty": 10, "price": "0.99"},
    ]
    ledger.fault("no_duplicate_check")
    for fault in faults:
        ledger.fault(fault, times=1, delay_s=0.5)
    result = await post("A&1", vendor="Müller & Söhne", lines=lines, attachment=str(scan))
    assert (result.status, result.error) == ("success", None)
    assert set(faults) <= set(ledger.fired())
    (invoice,) = ledger.invoices()
    assert result.outputs == {"total": "2410.90", "voucher": invoice["voucher"]}
    assert (invoice["number"], invoice["date"], invoice["lines"]) == ("A&1", "2026-03-04", lines)
    assert invoice["attachment_sha256"] == hashlib.sha256(scan.read_bytes()).hexdigest()


async def test_a_refusal_is_an_outcome_even_after_the_banner(ledger, post):
    await post("A-1")
    results = [await post("A-1"), await post("A-2", vendor=VENDOR_ON_HOLD)]
    ledger.fault("late_duplicate_check")
    results.append(await post("A-1"))
    assert [(result.status, result.outcome, result.written) for result in results] == [
        ("business_outcome", outcome, "none")
        for outcome in ("duplicate_number", "vendor_on_hold", "duplicate_number")
    ]
    assert ledger.counts() == {"A-1": 1}
