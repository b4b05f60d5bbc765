"""The bytes of evidence that a committing run leaves."""

import shutil
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from .app_flows import AddUser
from .flows import CreateSubAccount, Flow
from .queued import outputs_of, queued
from .race import check
from .report import spread, table

_LISTED_USERS = 20


def evidence(
    runs: Annotated[int, typer.Option(min=1)] = 5,
    keep: Annotated[Path | None, typer.Option(help="Copy a run of each flow to here.")] = None,
) -> None:
    """Evidence per committing run, on bare pages and on a page that lists 20 rows."""
    bare, listing = CreateSubAccount(), AddUser()
    with bare.app:
        rows = [["bare pages: the demo credit union", *_sizes(bare, runs, keep)]]
    with listing.app as wiki:
        for user in listing.rows(_LISTED_USERS):
            wiki.add_user(user["login"], user["name"], user["mail"], user["groups"])
        rows.append(["20 rows: DokuWiki's user manager", *_sizes(listing, runs, keep)])
    table(
        f"KB of evidence per committing run; median (lowest to highest) of {runs}.",
        ["pages", "screenshots", "other files", "all"],
        rows,
    )


def _sizes(flow: Flow, runs: int, keep: Path | None) -> list[str]:
    with queued(flow, concurrency=1) as queue:
        queue(flow.rows(1))  # this run logs in
        rows = flow.rows(runs)
        results = queue.results(rows)
        check(flow, rows, outputs_of(results))
        folders = [Path(result.evidence or "") for result in results]
        totals, pictures = ([_kb(folder, glob) for folder in folders] for glob in ("*", "*.png"))
        if keep:
            shutil.copytree(folders[0], keep / flow.capability_id, dirs_exist_ok=True)
    others = median(total - part for total, part in zip(totals, pictures, strict=True))
    return [f"{median(pictures):.1f}", f"{others:.1f}", spread(totals)]


def _kb(folder: Path, glob: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(glob)) / 1000
