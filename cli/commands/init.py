"""`deskhand init`: a folder to start from."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ...capabilities.errors import UsageError
from ..support.terminal import say

app = typer.Typer()
_TEMPLATES = Path(__file__).parents[1] / "templates"
_IGNORED = ".deskhand/\n.env\nevidence/\n"


@app.command(epilog="Example: deskhand init orders --base-url https://erp.example.com")
def init(
    folder: Annotated[Path, typer.Argument(help="Made if it is missing.")] = Path(),
    base_url: Annotated[str, typer.Option(help="Where the app is.")] = "http://127.0.0.1:8000",
    name: Annotated[str, typer.Option("--app", help="What to call the app.")] = "my-app",
) -> None:
    """Start a project folder. It gets an app profile, a capability and editor schemas."""
    from ...capabilities.loading.editor_schemas import json_schema
    from ...capabilities.loading.load import parse_any

    files: dict[str, str] = {}
    for file in ("app.yaml", "check-page.yaml"):
        text = (_TEMPLATES / file).read_text(encoding="utf-8")
        files[file] = text.replace("@APP@", json.dumps(name)).replace("@URL@", json.dumps(base_url))
        parse_any(files[file], file)
    try:
        if taken := [str(folder / file) for file in files if (folder / file).exists()]:
            raise UsageError(f"{taken[0]} already exists. Nothing was changed.")
        for kind in ("capability", "profile"):
            files[f"schemas/{kind}.json"] = json.dumps(json_schema(kind), indent=2) + "\n"
        if not (folder / ".gitignore").exists():
            files[".gitignore"] = _IGNORED
        (folder / "schemas").mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Can't write to {folder}: {error.strerror}.") from None
    say(f"Wrote {', '.join(files)}. Try it, with words from the app's first page:")
    if folder != Path():
        say(f"  cd {shlex.quote(str(folder))}")
    say("  deskhand run check-page.yaml --app app.yaml -i words='Sign in'")
