"""Finding Chromium, and starting it."""

import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from pydantic_settings import BaseSettings

from ....capabilities.errors import UsageError
from ....capabilities.runs.result import Fault
from ....capabilities.settings import Settings
from ....capabilities.system import refuse_windows
from .pipe import DevToolsPipe

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_HERE = Path(__file__).parent
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL = (
    "chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
    *(
        f"{folder}/{app}.app/Contents/MacOS/{app}"
        for app in ("Chromium", "Google Chrome", "Microsoft Edge")
        for folder in ("/Applications", "~/Applications")
    ),
)  # fmt: skip
_FEATURES_OFF = (
    # A new frame host for each page, and keeping the old one, cost a fifth of a form flow's CPU.
    "RenderDocument", "BackForwardCache", "PaintHolding",
    # After a click this holds a form back until the next frame, or for 50 ms if none is drawn.
    "DeferRendererTasksAfterInput",
    # These contact Google, or load what no page asked for.
    "Translate", "MediaRouter", "DialMediaRouteProvider", "OptimizationHints", "HttpsUpgrades",
    "AutofillServerCommunication", "Prerender2",
    # A page served through `send_once` has no IP address, so Chromium would treat it as public and
    # block its requests to the local network.
    "LocalNetworkAccessChecks", "BlockInsecurePrivateNetworkRequests",
    # The first drops a click in a frame that was just scrolled to; the second hides a frame's
    # storage from the clean-up between runs.
    "DiscardInputEventsToRecentlyMovedFrames", "ThirdPartyStoragePartitioning",
)  # fmt: skip
# Two flags that promise speed are left out: `--in-process-gpu` weakens the sandbox, and
# `--disable-threaded-compositing` makes Chromium hang.
FLAGS = (
    "--disable-gpu",
    # Letters with no coloured fringes need few shades, which keeps screenshots small.
    "--disable-lcd-text",
    # Optimized code is lost with its page, so only code that runs for long is worth optimizing.
    "--js-flags=--invocation-count-for-maglev=10000",
    "--disable-smooth-scrolling",
    "--disable-auto-reload",
    "--dns-prefetch-disable",
    # WebRTC's UDP packets would bypass the origin proxy.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # launcher.py joins this list with Playwright's own.
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
# Playwright's summary, and Chromium's own words where Playwright does not know them.
_NO_SANDBOX = re.compile(
    "sandboxing failed|No usable sandbox|Failed to move to new namespace|SUID sandbox helper"
)
# The only environment variables that Chromium gets. Others may hold keys and passwords.
_ENVIRONMENT = (
    "PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_ALL", "DISPLAY", "XAUTHORITY",
    "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_DATA_DIRS", "XDG_CACHE_HOME", "FONTCONFIG_FILE",
    "FONTCONFIG_PATH", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX",
)  # fmt: skip


def find_chromium(setting: str | None, *, headed: bool) -> Path:
    """The browser that `setting` names, else the one that costs least CPU."""
    refuse_windows("A browser session")
    for name in (setting,) if setting else _FULL if headed else _SHELLS + _FULL:
        if found := shutil.which(Path(name).expanduser()):
            return Path(found).absolute()
    if setting:
        raise UsageError(f'DESKHAND_BROWSER is "{setting}", which is not a program that can run.')
    package = "chromium" if headed else "chromium-headless-shell"
    raise UsageError(
        f"Chromium was not found. Install it (Debian: apt install {package}; macOS: brew install "
        "--cask google-chrome), or set DESKHAND_BROWSER to its path."
    )


@dataclass(frozen=True, slots=True)
class ChromiumProcess:
    """A running Chromium, with the Playwright driver that started it and the pipe to it."""

    playwright: "Playwright"
    browser: "Browser"
    pipe: DevToolsPipe
    pid: int
    """Also the id of the group that holds all of Chromium's processes."""
    is_shell: bool
    """It is the headless shell, whose windows are on no screen."""


class _LaunchSettings(BaseSettings):
    model_config = Settings.model_config

    browser_sandbox: bool = True
    """Turn it off only where Chromium can't have one, as with no user namespaces."""


def sandboxed() -> bool:
    """Whether Chromium gets its sandbox. As root it refuses to start with one."""
    try:
        return os.geteuid() != 0 and _LaunchSettings().browser_sandbox
    except ValidationError:
        raise UsageError("DESKHAND_BROWSER_SANDBOX must be true or false.") from None


async def launch(executable: Path, headed: bool) -> ChromiumProcess:
    from playwright.async_api import Error

    sandbox = sandboxed()
    playwright = await _start_driver()
    pipe = DevToolsPipe()
    try:
        with tempfile.TemporaryDirectory(prefix="deskhand-", dir=_socket_parent()) as name:
            address = Path(name) / "socket"
            environment = {key: os.environ[key] for key in _ENVIRONMENT if key in os.environ}
            environment |= {
                "LAUNCHER_PYTHON": sys.executable,
                "LAUNCHER_SCRIPT": str(_HERE / "launcher.py"),
                "WORKER_SOCKET": str(address),
                "CHROMIUM_PATH": str(executable),
            }
            accepting = pipe.listen(address)
            try:
                browser = await playwright.chromium.launch(
                    executable_path=_launcher(Path(name)),
                    headless=not headed,
                    args=FLAGS,
                    env={**environment},
                    chromium_sandbox=sandbox,
                    handle_sigint=False,
                    handle_sigterm=False,
                    handle_sighup=False,
                )
                is_shell = executable.name in _SHELLS and not headed
                return ChromiumProcess(playwright, browser, pipe, await accepting, is_shell)
            finally:
                accepting.cancel()
                await asyncio.gather(accepting, return_exceptions=True)
    except BaseException as error:
        pipe.close()
        await asyncio.shield(playwright.stop())
        if not isinstance(error, Error):
            raise
        raise Fault(
            "surface_lost", f"{executable} did not start: {_reason(error.message)}"
        ) from None


def _reason(log: str) -> str:
    if _NO_SANDBOX.search(log):
        return (
            "it has no usable sandbox. Allow unprivileged user namespaces, or install Chromium's "
            "setuid helper (Debian: chromium-sandbox). To run without a sandbox, set "
            "DESKHAND_BROWSER_SANDBOX=false."
        )
    said = [line.partition("[err]")[2].strip() for line in log.splitlines()]
    return " ".join(list(dict.fromkeys(filter(None, said)))[-3:]) or log.splitlines()[0]


def _socket_parent() -> str:
    """A Unix socket's whole path must fit in 104 bytes on macOS, and in 108 on Linux."""
    usual = tempfile.gettempdir()
    return usual if len(os.fsencode(usual)) <= 75 else "/tmp"


def _launcher(folder: Path) -> Path:
    script = _HERE / "launch.sh"
    if os.access(script, os.X_OK):
        return script
    # Some installers drop the permission.
    copy = Path(shutil.copy(script, folder))
    copy.chmod(0o700)
    return copy


async def _start_driver() -> "Playwright":
    from playwright.async_api import async_playwright

    # The environment is the only way to give the driver an option. Playwright can't start it in a
    # process group of its own, and Node resets the signals that its parent ignores or blocks.
    option = f"--require {json.dumps(str(_HERE / 'driver.js'), ensure_ascii=False)}"
    before = os.environ.get("NODE_OPTIONS")
    os.environ["NODE_OPTIONS"] = option
    try:
        return await async_playwright().start()
    finally:
        if before is None or before == option:
            os.environ.pop("NODE_OPTIONS", None)
        else:
            os.environ["NODE_OPTIONS"] = before
