"""The `openai` and `azure` planners: the official SDK, with structured outputs."""

import re
from typing import Literal

import openai
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from ....capabilities.settings import Settings
from .prompt_text import decision_schema, in_words, instructions
from .protocol import BadDecision, Decision, Prompt, Usage, parse_decision

_REPLY_TOKENS = 4000
_MAX_REPLY_TOKENS = 16_000
_RETRIES = 3
"""Made by the SDK, with backoff, after a 429, a server error or a timeout."""
_NO_SUCH_ROUTE = (404, 405, 501)
_CODE = re.compile(r"[A-Za-z_]{1,50}")
_ADVICE: dict[int | str, str] = {
    "content_filter": "Its content filter stopped the goal or the page.",
    "context_length_exceeded": "The screen does not fit in the model's context.",
    "DeploymentNotFound": "Check the deployment's name.",
    "model_not_found": "Check the model's name.",
    400: "Check the model's name, the API version, and that both support structured outputs.",
    401: "Check the API key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name and the server's address.",
    429: "Its rate limit or quota is used up. Try again later.",
}


class _Environment(BaseSettings):
    """The SDK's own variables. It reads only the environment, so we read them from `.env` too."""

    model_config = Settings.model_config | SettingsConfigDict(env_prefix="")

    openai_model: str | None = None
    openai_api_key: str | None = Field(default=None, repr=False)
    openai_base_url: str | None = None
    openai_org_id: str | None = None
    openai_project_id: str | None = None
    openai_api_version: str | None = None
    azure_openai_endpoint: str | None = None
    azure_openai_api_key: str | None = Field(default=None, repr=False)
    azure_openai_ad_token: str | None = Field(default=None, repr=False)


class HostedPlanner:
    """Asks a model behind an OpenAI-compatible API for each decision."""

    def __init__(self, name: Literal["openai", "azure"], model: str | None, timeout_s: float):
        env = _environment()
        model = model or env.openai_model
        if not model:
            noun = "deployment" if name == "azure" else "model"
            raise UsageError(f"Name the {noun}, with --model or OPENAI_MODEL.")
        self.name: str = name
        self.model: str | None = model
        self.usage = Usage()
        self._model = model
        self._client = _client(name, env, timeout_s)
        self._routes = (self._respond, self._complete)
        self._format_ignored = False
        """The last Responses reply did not repeat the format that it was asked for."""
        self._old_token_limit = False
        """The server knows `max_tokens`, and not `max_completion_tokens`."""
        self._reply_tokens = _REPLY_TOKENS

    async def close(self) -> None:
        await self._client.close()

    async def decide(self, prompt: Prompt) -> Decision:
        # An error's body can quote the key or the prompt, so none is ever passed on.
        try:
            return parse_decision(await self._ask(in_words(prompt)))
        except BadDecision:
            if self._format_ignored:  # llama.cpp enforces a schema only in chat completions.
                self._routes = (self._complete, self._respond)
            raise
        except openai.APITimeoutError:
            raise _failed(f"did not answer in time, {_RETRIES + 1} times over.") from None
        except openai.APIConnectionError:
            raise _failed("can't be reached. Check its address and the network.") from None
        except openai.APIStatusError as error:
            raise _refusal(error) from None
        except (openai.OpenAIError, AttributeError, TypeError, IndexError, ValueError):
            raise _failed("sent a reply that is not in the API's format.") from None

    async def _ask(self, text: str) -> str:
        """By the route that answered last, else by the other."""
        first, second = self._routes
        try:
            return await first(text)
        except openai.APIStatusError as error:
            # Azure answers 400, not 404, if its API version is older than the Responses route.
            if error.status_code not in (400, *_NO_SUCH_ROUTE):
                raise
            refusal = error
        self._routes = (second, first)
        try:
            return await second(text)
        except openai.APIStatusError as error:
            self._routes = (first, second)
            raise (refusal if error.status_code in _NO_SUCH_ROUTE else error) from None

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
        self._format_ignored = response.text is None
        messages = [item for item in response.output if item.type == "message"]
        parts = [part for message in messages for part in message.content]
        why = response.incomplete_details and response.incomplete_details.reason
        if response.status == "failed":
            raise _failed("could not make a reply.")
        self._check(
            refused=why == "content_filter" or any(part.type == "refusal" for part in parts),
            cut_off=response.status == "incomplete",
        )
        # `output_text` would join the commentary, which may hold a draft, with the answer.
        answers = [message.content for message in messages if message.phase != "commentary"]
        last = answers[-1] if answers else ()
        return "".join(part.text for part in last if part.type == "output_text")

    async def _complete(self, text: str) -> str:
        try:
            return await self._complete_once(text)
        except openai.BadRequestError as error:
            # Some Azure deployments answer "Unrecognized request argument supplied".
            if self._old_token_limit or "max_completion_tokens" not in error.message:
                raise
        self._old_token_limit = True
        return await self._complete_once(text)

    async def _complete_once(self, text: str) -> str:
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
            max_tokens=self._reply_tokens if self._old_token_limit else openai.omit,
            max_completion_tokens=openai.omit if self._old_token_limit else self._reply_tokens,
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


def _environment() -> _Environment:
    try:
        return _Environment()
    except (OSError, UnicodeError):
        raise UsageError(".env can't be read. Save it as UTF-8.") from None


def _client(name: str, env: _Environment, timeout_s: float) -> openai.AsyncOpenAI:
    try:
        if name == "azure":
            if not env.azure_openai_endpoint:
                raise ValueError
            return openai.AsyncAzureOpenAI(
                azure_endpoint=env.azure_openai_endpoint,
                api_version=env.openai_api_version,
                api_key=None if env.azure_openai_ad_token else env.azure_openai_api_key,
                azure_ad_token=env.azure_openai_ad_token,
                timeout=timeout_s,
                max_retries=_RETRIES,
            )
        return openai.AsyncOpenAI(
            # A server of one's own often wants no key, and the SDK insists on one.
            api_key=env.openai_api_key or ("none" if env.openai_base_url else None),
            base_url=env.openai_base_url,
            organization=env.openai_org_id,
            project=env.openai_project_id,
            timeout=timeout_s,
            max_retries=_RETRIES,
        )
    except (openai.OpenAIError, ValueError):
        needed = "OPENAI_API_KEY"
        if name == "azure":
            needed = "AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and OPENAI_API_VERSION"
        raise UsageError(f"The {name} planner needs {needed}.") from None


def _refusal(error: openai.APIStatusError) -> Fault:
    """With the error's code, if it is a plain word: unlike the message, it quotes nothing."""
    code = str(error.code or error.type or "")
    shown = f" ({code})" if _CODE.fullmatch(code) else ""
    advice = _ADVICE.get(code) or _ADVICE.get(error.status_code, "")
    return _failed(f"answered with HTTP {error.status_code}{shown}. {advice}".strip())


def _failed(what: str) -> Fault:
    return Fault("discovery_failed", f"The model's server {what}")
