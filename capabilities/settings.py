"""Settings, from the environment and else from `.env`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from .errors import UsageError
from .runs.alert_kinds import AlertKind

UP_DIR = Path(".deskhand")
"""Where `deskhand up` keeps its files unless told otherwise."""


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(BaseSettings):
    """Every `DESKHAND_*` setting. Each field is the variable's name, in lower case."""

    model_config = SettingsConfigDict(
        env_prefix="DESKHAND_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
    )

    redis_url: SecretStr | None = None
    redis_replicas: int | None = Field(default=None, ge=0, le=100)
    """How many replicas must confirm a change. By default 1 with Sentinel, and else 0."""
    key: SecretStr | None = None
    """Encrypts what Redis holds."""
    new_key: SecretStr | None = None
    """The key that `deskhand key rotate`, or `deskhand up`, changes to."""
    evidence: str = "evidence"
    """A folder, or an object store's URL."""
    console_url: str | None = None
    console_hosts: str = ""
    """More host names that the console answers to, with commas between them."""
    token: SecretStr | None = None
    flower_url: str | None = None
    flower_auth: SecretStr | None = None
    browser: str | None = None
    lease_s: float = Field(default=15, ge=0.5, le=3600)
    drain_s: float = Field(default=60, ge=0, le=86_400)
    """How long a stopping worker lets its runs go on."""
    max_parked: int = Field(default=8, ge=0, le=1000)
    """How many runs may wait for a person on one worker without holding a slot."""
    park_s: float = Field(default=300, ge=0, le=86_400)
    """How long a run that waits for approval keeps its screen."""
    lock_lapse_s: float = Field(default=60, gt=0, le=86_400)
    """How long an operator keeps the ownership lock with no live view open."""
    idle_session_s: float = Field(default=300, ge=0, le=86_400)
    """How long a logged-in session is kept for the next run."""
    browser_memory_mb: int = Field(default=4096, ge=1)
    """A worker replaces a browser that has grown past this."""
    retention_days: float = Field(default=30, gt=0, le=36_500)
    """How long finished runs and their evidence are kept."""
    key_retention_days: float | None = Field(default=None, gt=0, le=36_500)
    """How long their keys are kept. By default a year, or `retention_days` if that is set."""
    planner: Literal["openai", "azure", "rules", "command", "local"] = "rules"
    """The default planner of discoveries, tasks and repairs."""
    planner_command: str | None = None
    planner_timeout_s: float = Field(default=120, gt=0, le=3600)
    """How long a planner may take over one decision."""
    auto_repair: bool = False
    """A worker queues a repair when a step of the current version breaks."""
    alert_urls: SecretStr | None = None
    """Apprise URLs, with spaces between them. The keepers send alerts to each."""
    alert_on: Annotated[tuple[AlertKind, ...], NoDecode, BeforeValidator(_words)] = get_args(
        AlertKind
    )
    alert_gather_s: float = Field(default=120, ge=0, le=86_400)
    """How long news waits for more to go with it."""
    alert_every_s: float = Field(default=3600, ge=0, le=604_800)
    """How long after a message more news of the same kind waits."""
    alert_after_s: float = Field(default=300, ge=0, le=86_400)
    """How long an app, a queue or the storage must be in trouble before it is news."""

    @property
    def days_to_keep_keys(self) -> float:
        """A key never goes before its run."""
        default = 0 if "retention_days" in self.model_fields_set else 365
        return max(self.retention_days, self.key_retention_days or default)

    @property
    def through_console(self) -> bool:
        """Whether a client reaches the fleet over HTTP, with a token in place of the Redis URL."""
        return self.redis_url is None and bool(self.console_url and self.token)


def load_settings(*, find_up: bool = True) -> Settings:
    """Read the settings. With no Redis URL, add those of `deskhand up` in this folder."""
    try:
        settings = Settings()
        if find_up and settings.redis_url is None and (UP_DIR / "env").is_file():
            return Settings(_env_file=(UP_DIR / "env", ".env"))  # pyright: ignore[reportCallIssue]
        return settings
    except ValidationError as error:
        raise UsageError(
            [f"DESKHAND_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()]
        ) from None
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f".env can't be read ({type(error).__name__}). Save it as UTF-8."
        ) from None
