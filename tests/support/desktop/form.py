"""The test form on a virtual screen, and a desktop worker that replays steps on it."""

import json
import secrets
import subprocess
from pathlib import Path

from deskhand.capabilities.loading.load import parse_capability, parse_profile
from deskhand.workers.up.fleet import DESKHAND

from ..up import bare_env
from ..waiting import eventually

WORKER = (*DESKHAND[1:], "worker", "desktop", "--concurrency")


class Form:
    def __init__(self, screen, title="Form", *, accessible=True):
        self.screen = screen
        self.title = title
        self._log = screen.home / f"{secrets.token_hex(4)}.jsonl"
        self._log.touch()
        app = Path(__file__).with_name("form_app.py")
        env = {} if accessible else {"NO_AT_BRIDGE": "1"}
        self._process = screen.start(["/usr/bin/python3", app, title, self._log], env)
        eventually(lambda: screen.active_title() == title, "the form")
        self.window = screen.xdotool("getactivewindow")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.screen.stop(self._process)

    def got(self, kind):
        lines = self._log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["kind"] == kind]

    def pressed(self):
        return [event["what"] for event in self.got("pressed")]


def profile(**more):
    rules = [{"id": "rest", "when": {"commit": [True, False]}, "effect": "allow"}]
    keys = {"app": "form", "window": "Form", "settle_s": 0, "policy": {"rules": rules}, **more}
    return parse_profile(json.dumps({"schema_version": 1, **keys}), "form")


def capability(steps, **more):
    """Steps get their ids, and time enough for a busy machine."""
    steps = [{"id": f"s{n}", "timeout_s": 60, **step} for n, step in enumerate(steps, 1)]
    keys = {"id": f"c-{secrets.token_hex(4)}", "surface": "desktop", "app": "form", **more}
    return parse_capability(json.dumps({"schema_version": 1, **keys, "steps": steps}), "steps")


def command(screen, *arguments, env=(), cwd=None, stdin=""):
    """`deskhand` in a process of its own, since a process can open only one screen."""
    return subprocess.run(
        [*DESKHAND, *map(str, arguments)],
        env=bare_env(**screen.env, DESKHAND_DESKTOP_DIR=str(screen.home / "own")) | dict(env),
        cwd=cwd or screen.home,
        input=stdin,
        capture_output=True,
        text=True,
    )
