"""An app profile: where an app is, how to log in, and what policy allows there."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import Model, Name, OneOrMany, Seconds, Slug, Text
from .capability import OnUnexpected
from .rules import Policy
from .steps import Step
from .surfaces import SURFACES, SurfaceName, Traits
from .targets import SomeConditions, Target

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Pixels = Annotated[int, Field(ge=1, le=16_384)]


class SecretSource(Model):
    """Where a worker reads a secret."""

    env: Text | None = None
    """An environment variable that holds it."""
    totp_env: Text | None = None
    """An environment variable that holds the base32 seed of a one-time code."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.env is None) == (self.totp_env is None):
            raise ValueError('a secret needs either "env" or "totp_env"')
        return self


class Login(Model):
    """How to tell the app's login screen, and get past it."""

    when: SomeConditions
    """How the login screen is known."""
    steps: tuple[Step, ...] = Field(min_length=1)


class QuietHours(Model):
    """A time of day in which no run starts. It may pass midnight."""

    start: time = Field(alias="from")
    end: time = Field(alias="to")
    days: OneOrMany[Weekday] = ()
    """The days on which it begins; every day if not given."""
    timezone: Text = "UTC"


class Credentials(Model):
    """Templates such as `{secrets.password}`."""

    username: Text
    password: Text


class BrowserOptions(Model):
    """How the browser reaches the app, and what it leaves unloaded."""

    http_auth: Credentials | None = None
    """For Basic, Digest, NTLM or Negotiate, at the origin of `base_url` alone."""
    ca_file: Text | None = None
    """A private certificate authority's PEM file, on the worker."""
    client_cert: Text | None = None
    """A client certificate's PEM or PKCS #12 file, on the worker."""
    client_key: Text | None = None
    """Its private key's PEM file, if the key is not in `client_cert`."""
    client_key_password: Text | None = None
    """A template such as `{secrets.key_password}`."""
    proxy: Text | None = None
    proxy_auth: Credentials | None = None
    viewport: tuple[Pixels, Pixels] = (1280, 800)
    skip: OneOrMany[Literal["image", "font", "media"]] = ()
    """Kinds of resource that are not loaded."""
    skip_urls: OneOrMany[Text] = ()
    """Globs on the path and query of scripts and other parts of a page that are not loaded."""


class AppProfile(Model):
    """Where an app is, how to log in, and what policy allows there."""

    schema_version: int = Field(ge=1, le=1)
    app: Slug
    description: str = ""
    base_url: Text | None = None
    window: Text | None = None
    """For a desktop app: a glob on its window's title."""
    named_surface: SurfaceName | None = Field(default=None, alias="surface")
    """Needed only for a surface other than the browser (`base_url`) and the desktop (`window`)."""
    tenant: Text | None = None
    max_sessions: int | None = Field(default=None, ge=1)
    """Across the whole fleet."""
    rate_per_minute: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Runs started, across the whole fleet."""
    quiet_hours: OneOrMany[QuietHours] = ()
    locale: Text = "en_US"
    """How the app spells numbers and dates."""
    settle_s: float = Field(default=30, ge=0, le=86_400)
    """The longest that the app takes to finish a write."""
    refusal: Target | None = None
    """Where the app shows its errors. New text there after a step is the outcome `refused`."""
    ignore_requests: OneOrMany[Text] = ()
    """Globs on the path and query of polls and counters that have no bearing on a write."""
    show_fields: bool = False
    """Screenshots and snapshots show what is in the fields that hold nothing sensitive."""
    max_attempts: int = Field(default=5, ge=1, le=100)
    """How many attempts may end in a transient fault before the run fails."""
    on_unexpected: OnUnexpected = "fail"
    handoff_timeout_s: Seconds = 600
    secrets: dict[Name, SecretSource] = {}
    """Read on the worker; only `login` and `browser` may use them."""
    accounts: tuple[dict[Name, SecretSource], ...] = ()
    """For an app that allows one login per account: more secrets, one set per session."""
    login: Login | None = None
    logout: tuple[Step, ...] = ()
    reset: tuple[Step, ...] = ()
    """Brings the app to a clean state after a run that stopped part-way."""
    browser: BrowserOptions = BrowserOptions.model_construct()
    policy: Policy = Policy.model_construct()

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.base_url is None) == (self.window is None):
            raise ValueError('a profile needs either "base_url" or, for a desktop app, "window"')
        if self.traits.addresses != (self.base_url is not None):
            wanted = "base_url" if self.traits.addresses else "window"
            raise ValueError(f'the surface {self.surface} needs "{wanted}"')
        return self

    @property
    def surface(self) -> SurfaceName:
        return self.named_surface or ("desktop" if self.base_url is None else "browser")

    @property
    def traits(self) -> Traits:
        return SURFACES[self.surface]

    @property
    def session_limit(self) -> int | None:
        limits = [limit for limit in (self.max_sessions, len(self.accounts)) if limit]
        return min(limits, default=None)
