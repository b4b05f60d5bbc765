"""The `command` planner: any program that reads a prompt and prints a decision, both as JSON."""

import asyncio
import json
import os
import shlex
import shutil
import signal
from collections.abc import Collection
from contextlib import suppress
from typing import cast

from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from .prompt_text import decision_schema, instructions
from .protocol import BadDecision, Decision, Prompt, Usage, parse_decision

_MAX_REPLY_BYTES = 2**20


class CommandPlanner:
    """Runs a program of the user's for each decision."""

    name = "command"

    def __init__(self, command: str | None, timeout_s: float, withheld: Collection[str]) -> None:
        """`withheld` names the environment variables that hold the app's secrets."""
        try:
            self._argv = shlex.split(command or "")
        except ValueError as error:
            raise UsageError(f"The planner's command can't be read: {error}.") from None
        if not self._argv:
            raise UsageError("Name the program, with --command or DESKHAND_PLANNER_COMMAND.")
        if shutil.which(self._argv[0]) is None:
            raise UsageError(f'The planner\'s program "{self._argv[0]}" was not found.')
        self._timeout_s = timeout_s
        self._env = {
            name: value
            for name, value in os.environ.items()
            if name not in withheld and not name.startswith("DESKHAND_")
        }
        self.model: str | None = None
        self.usage = Usage()

    async def close(self) -> None:
        """Each process has ended with its decision."""

    async def decide(self, prompt: Prompt) -> Decision:
        request = json.dumps(
            {
                "instructions": instructions(),
                "decision_schema": decision_schema(),
                **prompt.model_dump(mode="json", exclude={"items", "outputs_read"}),
            }
        )
        reply = await self._run(request.encode())
        self.usage.estimate(request, reply)
        return parse_decision(_unwrapped(reply))

    async def _run(self, request: bytes) -> str:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._argv,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                # Its error output may quote its own API key.
                stderr=asyncio.subprocess.DEVNULL,
                env=self._env,
                start_new_session=True,
            )
        except OSError as error:
            raise _failed(f"can't be started: {error.strerror}.") from None
        assert process.stdin and process.stdout
        try:
            async with asyncio.timeout(self._timeout_s):
                process.stdin.write(request)
                process.stdin.close()
                reply = b""
                while chunk := await process.stdout.read(65_536):
                    reply += chunk
                    if len(reply) > _MAX_REPLY_BYTES:
                        raise BadDecision(f"The reply is longer than {_MAX_REPLY_BYTES:,} bytes.")
                status = await process.wait()
        except TimeoutError:
            raise _failed(f"did not answer within {self._timeout_s:g} s.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
        if status:
            raise _failed(f"ended with exit code {status}. Run it by hand to see why.")
        return reply.decode(errors="replace")


def _unwrapped(reply: str) -> str:
    """Some clients print their answer inside a report of their own."""
    with suppress(ValueError, RecursionError):
        report: object = json.loads(reply)
        if isinstance(report, dict) and "action" not in report:
            fields = cast(dict[str, object], report)
            answer = fields.get("structured_output") or fields.get("result")
            return answer if isinstance(answer, str) else json.dumps(answer)
    return reply


def _failed(what: str) -> Fault:
    return Fault("discovery_failed", f"The planner's program {what}")
