"""Checking files: capabilities, app profiles and evidence."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...capabilities.errors import UsageError
from ..support.options import JsonFlag
from ..support.terminal import say, say_json


def validate(
    files: Annotated[list[Path], typer.Argument(help="Capabilities and app profiles.")],
    as_json: JsonFlag = False,
) -> None:
    """Check capabilities and app profiles, each alone and against the others."""
    from ...capabilities.loading.load import load_any
    from ...capabilities.loading.pairing import check_pair, unmatched_rule_inputs
    from ...capabilities.model.capability import Capability
    from ...capabilities.model.profile import AppProfile
    from ...capabilities.model.proofs import unproven_commits

    problems: dict[Path, list[str]] = {file: [] for file in files}
    capabilities: list[Capability] = []
    profiles: dict[Path, AppProfile] = {}
    for file, found in problems.items():
        try:
            model = load_any(file)
        except UsageError as error:
            found += error.problems
            continue
        if isinstance(model, Capability):
            capabilities.append(model)
            for warning in unproven_commits(model):
                say(f"{file}: warning: {warning}", err=True)
        else:
            profiles[file] = model
    for file, profile in profiles.items():
        under = [capability for capability in capabilities if capability.app == profile.app]
        for capability in under:
            try:
                check_pair(capability, profile)
            except UsageError as error:
                problems[file] += [f"{file}: {problem}" for problem in error.problems]
        # The input may belong to a capability that is not among these files.
        for warning in () if problems[file] else unmatched_rule_inputs(profile, under):
            say(f"{file}: warning: {warning}", err=True)
    if as_json:
        say_json([{"file": str(f), "valid": not p, "problems": p} for f, p in problems.items()])
    else:
        for file in (file for file, found in problems.items() if not found):
            say(f"{file}: valid")
    if all_problems := [problem for found in problems.values() for problem in found]:
        raise UsageError(all_problems)


def verify(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="One run's evidence.")],
    as_json: JsonFlag = False,
) -> None:
    """Check that an evidence folder is as it was sealed."""
    from ...jobs import evidence

    problems = evidence.verify(folder)
    if as_json:
        say_json({"folder": folder, "intact": not problems, "problems": problems})
    else:
        for line in problems or ["Every file matches the manifest."]:
            say(f"{folder}: {line}", err=bool(problems))
    raise typer.Exit(1 if problems else 0)


def schema(
    kind: Annotated[Literal["capability", "profile", "result"], typer.Argument()] = "capability",
) -> None:
    """Print a JSON Schema, for an editor."""
    from ...capabilities.loading.editor_schemas import json_schema

    print(json.dumps(json_schema(kind), indent=2))
