"""Whether this machine can drive a desktop, for `deskhand doctor`. It sends no input."""

import importlib
import importlib.metadata
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from ...capabilities.errors import UsageError
from .find.vision import model_name
from .machine import Machine
from .settings import DesktopSettings
from .system.protocol import AppBusy

Finding = tuple[Literal["ok", "warning", "problem"], str]


async def run_checks(settings: DesktopSettings) -> list[Finding]:
    findings: list[Finding] = [*_tools(settings), *_permissions()]
    try:
        with closing(Machine(settings)) as machine:
            findings += await machine.call(lambda: [*_display(machine)])
            if machine.vision and settings.vision_url:
                await machine.vision.load()
    except UsageError as error:
        known = {text for _, text in findings}
        findings.extend(("problem", text) for text in error.problems if text not in known)
        if settings.vision_url:
            return findings
    return [*findings, _model(settings)]


def _tools(settings: DesktopSettings) -> Iterator[Finding]:
    builds = sorted({*importlib.metadata.packages_distributions().get("cv2", ())})
    if len(builds) > 1:
        both = " and ".join(builds)
        yield "warning", f"{both} overwrite each other's files. Remove both, and install one."
    if sys.platform != "darwin" and not shutil.which("xclip"):
        yield "problem", "xclip is missing, so no field can be read by copying. Install it."
    try:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
    except OSError:
        yield "problem", "Tesseract is missing, so there is no OCR. Install it."
        return
    if missing := set(settings.ocr_language.split("+")) - set(listed.stdout.split()):
        yield "problem", f"Tesseract has no data for {', '.join(sorted(missing))}. Install it."
    else:
        yield "ok", f"Tesseract reads {settings.ocr_language}."


def _permissions() -> Iterator[Finding]:
    if sys.platform == "darwin":
        from .system.mac.quartz import display_problem, missing_permissions

        missing = missing_permissions()
        for problem in filter(None, (*missing, display_problem())):
            yield "problem", problem
        if not missing:
            yield "ok", "Screen Recording and Accessibility are granted."
        yield from _as_launch_agent()


def _as_launch_agent() -> Iterator[Finding]:
    """macOS gives Terminal the local network unasked, so no check made there can tell."""
    major = platform.mac_ver()[0].partition(".")[0]
    if major.isdecimal() and int(major) >= 15 and os.environ.get("TERM"):
        advice = (
            "A LaunchAgent needs the Local Network permission to reach a Redis on this network, "
            "which can't be checked from a terminal. See docs/mac.md."
        )
        yield "warning", advice


def _display(machine: Machine) -> Iterator[Finding]:
    picture, windows = machine.system.capture(), machine.system.windows()
    size = f"{picture.box.width:g} x {picture.box.height:g} points"
    yield "ok", f"The screen is {size}, at {picture.scale:g} pixels a point."
    if os.environ.get("WAYLAND_DISPLAY"):
        yield "problem", "This is a Wayland session. Log in to an X11 one."
    front = next((window for window in windows if not window.popup), None)
    if front is None:
        yield "warning", "No window can be seen. Start the app, under a window manager."
        return
    with suppress(AppBusy):
        if machine.settings.accessibility and machine.system.tree([front]):
            yield "ok", f"{front.program}, in front, has an accessibility tree."
        else:
            yield "warning", f"{front.program}, in front, has no accessibility tree: OCR reads it."


def _model(settings: DesktopSettings) -> Finding:
    name = model_name(settings)
    if name is None:
        return "warning", 'There is no vision model, so "describe" finds nothing new.'
    if settings.vision_url:
        return "ok", f"The vision server answers at {settings.vision_url}."
    if importlib.util.find_spec("mlx_vlm") is None:
        return "problem", f"{name} needs mlx-vlm: pip install 'deskhand[vlm]'"
    hub: Any = importlib.import_module("huggingface_hub")
    try:
        folder = Path(
            name if Path(name).is_dir() else hub.snapshot_download(name, local_files_only=True)
        )
    except (OSError, ValueError):
        return "warning", f"{name} is not on this machine. The worker fetches it when it starts."
    size = sum(path.stat().st_size for path in folder.glob("*.safetensors")) / 1e9
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    if not size:
        return "problem", f"{folder} holds no weights (*.safetensors)."
    fits = size < 0.7 * memory
    return "ok" if fits else "warning", f"{name} takes {size:.1f} of {memory:.0f} GB of memory."
