"""Prints how a run or a batch ended, for a person or as JSON, and gives its exit code."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from .terminal import say, say_json

if TYPE_CHECKING:
    from pydantic import JsonValue

    from ...broker.views import BatchStatus
    from ...capabilities.runs.result import Result, Status
    from ...jobs.client.client import Client

_ROWS_SHOWN = 5
_ROWS_SEARCHED = 200
_WITHOUT_ERROR: "tuple[Status, ...]" = ("business_outcome", "success", "rehearsed")


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        say_json(result.model_dump(mode="json"))
        return
    error, approval = result.error, result.approval
    picture, snapshot = error and error.screenshot, error and error.snapshot
    why = error.code if error else result.outcome
    say(f"{result.status}: {why}" if why else result.status)
    lines = [
        ("message", error and error.message),
        ("note" if error else "message", result.message),
        ("step", error and error.step),
        ("expected", error and error.expected),
        ("observed", error and error.observed),
        *(("near it", line) for line in (error.candidates if error else ())),
        ("snapshot", result.evidence and snapshot and f"{result.evidence}/{snapshot}"),
        ("screenshot", result.evidence and picture and f"{result.evidence}/{picture}"),
        ("needs", result.handoff and result.handoff.reason),
        ("needs", approval and f"approval to {approval.action}"),
        *((name, _output_text(value)) for name, value in result.outputs.items()),
        ("written", result.written if result.finished else None),
        ("run", result.run_id),
        ("evidence", result.evidence),
    ]
    given = [(name, text) for name, text in lines if text is not None]
    width = max(len(name) for name, _ in given)
    for name, text in given:
        say(f"  {name:<{width}}  {text}")
    if result.status == "in_doubt":
        say("A write may have landed. Look in the app before you run this again.")


def exit_with(result: "Result") -> NoReturn:
    from ...capabilities.runs.result import EXIT_CODES

    raise typer.Exit(EXIT_CODES.get(result.status, 0))


def _output_text(value: "JsonValue") -> str:
    if isinstance(value, dict) and "base64" in value:
        return str(value.get("path") or value.get("name"))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def batch_exit_code(state: "BatchStatus", skipped: int = 0) -> int:
    """0 only if every row would exit with 0. A run in doubt outweighs a failure."""
    from ...capabilities.runs.result import EXIT_CODES

    codes = [EXIT_CODES.get(status, 1) for status, count in state.counts.items() if count]
    return max([*codes, 1 if skipped or not state.finished else 0])


def status_counts(state: "BatchStatus") -> str:
    return ", ".join(f"{count} {status}" for status, count in state.counts.items() if count)


def print_batch(
    client: "Client", state: "BatchStatus", as_json: bool, skipped: int = 0, out: Path | None = None
) -> None:
    if as_json:
        more = {"finished": state.finished, "skipped": skipped, "out": out and str(out)}
        say_json({"batch_id": state.id, **state.model_dump(mode="json", exclude={"id"}), **more})
        return
    say(f"Batch {state.id} of {state.capability}: {status_counts(state) or 'no runs'}")
    bad = client.broker.lists.runs(("in_doubt", "failure"), batch=state.id, limit=_ROWS_SHOWN).items
    for run in bad:
        if run.error:
            say(f"  row {run.row}, run {run.run_id}: {run.error.code}: {run.error.message}")
        elif run.expired:
            say(f"  row {run.row}, run {run.run_id}: {run.status}: {run.message}")
    for line in _messages(client, state):
        say(line)
    keyed = bool(client.broker.registry.capability(state.capability, state.version).key)
    for line in _next_steps(state, skipped, out, keyed):
        say(line)


def _messages(client: "Client", state: "BatchStatus") -> Iterator[str]:
    """The first few rows that have a message. The results file has them all."""
    found: list[str] = []
    for status in _WITHOUT_ERROR:
        for run in client.broker.lists.runs(status, batch=state.id, limit=_ROWS_SEARCHED).items:
            if run.message:
                why = run.outcome or run.status
                found.append(f"  row {run.row}, run {run.run_id}: {why}: {run.message}")
    yield from found[:_ROWS_SHOWN]
    if len(found) > _ROWS_SHOWN:
        yield '  More rows have a message: see the column "message" of the results.'


def _next_steps(state: "BatchStatus", skipped: int, out: Path | None, keyed: bool) -> Iterator[str]:
    counts, batch = state.counts, state.id
    if state.followed:
        yield f"Rows that already had a run, and which did not run again: {state.followed}."
    if skipped:
        yield f"Rows left out as invalid: {skipped}. Correct them, and queue them in a new batch."
    if state.abandoned:
        yield "Not every row was queued. With a key, the same command queues the rest."
    if counts.get("in_doubt"):
        yield (
            "A run in doubt may have written. Look in the app, then: "
            f"deskhand resolve RUN done|not-done\n"
            f"  They are listed by: deskhand runs --batch {batch} --status in_doubt"
        )
    if any(counts.get(status) for status in ("failure", "aborted", "business_outcome")):
        how = "repeat the command with --retry" if keyed else "run the results file as a batch"
        yield f"To retry only the rows that wrote nothing, fix the cause and {how}."
        if not keyed:
            yield "  If this batch had --key-column, give the same again, and --retry."
    if counts.get("waiting_operator") or counts.get("waiting_approval"):
        yield "Some runs wait for a person, in the console's inbox."
    if not state.finished:
        if state.paused:
            yield f"The batch is paused. To go on: deskhand resume {batch}"
        yield f"To follow it: deskhand results {batch} --wait\nTo end it: deskhand cancel {batch}"
    if out:
        yield f"The results are in {out}"
    else:
        yield f"For the results: deskhand results {batch} --out results.csv"
