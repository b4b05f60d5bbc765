"""The folder in which a one-machine fleet keeps its secrets, data and logs."""

import fcntl
import os
import secrets
import shlex
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model

_LEFTOVERS_WAIT_S = 30


def new_secret() -> str:
    # Hex needs no quoting in a URL, a shell or Redis's configuration.
    return secrets.token_hex(32)


class State(Model):
    """What must be the same after a restart, so that data and saved settings stay usable."""

    schema_version: Literal[1] = 1
    key: str = Field(repr=False)
    redis_password: str = Field(default_factory=new_secret, repr=False)
    flower_password: str = Field(default_factory=new_secret, repr=False)
    admin_token: str = Field(default_factory=new_secret, repr=False)
    ports: dict[str, int] = {}


@dataclass(frozen=True, slots=True)
class Home:
    """The folder of `deskhand up`, locked for one fleet."""

    path: Path
    in_use: int
    """A locked descriptor. Children that inherit it keep the next `up` out until they end."""

    @property
    def env_file(self) -> Path:
        return self.path / "env"

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def read_state(self) -> State | None:
        file = self.path / "state.json"
        try:
            return State.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            if not (self.path / "redis" / "appendonlydir").exists():
                return None
            problem = "is missing"
        except ValidationError:
            problem = "is damaged, or from a newer Deskhand"
        raise UsageError(
            f"{file} {problem}. It holds the key to this folder's data: restore it from a backup, "
            "or start afresh with another --dir."
        )

    def write_state(self, state: State) -> None:
        write_private(self.path / "state.json", state.model_dump_json(indent=2) + "\n")

    def write_env(self, variables: Mapping[str, str]) -> None:
        lines = (f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        write_private(self.env_file, "".join(lines))


def write_private(file: Path, text: str) -> None:
    """Write a file that only its owner can read, atomically, even across a power cut."""
    draft = file.with_name(f".{file.name}.draft")
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", opener=open_private) as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)


def open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def occupy(path: Path) -> Generator[Home]:
    """Take the folder for one `up`. Its env file exists only while that fleet is ready."""
    path = path.absolute()
    with ExitStack() as stack:
        try:
            _prepare(path)
            owner, in_use = (
                stack.enter_context(open(path / name, "a", opener=open_private)).fileno()
                for name in ("up.lock", "children.lock")
            )
        except OSError as error:
            raise UsageError(f"Can't use {path}: {error.strerror}. Pass another --dir.") from None
        if not _try_lock(owner):
            raise UsageError(
                f"Another `deskhand up` is running in {path}. Stop it, or pass another --dir."
            )
        home = Home(path, in_use)
        home.env_file.unlink(missing_ok=True)
        stack.callback(home.env_file.unlink, missing_ok=True)
        _wait_for_leftovers(home)
        yield home


def _prepare(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {entry.name for entry in path.iterdir()}
    if not names:
        # A folder that already holds other things keeps its mode; our files in it are private.
        path.chmod(0o700)
        (path / ".gitignore").write_text("*\n")
    elif "up.lock" not in names and "state.json" not in names and "env" in names:
        env = path / "env"
        if not env.is_file() or b"DESKHAND_" not in env.read_bytes():
            raise UsageError(f"{env} is not Deskhand's, and would be replaced. Pass another --dir.")


def _wait_for_leftovers(home: Home) -> None:
    """Two Redis servers on one append-only file would ruin it."""
    deadline = time.monotonic() + _LEFTOVERS_WAIT_S
    while not _try_lock(home.in_use):
        if time.monotonic() > deadline:
            raise UsageError(
                f"A Redis from an earlier `deskhand up` still uses {home.path}. "
                f"Stop the process whose id is in {home.path / 'redis' / 'redis.pid'}."
            )
        time.sleep(0.1)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
