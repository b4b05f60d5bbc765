"""`deskhand locate`, and the desktop's part of `deskhand doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...capabilities.errors import UsageError
from ..support import options
from ..support.terminal import say, say_json

if TYPE_CHECKING:
    from pydantic import JsonValue

    from ...surfaces.desktop.find.locate import Located

app = typer.Typer()


@app.command(epilog="Example: deskhand locate 'the blue plus button' --app app.yaml --out found")
def locate(
    words: Annotated[list[str], typer.Argument(help="A label, a text, or a description.")],
    app_file: options.AppFile = None,
    window: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Look only in the app with this title.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets locate.png, locate.json and crop.png.")
    ] = Path("located"),
    model_only: Annotated[
        bool, typer.Option("--model-only", help="Skip the tree, the crops and OCR.")
    ] = False,
    delay: Annotated[
        float, typer.Option(min=0, max=600, help="Seconds in which to bring the app to the front.")
    ] = 0,
    as_json: options.JsonFlag = False,
) -> None:
    """Find a control on the desktop, and click nothing. Exits with 1 unless there is just one."""
    import asyncio
    import json
    import time
    from contextlib import closing

    from ...capabilities.loading.load import load_profile
    from ...surfaces.desktop.open import needing_the_extra

    wanted = " ".join(words).strip()
    profile = app_file and load_profile(app_file)
    if not wanted:
        raise UsageError("Say what to find, as in: deskhand locate Save")
    if profile and profile.window is None:
        raise UsageError(f'{app_file} has no "window", so it is not the profile of a desktop app.')
    with needing_the_extra():
        from ...surfaces.desktop.find import locate as locating
        from ...surfaces.desktop.machine import Machine
        from ...surfaces.desktop.screen.image import encoded
        from ...surfaces.desktop.settings import load_desktop_settings

        machine = Machine(load_desktop_settings())
    name, glob = (profile.app, window or profile.window) if profile else ("", window)
    with closing(machine):
        time.sleep(delay)
        located = asyncio.run(locating.locate(machine, wanted, name, glob, model_only=model_only))
    report = _report(wanted, located, machine.timings.seconds)
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "locate.png").write_bytes(encoded(located.marked()))
        (out / "locate.json").write_text(json.dumps(report, indent=2) + "\n")
        if (crop := located.crop()) is not None:
            (out / "crop.png").write_bytes(encoded(crop))
        else:
            (out / "crop.png").unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"--out: {out} can't be written to: {error.strerror}.") from None
    if as_json:
        say_json(report)
    else:
        _tell(located, out)
    raise typer.Exit(0 if len(located.matches) == 1 else 1)


def findings() -> Iterator[tuple[Literal["ok", "warning", "problem"], str]]:
    import asyncio

    from ...surfaces.desktop.open import needing_the_extra

    with needing_the_extra():
        from ...surfaces.desktop.doctor import run_checks
        from ...surfaces.desktop.settings import load_desktop_settings

        yield from asyncio.run(run_checks(load_desktop_settings()))


def _report(words: str, located: "Located", seconds: dict[str, float]) -> "JsonValue":
    screen = located.picture.box
    matches: list[JsonValue] = [
        {
            "by": seen.by,
            "x": round(seen.box.centre.x),
            "y": round(seen.box.centre.y),
            "at": [
                round(seen.box.centre.x / screen.width, 4),
                round(seen.box.centre.y / screen.height, 4),
            ],
            "role": seen.role or None,
            "locator": locator.model_dump(exclude_none=True),
        }
        for locator, seen in located.matches
    ]
    return {
        "schema_version": 1,
        "words": words,
        "status": ("not_found", "found", "ambiguous")[min(len(matches), 2)],
        "matches": matches,
        "screen": {"width": screen.width, "height": screen.height, "scale": located.picture.scale},
        "reply": located.reply,
        "refusal": located.refusal,
        "seconds": {name: round(spent, 3) for name, spent in seconds.items()},
    }


def _tell(located: "Located", out: Path) -> None:
    for locator, seen in located.matches:
        say(f"{locator} is at {seen.box.centre.x:.0f}, {seen.box.centre.y:.0f}, by {seen.by}.")
    if len(located.matches) != 1:
        verdict = "That is ambiguous." if located.matches else "Nothing was found."
        say(f"{verdict} {located.refusal or ''}".strip())
    if located.reply is not None:
        say(f"The model said: {located.reply}")
    say(f"See {out / 'locate.png'}")
