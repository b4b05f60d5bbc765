"""`deskhand test`: a capability's cases, run in this process."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...capabilities.errors import InputError, UsageError
from ..support import options
from ..support.terminal import say, say_json

if TYPE_CHECKING:
    from ...capabilities.model.base import Values
    from ...capabilities.model.capability import Capability
    from ...capabilities.model.cases import Cases

app = typer.Typer()


@app.command("test", epilog="Example: deskhand test add-order.cases.yaml --junit report.xml")
def run_cases(
    file: Annotated[
        Path, typer.Argument(help="The cases, or a capability with NAME.cases.yaml beside it.")
    ],
    base_url: options.BaseUrl = None,
    app_file: options.AppFile = None,
    commit: Annotated[
        bool, typer.Option("--commit", help="Really write. Otherwise each case is a rehearsal.")
    ] = False,
    junit_file: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Write a JUnit XML report.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Run a capability's cases and compare the results. Exits with 1 if one fails or none ran."""
    from ...capabilities.loading.load import check_pair, load_capability, load_cases
    from ...capabilities.secrets import Secrets
    from ...jobs.local.cases import CaseReport, judge, junit
    from ...jobs.replay.job import Job
    from ..support.foreground import run_in_foreground

    beside = file.with_name(f"{file.stem}.cases.yaml")
    file = beside if beside.is_file() else file
    suite = load_cases(file)
    capability = load_capability(file.parent / suite.capability)
    if suite.app and not (base_url or app_file):
        app_file = file.parent / suite.app
    profile = options.profile_from(base_url, app_file, capability.app)
    check_pair(capability, profile)
    if junit_file and not junit_file.parent.is_dir():
        raise UsageError(f"--junit: there is no folder {junit_file.parent}.")
    reports: list[CaseReport] = []
    for case, inputs in zip(suite.cases, _inputs(suite, capability, file), strict=True):
        rehearse = not commit or case.expect.status == "rehearsed"
        job = Job(capability, profile, inputs, Secrets(profile), rehearse)
        result = run_in_foreground(job, None, approved=not rehearse, headed=False, video=False)
        reports.append(report := judge(capability, case, result, rehearsal=rehearse))
        if not as_json:
            say(f"{report.verdict:8}{report.name}{': ' * bool(report.detail)}{report.detail}")
        if result.status == "aborted":
            break
    verdicts = [report.verdict for report in reports]
    if junit_file:
        junit_file.write_bytes(junit(capability.id, reports))
    if as_json:
        keys = ("name", "verdict", "detail")
        say_json([{k: getattr(r, k) for k in keys} | {"run_id": r.result.run_id} for r in reports])
    else:
        say(", ".join(f"{verdicts.count(v)} {v}" for v in ("passed", "failed", "skipped")))
    raise typer.Exit(0 if "passed" in verdicts and "failed" not in verdicts else 1)


def _inputs(suite: "Cases", capability: "Capability", file: Path) -> list["Values"]:
    """Of every case, so that a fault in the last is found before the first has written."""
    from contextlib import chdir

    from ...capabilities.values.convert import parse_inputs
    from ...jobs.local.cases import expected_outputs

    parsed: list[Values] = []
    problems: list[str] = []
    with chdir(file.parent):
        for case in suite.cases:
            try:
                expected_outputs(capability, case)
                parsed.append(parse_inputs(capability.inputs, case.inputs))
            except InputError as error:
                problems += [f'{file}: case "{case.name}": {each}' for each in error.problems]
    if problems:
        raise UsageError(problems)
    return parsed
