"""The short forms of `./run chaos`."""

import json
import subprocess
import sys

import pytest

from deskhand.benchmarks.chaos.driver import KINDS, LEDGERS
from support.up import bare_env

pytestmark = pytest.mark.timeout(900)


def chaos(tmp_path, *options):
    command = [sys.executable, "-P", "-m", "deskhand.benchmarks.chaos", "--json", *options]
    env = bare_env(TMPDIR=str(tmp_path))
    ended = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    return ended.returncode, json.loads(ended.stdout)


def test_every_kind_of_fault_leaves_each_invoice_in_either_ledger_once(tmp_path):
    code, report = chaos(tmp_path, "--short")
    assert set(report["faults_by_kind"]) == set(KINDS)
    assert report["duplicates"] == report["missing"] == report["false_successes"] == []
    assert (code, report["posted"], report["statuses"]) == (0, 72, {"success": 72})
    struck = {name: part["kinds_of_fault"] for name, part in report["by_ledger"].items()}
    assert struck == dict.fromkeys(LEDGERS, len(KINDS))


@pytest.mark.long
def test_without_reconcile_what_may_have_been_written_is_in_doubt_and_not_done_twice(tmp_path):
    kinds = ["kill_worker", "kill_chromium", "drop_reply", "error_after_write"]
    few = ["--invoices=8", "--faults=4", "--workers=2", *(f"--only={kind}" for kind in kinds)]
    code, report = chaos(tmp_path, "--no-reconcile", *few)
    assert report["duplicates"] == report["hidden_writes"] == report["false_successes"] == []
    assert code == 0
    assert all(report["by_ledger"][name]["statuses"]["in_doubt"] >= 2 for name in LEDGERS)


def test_without_the_intent_the_same_driver_finds_a_duplicate(tmp_path):
    few = ["--invoices=1", "--faults=1", "--workers=2", "--only=kill_worker"]
    code, report = chaos(tmp_path, "--no-intents", *few)
    assert (code, report["duplicates"]) == (1, ["C-1", "C-2"])


@pytest.mark.long
def test_killing_the_primary_again_and_again_leaves_each_invoice_once(tmp_path):
    few = ["--invoices=12", "--faults=4", "--workers=2", "--ledger=forms", "--only=kill_primary"]
    code, report = chaos(tmp_path, *few)
    assert (code, report["posted"], report["faults_by_kind"]) == (0, 12, {"kill_primary": 4})
