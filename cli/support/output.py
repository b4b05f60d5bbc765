"""A run's result, for a person or for a program."""

import json
from typing import TYPE_CHECKING, NoReturn

import typer

from .terminal import say, say_json

if TYPE_CHECKING:
    from pydantic import JsonValue

    from ...capabilities.runs.result import Result


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        say_json(result.model_dump(mode="json"))
        return
    error, approval = result.error, result.approval
    picture = error and error.screenshot
    why = error.code if error else result.outcome
    say(f"{result.status}: {why}" if why else result.status)
    lines = [
        ("message", error and error.message),
        ("note" if error else "message", result.message),
        ("step", error and error.step),
        ("expected", error and error.expected),
        ("observed", error and error.observed),
        ("screenshot", result.evidence and picture and f"{result.evidence}/{picture}"),
        ("needs", result.handoff and result.handoff.reason),
        ("needs", approval and f"approval to {approval.action}"),
        *((name, _shown(value)) for name, value in result.outputs.items()),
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


def _shown(value: "JsonValue") -> str:
    if isinstance(value, dict) and "base64" in value:
        return str(value.get("path") or value.get("name"))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
