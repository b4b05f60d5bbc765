"""The chaos driver's verdict sees each kind of wrong."""

from datetime import UTC, datetime

import pytest

from deskhand.benchmarks.chaos.audit import audit
from deskhand.capabilities.runs.result import Result

INVOICE = {"number": "C-1", "vendor": "Acme"}
OUTPUTS = {"voucher": "AP-1", "total": "2.00"}
ENTRY = INVOICE | OUTPUTS


@pytest.mark.parametrize(
    ("status", "ledger", "reconcile", "wrongs"),
    [
        ("success", [ENTRY], True, set()),
        ("success", [ENTRY, ENTRY], True, {"duplicates"}),
        ("success", [], True, {"missing", "false_successes"}),
        ("success", [ENTRY | {"vendor": "Other"}], True, {"false_successes"}),
        ("success", [ENTRY | {"voucher": "AP-2"}], True, {"false_successes"}),
        ("failure", [ENTRY], False, {"hidden_writes"}),
        ("failure", [], False, {"missing"}),
        ("queued", [], True, {"missing", "unfinished"}),
        ("in_doubt", [], True, {"missing"}),
        ("in_doubt", [], False, set()),
        ("in_doubt", [ENTRY], False, set()),
    ],
)
def test_the_audit_believes_the_ledger_and_not_the_result(status, ledger, reconcile, wrongs):
    named = {"run_id": "r", "capability": "c", "version": 1, "app": "a"}
    result = Result(**named, status=status, outputs=OUTPUTS, submitted_at=datetime.now(UTC))
    verdict = audit([(INVOICE, result)], ledger, reconcile=reconcile)
    assert {name for name in verdict.__slots__ if getattr(verdict, name) == ["C-1"]} == wrongs
    assert verdict.clean == (not wrongs)


@pytest.mark.parametrize(
    ("ledger", "reconcile", "clean"),
    [([ENTRY], False, True), ([ENTRY], True, False), ([], False, False)],
)
def test_a_failure_may_own_up_to_its_write_only_where_no_reconcile_could_finish_the_run(
    ledger, reconcile, clean
):
    named = {"run_id": "r", "capability": "c", "version": 1, "app": "a"}
    result = Result(**named, status="failure", written="all", submitted_at=datetime.now(UTC))
    assert audit([(INVOICE, result)], ledger, reconcile=reconcile).clean == clean
