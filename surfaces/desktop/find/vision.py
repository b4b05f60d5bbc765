"""The local vision model: mlx-vlm in this process, or a server on loopback."""

import asyncio
import base64
import importlib
import importlib.util
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import httpx
from PIL import Image

from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from ..screen.geometry import Picture, Pixels, Point
from ..screen.image import encoded, resized
from ..settings import DEFAULT_MODEL, DesktopSettings
from .model_replies import BadReply, parse_points

_PROMPT = (
    "This is a screenshot of a desktop application. Find: {target}\n"
    'Reply with JSON only: a list with one {"x": X, "y": Y} for the centre of each element that '
    "fits, or [] if none does. {space}"
)


# The first is for mlx-vlm's server, llama.cpp and vLLM, and the second for Ollama.
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}


class CutOff(Fault):
    """The reply reached its limit, so any point in it may be one that the model was ruling out."""

    def __init__(self, reply: str, tokens: int) -> None:
        message = (
            f"The vision model's reply was cut off at {tokens} tokens. Turn its thinking off, or "
            "raise DESKHAND_VISION_MAX_TOKENS."
        )
        super().__init__("limit_exceeded", message)
        self.reply = reply


class VisionModel(Protocol):
    """A backend that answers a prompt about an image."""

    name: str

    def load(self) -> None: ...

    def reply(self, pixels: Pixels, prompt: str) -> str:
        """Raises `CutOff` rather than return a part of one."""
        ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class ModelAnswer:
    """The points that the model gave for a description."""

    reply: str
    """As the model gave it."""
    points: tuple[Point, ...]
    refusal: str | None = None
    """Why the reply could not be used."""


class Vision:
    """Asks the vision model about pictures. One thread does all the work, as MLX requires."""

    def __init__(self, settings: DesktopSettings, model: VisionModel) -> None:
        self.settings = settings
        self._model = model
        self._thread = ThreadPoolExecutor(1, "vision")
        self._loaded = False

    @property
    def name(self) -> str:
        return self._model.name

    async def load(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._load)

    async def ask(self, picture: Picture, prompt: str) -> str:
        def work() -> str:
            try:
                self._load()
            except UsageError as error:
                raise Fault("surface_lost", str(error)) from None
            pixels = resized(picture.pixels, self.size(picture)[0] / picture.pixels.shape[1])
            return self._model.reply(pixels, prompt)

        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def point_at(self, words: str, picture: Picture) -> ModelAnswer:
        prompt = (self.settings.vision_prompt or _PROMPT).replace("{space}", self.space(picture))
        try:
            reply = await self.ask(picture, prompt.replace("{target}", words))
        except CutOff as cut:
            return ModelAnswer(cut.reply, (), str(cut))
        try:
            points = parse_points(
                reply, self.settings.vision_space, picture.box, self.size(picture)
            )
        except BadReply as reason:
            return ModelAnswer(reply, (), f"The model's reply was refused: {reason}.")
        return ModelAnswer(reply, tuple(points))

    def size(self, picture: Picture) -> tuple[int, int]:
        """Of the image that the model gets."""
        rows, columns = picture.pixels.shape[:2]
        factor = min(1, self.settings.vision_max_width / columns)
        return round(columns * factor), round(rows * factor)

    def space(self, picture: Picture) -> str:
        width, height = {
            "thousandths": (1000, 1000),
            "logical": (picture.box.width, picture.box.height),
            "image": self.size(picture),
        }[self.settings.vision_space]
        return f"X runs from 0 to {width:g}, left to right, and Y from 0 to {height:g}, downwards."

    def close(self) -> None:
        if self._loaded:
            self._thread.submit(self._model.close)
        self._thread.shutdown(wait=False)

    def _load(self) -> None:
        if not self._loaded:
            self._model.load()
            self._loaded = True


def open_vision(settings: DesktopSettings) -> Vision | None:
    """Nothing is loaded yet. None if there is to be no model."""
    name = model_name(settings)
    if name is None:
        return None
    return Vision(settings, (_Server if settings.vision_url else _Mlx)(settings, name))


def model_name(settings: DesktopSettings) -> str | None:
    if settings.vision_model is not None:
        return None if settings.vision_model.casefold() == "none" else settings.vision_model
    return DEFAULT_MODEL if settings.vision_url or importlib.util.find_spec("mlx_vlm") else None


class _Mlx:
    def __init__(self, settings: DesktopSettings, name: str) -> None:
        self._settings = settings
        self.name = name

    def load(self) -> None:
        try:
            self._library: Any = importlib.import_module("mlx_vlm")
        except ImportError:
            raise UsageError(
                "The vision model needs mlx-vlm: pip install 'deskhand[vlm]'. Or set "
                "DESKHAND_VISION_URL, or DESKHAND_VISION_MODEL=none."
            ) from None
        try:
            self._model, self._processor = self._library.load(self.name)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise UsageError(f'The vision model "{self.name}" did not load: {reason}') from None

    def reply(self, pixels: Pixels, prompt: str) -> str:
        library, settings = self._library, self._settings
        deadline, parts = time.monotonic() + settings.vision_timeout_s, list[Any]()
        try:
            chat = library.apply_chat_template(
                self._processor, self._model.config, prompt, num_images=1, enable_thinking=False
            )
            for part in library.stream_generate(
                self._model,
                self._processor,
                chat,
                image=[Image.fromarray(pixels)],
                max_tokens=settings.vision_max_tokens,
                temperature=0.0,
            ):
                parts.append(part)
                if time.monotonic() > deadline:
                    break
        except Exception as error:
            raise Fault("surface_lost", f"The vision model failed: {error!r:.200}") from None
        ending = parts[-1].finish_reason if parts else "stop"
        if ending is None:
            raise Fault("timeout", f"The vision model took over {settings.vision_timeout_s:g} s.")
        text = "".join(part.text for part in parts)
        if ending == "length":
            raise CutOff(text, settings.vision_max_tokens)
        return text

    def close(self) -> None:
        """MLX's streams must be released by their own thread before the interpreter exits."""
        if clear := getattr(importlib.import_module("mlx.core"), "clear_streams", None):
            clear()


class _Server:
    def __init__(self, settings: DesktopSettings, name: str) -> None:
        self._settings = settings
        self.name = name
        self._url = (settings.vision_url or "").rstrip("/")

    def load(self) -> None:
        try:
            listed = self._send("GET", "models", None).raise_for_status().json()
            models = [str(model["id"]) for model in listed["data"] or ()]
        except httpx.TransportError as error:
            raise UsageError(f"The vision server {self._url} does not answer: {error}") from None
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            raise UsageError(
                f"{self._url}/models gives no list of models. DESKHAND_VISION_URL usually ends "
                "in /v1."
            ) from None
        if self._settings.vision_model is None and len(models) == 1:
            self.name = models[0]
        # Ollama lists a name with its tag. mlx-vlm's server loads a folder that it does not list.
        if not ({self.name, f"{self.name}:latest"} & {*models} or Path(self.name).is_dir()):
            raise UsageError(
                f'The vision server has no model "{self.name}". Set DESKHAND_VISION_MODEL to one '
                f"that it has: {', '.join(models[:10]) or 'there is none'}."
            )

    def reply(self, pixels: Pixels, prompt: str) -> str:
        image = f"data:image/png;base64,{base64.b64encode(encoded(pixels)).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": image}},
            {"type": "text", "text": prompt},
        ]
        request = {
            "model": self.name,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
            "max_tokens": self._settings.vision_max_tokens,
        }
        try:
            response = self._send("POST", "chat/completions", request | _NO_THINKING)
            if response.status_code in (400, 422):  # a server that knows neither switch
                response = self._send("POST", "chat/completions", request)
            choice = response.raise_for_status().json()["choices"][0]
            text = str(choice["message"].get("content") or "")
        except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise Fault("surface_lost", f"The vision server gave no reply: {reason}") from None
        if choice.get("finish_reason") == "length":
            raise CutOff(text, self._settings.vision_max_tokens)
        return text

    def close(self) -> None:
        """Each request has closed its own connection."""

    def _send(self, method: str, path: str, body: object) -> httpx.Response:
        # No proxy and no redirect: either could take the picture off this machine.
        with httpx.Client(trust_env=False, follow_redirects=False) as client:
            timeout = self._settings.vision_timeout_s if body else 10
            return client.request(method, f"{self._url}/{path}", json=body, timeout=timeout)
