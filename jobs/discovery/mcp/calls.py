"""An agent's calls of published capabilities: one run for a call, even if it is repeated."""

import json
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from mcp import types

from ....broker.errors import NotFound
from ....capabilities.model.base import Values
from ....capabilities.model.capability import Capability
from ....capabilities.redaction import masked_result
from ....capabilities.runs.result import EXIT_CODES, Result
from ....capabilities.values.convert import by_value, parse_inputs
from ...client.client import Client
from ...client.handles import Run

KEY = "idempotency_key"
RESULT_TOOL = "deskhand_result"


class _Call(NamedTuple):
    capability: str
    inputs: Values
    key: str | None

    def repeats(self, earlier: "_Call") -> bool:
        """Two different keys say that the agent means two runs."""
        same_key = self.key == earlier.key or None in (self.key, earlier.key)
        return same_key and (self.capability, self.inputs) == (earlier.capability, earlier.inputs)


class CapabilityCalls:
    """Queues runs for an agent, and remembers each until the agent has been told how it ended.

    A model whose call timed out, or was answered with "running", often just calls again.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._open: dict[str, _Call] = {}
        """By run id."""
        self._lock = threading.Lock()

    def start(self, name: str, arguments: dict[str, Any]) -> Run:
        capability = self._client.broker.registry.capability(name)
        key = None if KEY in capability.inputs else arguments.pop(KEY, None)
        values = parse_inputs(capability.inputs, arguments, read_files=False)
        inputs = {each: by_value(value, capability.inputs[each]) for each, value in values.items()}
        call = _Call(name, inputs, None if key is None else str(key))
        with self._lock:
            for run_id, earlier in list(self._open.items()):
                if call.repeats(earlier):
                    with suppress(NotFound):  # the run has expired
                        return self._client.run(run_id)
            run = self._client.submit(name, arguments, key=key, read_files=False, by="mcp")
            self._open[run.id] = call
            return run

    def result(self, run: Run) -> Result:
        """What an agent reads goes to its model, so what is sensitive stays hidden."""
        result = run.result()
        capability: Capability | None = None
        with suppress(NotFound):
            capability = self._client.broker.registry.capability(result.capability, result.version)
        return masked_result(capability, result)

    def reply(self, result: Result) -> types.CallToolResult:
        """Clients show a model either the text or the structured content, so both say it all."""
        advice: dict[str, str] = {}
        if result.status == "in_doubt":
            advice["advice"] = (
                "A write may have landed. Do not call again: a person must look in the app."
            )
        elif not result.finished:
            advice["advice"] = f"It is not over. Do not call again: follow it with {RESULT_TOOL}."
        else:
            self._open.pop(result.run_id, None)
        brief = advice | result.model_dump(mode="json", exclude_none=True)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(brief, ensure_ascii=False))],
            structured_content=advice | result.model_dump(mode="json"),
            is_error=bool(EXIT_CODES.get(result.status)),
        )
