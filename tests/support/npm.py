"""Real widget libraries, installed from npm on first use into a cache outside the repository.

folder = npm.package("sortablejs")          # its files
tags = npm.serve(site, "sortablejs/Sortable.min.js")   # <script> and <link> tags for a page
"""

import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

from .site import Reply, Site

VERSIONS = {
    "@codemirror/state": "6.4.1",
    "@codemirror/view": "6.26.3",
    "ace-builds": "1.36.5",
    "ag-grid-community": "32.3.9",
    "choices.js": "11.1.0",
    "codemirror": "5.65.20",
    "datatables.net": "2.1.8",
    "datatables.net-dt": "2.1.8",
    "datatables.net-scroller": "2.4.3",
    "jquery": "3.7.1",
    "jspreadsheet-ce": "4.15.0",
    "jsuites": "5.8.3",
    "quill": "2.0.3",
    "sortablejs": "1.15.6",
    "style-mod": "4.1.2",
    "tabulator-tables": "6.3.1",
    "tom-select": "2.4.3",
    "w3c-keyname": "2.2.8",
}

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deskhand-tests" / "npm"
_KINDS = {
    ".js": ("text/javascript", '<script src="{}"></script>'),
    ".css": ("text/css", '<link rel=stylesheet href="{}">'),
}


def package(name: str, version: str | None = None) -> Path:
    """The folder of a package, without its dependencies. None of its scripts is run."""
    spec = f"{name}@{version or VERSIONS[name]}"
    home = _CACHE / spec.replace("/", "+")
    _CACHE.mkdir(parents=True, exist_ok=True)
    with Path(f"{home}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not home.exists():
            partial = Path(f"{home}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            _run(["npm", "pack", "--ignore-scripts", "--loglevel=error", spec], partial)
            _run(["tar", "-xzf", next(partial.glob("*.tgz")).name, "--strip-components=1"], partial)
            partial.rename(home)
    return home


def serve(site: Site, *files: str) -> str:
    """Serve each `PACKAGE/PATH` under `/npm/`. Returns the tags that load them, in order."""
    tags = []
    for file in files:
        name = _package_of(file)
        path = package(name) / file.removeprefix(f"{name}/")
        kind, tag = _KINDS[path.suffix]
        headers = {"Content-Type": f"{kind}; charset=utf-8"}
        site.pages[f"/npm/{file}"] = Reply(path.read_bytes(), headers=headers)
        tags.append(tag.format(f"/npm/{file}"))
    return "".join(tags)


def import_map(site: Site, *files: str) -> str:
    """Serve each `PACKAGE/PATH`. Returns the tag by which a module imports it as `PACKAGE`."""
    serve(site, *files)
    imports = {_package_of(file): f"/npm/{file}" for file in files}
    return f"<script type=importmap>{json.dumps({'imports': imports})}</script>"


def _package_of(file: str) -> str:
    return next(name for name in VERSIONS if file.startswith(f"{name}/"))


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{' '.join(command)} failed: {done.stderr}"
