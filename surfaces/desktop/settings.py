"""The desktop's own settings, from the same places as the others."""

import ipaddress
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings

from ...capabilities.errors import UsageError
from ...capabilities.settings import Settings

DEFAULT_MODEL = "mlx-community/Qwen3.5-35B-A3B-4bit"

Space = Literal["thousandths", "logical", "image"]


class DesktopSettings(BaseSettings):
    """The `DESKHAND_*` settings for accessibility, OCR and the vision model."""

    model_config = Settings.model_config

    accessibility: bool = True
    desktop_dir: Path = Field(default_factory=lambda: Path.home() / ".deskhand-desktop")
    """Holds the remembered crops, and the screenshots that stay on this machine."""
    share_screenshots: bool = False
    """Lets screenshots go to evidence that is kept on another machine."""
    ocr_language: str = Field(default="eng", pattern=r"^[\w+]+$")
    vision_model: str | None = None
    """A name on the model hub, a folder, or `none`. The default is used where mlx-vlm is."""
    vision_url: str | None = None
    """An OpenAI-compatible server on this machine, in place of mlx-vlm."""
    vision_prompt: str | None = None
    vision_space: Space = "thousandths"
    vision_max_width: int = Field(default=1920, ge=64, le=8192)
    vision_max_tokens: int = Field(default=512, ge=1, le=32_768)
    vision_timeout_s: float = Field(default=300, gt=0, le=86_400)

    @field_validator("vision_space", mode="before")
    @classmethod
    def _by_its_range(cls, space: object) -> object:
        return "thousandths" if space in ("1000", "0-1000") else space

    @field_validator("vision_prompt")
    @classmethod
    def _names_the_target(cls, prompt: str | None) -> str | None:
        if prompt is not None and "{target}" not in prompt:
            raise ValueError("it must hold {target}, where the words go")
        return prompt

    @field_validator("vision_url")
    @classmethod
    def _on_loopback(cls, url: str | None) -> str | None:
        if url is not None and not _is_loopback(url):
            raise ValueError(
                "no screenshot may leave this machine, so it must be on loopback, as in "
                "http://127.0.0.1:8080/v1"
            )
        return url


def load_desktop_settings() -> DesktopSettings:
    try:
        return DesktopSettings()
    except ValidationError as error:
        raise UsageError(
            [
                f"DESKHAND_{str(e['loc'][0]).upper()}: {e['msg'].removeprefix('Value error, ')}."
                for e in error.errors()
            ]
        ) from None


def _is_loopback(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        local = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
    return local and parts.scheme in ("http", "https") and "@" not in parts.netloc
