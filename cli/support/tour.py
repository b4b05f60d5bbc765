"""The tour: a demo app and a fleet of its own, in a temporary folder."""

import csv
import os
import subprocess
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from ...broker.views import BatchStatus
from ...capabilities.errors import DeskhandError
from ...capabilities.loading.load import dump_yaml, load_capability, load_profile
from ...capabilities.runs.result import Result
from ...capabilities.settings import load_settings
from ...demo.credit_union.site import CreditUnion
from ...demo.server import Server
from ...jobs.client.client import Client
from ...workers.up.fleet import DESKHAND, LocalFleet, Plan, local_fleet
from ...workers.up.home import new_secret
from ..commands.processes import announce
from .follow import follow
from .summary import batch_exit_code, status_counts
from .terminal import say, say_table

_GOAL = 'Open a savings sub-account for a member and stop at "Review New Account"'
_LEARNED = "prepare-subaccount"
_COMMITTING = "create-savings-subaccount"
_DISCOVER = (
    *("discover", f"--goal={_GOAL}", "--app=app.yaml", "--entry=/members", "--planner=rules"),
    *("-i", "member_id=12345", "-i", "deposit=250.00", "-i", "nickname=Holiday fund"),
    *("--prove=member_id=10001", "--prove=deposit=75.50", "--prove=nickname=Roof"),
    *("--sensitive=member_id", "--output=member_name", f"--out={_LEARNED}.yaml"),
    "--outcome=member_not_found:member_id=99999",
)


def run_tour(*, stay: bool) -> int:
    """Run the tour, and return its exit code."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="deskhand-demo-")))
        password = new_secret()
        site = CreditUnion(folder / "credit-union.sqlite", password)
        url = stack.enter_context(_serving(site))
        changes = {"base_url": url, "settle_s": 2, "handoff_timeout_s": 86_400}
        profile = load_profile(site.folder / "app.yaml").model_copy(update=changes)
        (folder / "app.yaml").write_text(dump_yaml(profile), encoding="utf-8")
        say(f"A credit union's console from 2003, with no API, is at {url}")

        env = {site.password_variable: password, "DESKHAND_EVIDENCE": str(folder / "evidence")}
        _learn(folder, env)

        say("\n2. Starting Redis, a browser worker, the keeper, the console and Flower")
        settings = load_settings(find_up=False)
        settings = settings.model_copy(update={"evidence": env["DESKHAND_EVIDENCE"]})
        plan = Plan(folder / "fleet", concurrency=3, env=env)
        fleet = stack.enter_context(local_fleet(plan, settings, partial(say, err=True)))
        fleet.start()
        client = stack.enter_context(Client(fleet.settings))
        for source in (profile, folder / f"{_LEARNED}.yaml", site.folder / f"{_COMMITTING}.yaml"):
            client.publish(source)

        say("\n3. Replaying what was learned for each row of a CSV, with no model\n")
        code = max(batch_exit_code(_replay(client, site, _LEARNED)), _commit(client, site))
        if stay:
            _wait_for_a_person(client, site, fleet)
        else:
            fleet.drain()
            say("\nFor the console, with a run that waits for you, add --stay.")
    return code


@contextmanager
def _serving(site: CreditUnion) -> Generator[str]:
    with closing(site.db), Server(site, "127.0.0.1", 0) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def _learn(folder: Path, env: dict[str, str]) -> None:
    say(f"\n1. Learning a task with the rule-based planner: {_GOAL}")
    ended = subprocess.run(
        [*DESKHAND, *_DISCOVER], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    if ended.returncode:
        raise DeskhandError(f"{ended.stdout}{ended.stderr}".strip())
    steps = load_capability(folder / f"{_LEARNED}.yaml").steps
    say(f"   Proven on other inputs: {', '.join(step.id for step in steps)}")


def _queue(client: Client, site: CreditUnion, capability: str) -> BatchStatus:
    rows = site.folder / "subaccounts.csv"
    return follow(client, client.batch(capability, rows, key_column=["member_id", "nickname"]))


def _replay(client: Client, site: CreditUnion, capability: str) -> BatchStatus:
    state = _queue(client, site, capability)
    with (site.folder / "subaccounts.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(zip(csv.DictReader(file), client.get_batch(state.id).rows(), strict=True))
    say_table(
        ["nickname", "deposit", "status", "attempts", "result"],
        (
            [row["nickname"], row["deposit"], r.status, r.attempts, _result_text(r)]
            for row, r in pairs
        ),
    )
    return state


def _result_text(result: Result) -> str:
    if result.error:
        return result.error.message
    return result.outcome or ", ".join(map(str, result.outputs.values()))


def _commit(client: Client, site: CreditUnion) -> int:
    def accounts() -> int:
        return len(site.db.query("SELECT id FROM accounts"))

    say("\n4. Creating the accounts. The app will save one and hang up without a reply\n")
    site.faults.set("drop_reply=1")
    state = _replay(client, site, _COMMITTING)
    say(f"\n{status_counts(state)}. The app's own database holds {accounts()} new accounts.")
    again = _queue(client, site, _COMMITTING)
    say(f"The same batch again: {again.followed} rows already done, and {accounts()} accounts.")
    return batch_exit_code(state) or int(accounts() != state.counts.get("success"))


def _wait_for_a_person(client: Client, site: CreditUnion, fleet: LocalFleet) -> None:
    site.faults.set("supervisor=1")
    inputs = {"member_id": "12345", "nickname": "Sailing", "deposit": "400"}
    parked = client.submit(_COMMITTING, inputs).wait(120, until={"waiting_operator"})
    fleet.supervisor.catch_signals()
    say(
        "\n5. One more run needs a supervisor. Claim it, confirm on its screen, and resume it:\n"
        f"   {fleet.settings.console_url}/runs/{parked.run_id}\n"
        f"   This demo's token: {fleet.variables['DESKHAND_TOKEN']}\n"
    )
    announce(fleet)
    fleet.supervisor.watch()
