"""`deskhand run`: one replay in this process."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ...capabilities.errors import UsageError
from ..support import options
from ..support.summary import exit_with, print_result
from ..support.terminal import say


def run(
    file: Annotated[Path, typer.Argument(help="The capability.")],
    pairs: options.InputPairs = None,
    inputs: options.InputsJson = None,
    base_url: options.BaseUrl = None,
    app_file: options.AppFile = None,
    commit: Annotated[
        bool, typer.Option("--commit", help="Approve what needs approval. Overrides no deny.")
    ] = False,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Stop before the first commit.")
    ] = False,
    headed: Annotated[
        bool, typer.Option("--headed", help="Show the browser, and ask here for a handoff.")
    ] = False,
    step: Annotated[
        bool,
        typer.Option("--step", help="Pause before each step and at a failure, to try locators."),
    ] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new or empty folder for the evidence.")
    ] = None,
    screenshots: Annotated[
        bool, typer.Option("--screenshots", help="Take a screenshot after every step.")
    ] = False,
    video: Annotated[
        bool, typer.Option("--video", help="Record a video. It can't be masked.")
    ] = False,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="T", help="For policy. Repeatable.")
    ] = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Replay a capability once, in this process, with no services."""
    # Collect garbage seldom: most of what one run allocates is imported modules.
    gc.set_threshold(100_000)

    from ...capabilities.loading.load import load_capability
    from ...capabilities.loading.pairing import check_pair
    from ...capabilities.secrets import Secrets
    from ...capabilities.values.convert import Conventions, parse_inputs
    from ...jobs.replay.job import Job

    if commit and rehearse:
        raise UsageError("--commit and --rehearse exclude each other.")
    capability = load_capability(file)
    profile = options.profile_from(base_url, app_file, capability.app)
    check_pair(capability, profile)
    raw = options.gather_inputs(pairs, inputs)
    values = parse_inputs(capability.inputs, raw, conventions=Conventions(date_order, decimal))
    job = Job(
        capability, profile, values, Secrets(profile), rehearse, (*(tags or ()),), screenshots
    )

    if step:
        from ..support.stepping import StepPrompt

        job = replace(job, debugger=StepPrompt())

    from ..support.foreground import run_in_foreground

    result = run_in_foreground(job, out, approved=commit, headed=headed, video=video)
    if result.evidence is None:
        say("The evidence could not be written. The result is still valid.", err=True)
    print_result(result, as_json)
    exit_with(result)
