"""A prompt in words, and the schema of the answer, for a planner that is a language model."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from .protocol import Decision, Prompt, PromptField

_RECENT = 30
_ROLE = (
    "You work a business application, one step at a time, to reach a goal. Your steps are "
    "recorded, and will be repeated with other inputs and without you, so take the direct way "
    "that would work for any inputs.\n\n"
    "Answer with one decision, as a JSON object and nothing else."
)
_EXAMPLE = '{"reason": "Enter the name.", "action": "fill", "ref": 7, "value": "{name}"}'


def instructions() -> str:
    return f"{_ROLE} {_answer_shape()}\n\n{step_instructions()}"


def _answer_shape() -> str:
    """The schema in words, for a server that ignores the response format."""
    lines = ["It has these keys, and no others. Leave out a key that you don't need, or give null."]
    for name, spec in decision_schema()["properties"].items():
        first = spec.get("anyOf", [spec])[0]
        kind = " | ".join(map(json.dumps, first["enum"])) if "enum" in first else first["type"]
        lines.append(f'- "{name}": {kind}. {spec.get("description", "")}'.rstrip())
    return "\n".join([*lines, f"For example: {_EXAMPLE}"])


@cache
def step_instructions() -> str:
    """How to read the screen and choose an action. An MCP client is given only this part."""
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


def _listed(wanted: tuple[PromptField, ...], done: str) -> str:
    return ", ".join(f"{w.name} ({w.type}{f', {done}' if w.done else ''})" for w in wanted)
