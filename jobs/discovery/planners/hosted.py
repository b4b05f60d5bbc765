"""The `openai` and `azure` planners: the official SDK, with structured outputs."""

import os
from typing import Literal

import openai

from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from .prompt_text import decision_schema, in_words, instructions
from .protocol import BadDecision, Decision, Prompt, Usage, parse_decision

_REPLY_TOKENS = 4000
_MAX_REPLY_TOKENS = 16_000
_RETRIES = 3
"""Made by the SDK, with backoff, after a 429, a server error or a timeout."""
_NO_SUCH_ROUTE = (404, 405, 501)
_ADVICE = {
    400: "Check that the model supports structured outputs.",
    401: "Check the API key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name and the server's address.",
    429: "Its rate limit or quota is used up. Try again later.",
}


class HostedPlanner:
    """Asks a model behind an OpenAI-compatible API for each decision."""

    def __init__(self, name: Literal["openai", "azure"], model: str | None, timeout_s: float):
        model = model or os.environ.get("OPENAI_MODEL")
        if not model:
            noun = "deployment" if name == "azure" else "model"
            raise UsageError(f"Name the {noun}, with --model or OPENAI_MODEL.")
        self.name: str = name
        self.model: str | None = model
        self.usage = Usage()
        self._model = model
        self._client = _client(name, timeout_s)
        self._chat = False
        self._reply_tokens = _REPLY_TOKENS

    async def close(self) -> None:
        await self._client.close()

    async def decide(self, prompt: Prompt) -> Decision:
        # An error's body can quote the key or the prompt, so none is ever passed on.
        try:
            return parse_decision(await self._ask(in_words(prompt)))
        except openai.APITimeoutError:
            raise _failed(f"did not answer in time, {_RETRIES + 1} times over.") from None
        except openai.APIConnectionError:
            raise _failed("can't be reached. Check its address and the network.") from None
        except openai.APIStatusError as error:
            advice = _ADVICE.get(error.status_code, "")
            raise _failed(f"answered with HTTP {error.status_code}. {advice}".strip()) from None
        except (openai.OpenAIError, AttributeError, TypeError, IndexError, ValueError):
            raise _failed("sent a reply that is not in the API's format.") from None

    async def _ask(self, text: str) -> str:
        if not self._chat:
            try:
                return await self._respond(text)
            except openai.APIStatusError as error:
                if error.status_code not in _NO_SUCH_ROUTE:
                    raise
                self._chat = True
        return await self._complete(text)

    async def _respond(self, text: str) -> str:
        response = await self._client.responses.create(
            model=self._model,
            instructions=instructions(),
            input=text,
            text={
                "format": {
                    "type": "json_schema",
                    "name": "decision",
                    "schema": decision_schema(),
                    "strict": True,
                }
            },
            max_output_tokens=self._reply_tokens,
            store=False,
        )
        if response.usage:
            self._count(response.usage.input_tokens, response.usage.output_tokens)
        parts = [
            part for item in response.output if item.type == "message" for part in item.content
        ]
        why = response.incomplete_details and response.incomplete_details.reason
        if response.status == "failed":
            raise _failed("could not make a reply.")
        self._check(
            refused=why == "content_filter" or any(part.type == "refusal" for part in parts),
            cut_off=response.status == "incomplete",
        )
        return response.output_text

    async def _complete(self, text: str) -> str:
        completion = await self._client.chat.completions.create(
            model=self._model,
            messages=[
                {"role": "system", "content": instructions()},
                {"role": "user", "content": text},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "decision", "schema": decision_schema(), "strict": True},
            },
            max_completion_tokens=self._reply_tokens,
        )
        if completion.usage:
            self._count(completion.usage.prompt_tokens, completion.usage.completion_tokens)
        choice = completion.choices[0]
        self._check(
            refused=bool(choice.message.refusal) or choice.finish_reason == "content_filter",
            cut_off=choice.finish_reason == "length",
        )
        return choice.message.content or ""

    def _count(self, read: int, written: int) -> None:
        self.usage.input_tokens += read or 0
        self.usage.output_tokens += written or 0

    def _check(self, *, refused: bool, cut_off: bool) -> None:
        if refused:
            raise Fault("discovery_failed", "The model refused to work on this goal or page.")
        if cut_off:
            self._reply_tokens = min(2 * self._reply_tokens, _MAX_REPLY_TOKENS)
            raise BadDecision("The reply was cut off. Keep it short.")


def _client(name: str, timeout_s: float) -> openai.AsyncOpenAI:
    try:
        if name == "azure":
            return openai.AsyncAzureOpenAI(timeout=timeout_s, max_retries=_RETRIES)
        # A server of one's own often wants no key, and the SDK insists on one.
        own_server = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
        key = "none" if own_server else None
        return openai.AsyncOpenAI(api_key=key, timeout=timeout_s, max_retries=_RETRIES)
    except (openai.OpenAIError, ValueError):
        needed = "OPENAI_API_KEY"
        if name == "azure":
            needed = "AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and OPENAI_API_VERSION"
        raise UsageError(f"The {name} planner needs {needed}.") from None


def _failed(what: str) -> Fault:
    return Fault("discovery_failed", f"The model's server {what}")
