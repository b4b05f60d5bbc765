"""`deskhand doctor`: whether this machine, and the fleet that it reaches, can do runs."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...capabilities.errors import DeskhandError, UsageError
from ..support.options import JsonFlag
from ..support.terminal import say, say_json
from .connect import login_findings
from .desktop import findings as desktop_findings

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ...capabilities.settings import Settings

app = typer.Typer()
Finding = tuple[Literal["ok", "warning", "problem"], str]


@dataclass(frozen=True, slots=True)
class CheckResult:
    """One line of the doctor's report."""

    check: str
    status: str
    detail: str


@app.command(epilog="Example: deskhand doctor")
def doctor(
    desktop: Annotated[
        bool, typer.Option("--desktop", help="Check the desktop; on a Mac with its extra, always.")
    ] = False,
    app_file: Annotated[
        Path | None, typer.Option("--app", metavar="FILE", help="Try only this profile's login.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check this machine, and the fleet that the settings name. Exits with 1 on a problem."""
    from ...capabilities.settings import load_settings

    settings = load_settings()
    checks: dict[str, Callable[[Settings], Iterator[Finding]]] = {
        "browser": _browser,
        "evidence": _evidence,
        "fleet": _fleet if settings.redis_url else _no_fleet,
    }
    # As for `Client`, a token wins over the files of a `deskhand up` in this folder.
    if (by_token := load_settings(find_up=False)).through_console:
        checks["fleet"] = lambda _: _console(by_token)
    if desktop or (sys.platform == "darwin" and find_spec("pyautogui")):
        checks["desktop"] = lambda _: desktop_findings()
    if app_file is not None:
        checks = {"login": lambda given: login_findings(app_file, given)}
    lines: list[CheckResult] = []
    for name, check in checks.items():
        try:
            for status, detail in check(settings):
                lines.append(CheckResult(name, status, detail))
        except DeskhandError as error:
            lines.append(CheckResult(name, "problem", str(error)))
    healthy = all(line.status != "problem" for line in lines)
    if as_json:
        say_json({"ok": healthy, "checks": [asdict(line) for line in lines]})
    else:
        say("\n".join(f"{line.status:9}{line.check:10}{line.detail}" for line in lines))
    raise typer.Exit(0 if healthy else 1)


def _browser(settings: "Settings") -> Iterator[Finding]:
    import asyncio
    import os

    from ...surfaces.browser.cdp.launch import sandboxed
    from ...surfaces.browser.chromium import Browser, find_chromium

    async def start_and_stop() -> None:
        await (await Browser.launch(settings.browser)).close()

    path = find_chromium(settings.browser, headed=False)
    asyncio.run(start_and_stop())
    yield "ok", f"Chromium starts: {path}"
    if os.geteuid() == 0:
        yield "warning", "As root, Chromium runs without its sandbox. Use an ordinary account."
    elif not sandboxed():
        yield "warning", "DESKHAND_BROWSER_SANDBOX is false: Chromium runs without its sandbox."


def _evidence(settings: "Settings") -> Iterator[Finding]:
    import os
    import shutil

    from ...jobs.evidence import Evidence

    if "://" in settings.evidence:
        Evidence(settings.evidence).require_writable()
        yield "ok", "The object store can be written to."
        return
    folder = Path(settings.evidence).expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UsageError(f"{folder} can't be written to. Set DESKHAND_EVIDENCE to another folder.")
    free = shutil.disk_usage(nearest).free / 1e9
    yield "ok" if free >= 1 else "warning", f"{folder}, with {free:.1f} GB free"


def _no_fleet(_: "Settings") -> Iterator[Finding]:
    from ...workers.up.private_redis import find_redis

    try:
        yield "ok", f"None is set. `deskhand up` would start one, on {find_redis()}"
    except UsageError as error:
        yield "warning", f"`deskhand run` works, but not `deskhand up`: {error}"


def _fleet(settings: "Settings") -> Iterator[Finding]:
    from ...broker.checkup import check_redis, require_channels
    from ...jobs.client.client import Client

    with Client(settings) as client:
        broker = client.broker
        broker.ping()
        yield "ok", "Redis answers, and DESKHAND_KEY fits its data."
        checkup = check_redis(broker.store)
        for problem in checkup.problems:
            yield "problem", problem
        for warning in checkup.warnings:
            yield "warning", warning
        for fault in broker.fleet.storage_faults():
            yield "problem", fault
        require_channels(broker.store)
        yield from _processes(broker)


def _console(settings: "Settings") -> Iterator[Finding]:
    from ...jobs.client.client import Client

    with Client(settings) as client:
        faults = client.broker.fleet.storage_faults()
        yield "ok", "The console answers, and knows DESKHAND_TOKEN."
        for fault in faults:
            yield "problem", fault
        yield from _processes(client.broker)


def _processes(broker: "Broker") -> Iterator[Finding]:
    if count := len(broker.fleet.workers()):
        yield "ok", f"Workers: {count}"
    else:
        yield "warning", "No worker is running. Start one: deskhand worker browser"
    if not broker.fleet.keeper_alive():
        yield "warning", "No keeper is running, so lost runs wait. Start one: deskhand keeper"
