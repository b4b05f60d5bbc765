"""A prompt in words, and the schema of the answer, for a planner that is a language model."""

from functools import cache
from pathlib import Path
from typing import Any

from .protocol import Decision, Prompt, WantedOutput

_RECENT = 30


@cache
def instructions() -> str:
    return (Path(__file__).parent / "instructions.txt").read_text(encoding="utf-8")


@cache
def decision_schema() -> dict[str, Any]:
    """In the strict form: every key is required, and none has a default."""
    properties: dict[str, dict[str, Any]] = Decision.model_json_schema()["properties"]
    return {
        "type": "object",
        "properties": {
            name: {key: value for key, value in spec.items() if key not in ("default", "title")}
            for name, spec in properties.items()
        },
        "required": list(properties),
        "additionalProperties": False,
    }


def in_words(prompt: Prompt) -> str:
    lines = [f"Goal: {prompt.goal}"]
    if prompt.inputs:
        lines.append(f"Inputs: {_listed(prompt.inputs, 'used')}")
    if prompt.outputs:
        lines.append(f"Outputs to read: {_listed(prompt.outputs, 'read')}")
    if prompt.history:
        lines += ["Steps so far:", *(f"- {line}" for line in prompt.history[-_RECENT:])]
    if prompt.feedback:
        lines.append(f"Your last decision was not carried out. {prompt.feedback}")
    return "\n".join([*lines, "<screen>", prompt.observation, "</screen>"])


def _listed(wanted: tuple[WantedOutput, ...], done: str) -> str:
    return ", ".join(f"{w.name} ({w.type}{f', {done}' if w.done else ''})" for w in wanted)
