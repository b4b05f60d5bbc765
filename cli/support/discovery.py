"""The work behind `discover`, `record` and `repair`: here or on a worker, and what is printed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import typer

from ...capabilities.errors import InputError, UsageError
from ...capabilities.loading.load import check_pair, load_capability
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.model.targets import Target
from ...capabilities.runs.result import Result
from ...capabilities.secrets import Secrets
from ...capabilities.settings import Settings, load_settings
from ...jobs.discovery.compile.input_types import typed_samples
from ...jobs.discovery.compile.output import check_destination, diff, draft_path, write_capability
from ...jobs.discovery.login.profile_text import add_refusal
from ...jobs.discovery.request import DiscoveryRequest, checked, repair_request
from . import options
from .summary import exit_with, print_result
from .terminal import say, say_json

if TYPE_CHECKING:
    from ...jobs.client.client import Client
    from ...jobs.client.handles import Run


class DiscoveryResult(NamedTuple):
    """How a discovery ended, the capability if it was proven, and the tokens used."""

    result: Result
    capability: Capability | None
    tokens: int = 0
    draft: Capability | None = None
    refusal: Target | None = None


def settings_with(
    planner: str | None = None, command: str | None = None, *, queue: bool = False
) -> Settings:
    if command and queue:
        raise UsageError("A worker runs only its own DESKHAND_PLANNER_COMMAND, not --command.")
    if command and planner not in (None, "command"):
        raise UsageError("--command goes with --planner command.")
    given = {"planner": "command" if command else planner, "planner_command": command}
    return load_settings().model_copy(update={k: v for k, v in given.items() if v})


def samples(
    inputs: Mapping[str, object],
    prove: list[str] | None,
    outcomes: list[str] | None,
    sensitive: list[str] | None,
    types: list[str] | None,
) -> dict[str, object]:
    outcome_inputs: dict[str, list[str]] = {}
    for outcome in outcomes or ():
        name, colon, pair = outcome.partition(":")
        if not colon or "=" in name:
            raise InputError("An outcome is written as NAME:INPUT=VALUE.")
        outcome_inputs.setdefault(name.strip(), []).append(pair)
    return typed_samples(
        inputs,
        options.gather_inputs(prove, None),
        {name: options.gather_inputs(pairs, None) for name, pairs in outcome_inputs.items()},
        sensitive=sensitive or (),
        types={name: str(kind) for name, kind in options.gather_inputs(types, None).items()},
    )


def load_draft(file: Path | None) -> Capability | None:
    draft = file and load_capability(file)
    if draft and not (draft.provenance and draft.provenance.draft):
        raise UsageError(f"--continue: {file} is no draft. To mend it, use deskhand repair.")
    return draft


def build_request(typed: Mapping[str, object], out: Path, **given: object) -> DiscoveryRequest:
    check_destination(out)
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", out.stem).strip("-._")[:100] or "discovered"
    return checked(
        DiscoveryRequest, {"id": name, **typed, **{k: v for k, v in given.items() if v is not None}}
    )


def discover_locally(
    request: DiscoveryRequest,
    profile: AppProfile,
    settings: Settings,
    *,
    approved: bool,
    headed: bool,
) -> DiscoveryResult:
    from ...jobs.discovery.local import LocalDiscovery, job_for
    from ...jobs.discovery.planners.by_name import planner_for
    from .foreground import run_in_foreground

    planner = planner_for(request, profile, settings)
    runs: list[LocalDiscovery] = []

    def make(*given: Any, **named: Any) -> LocalDiscovery:
        runs.append(LocalDiscovery(*given, **named, request=request, planner=lambda: planner))
        return runs[0]

    job = job_for(request, profile, Secrets(profile))
    result = run_in_foreground(job, None, approved=approved, headed=headed, video=False, make=make)
    run = runs[0]
    return DiscoveryResult(result, run.capability, planner.usage.total, run.draft, run.refusal)


def discover_on_worker(
    request: DiscoveryRequest, profile: AppProfile, settings: Settings, *, approved: bool
) -> DiscoveryResult:
    from ...jobs.client.client import Client
    from ...jobs.discovery.fleet.tasks import Tasks

    with Client(settings) as client:
        published = {known.app: known for known in client.broker.registry.profiles()}
        if (known := published.get(profile.app)) is None:
            client.publish(profile)
        # The fleet's limit on sessions stands, and has no bearing on what is learned.
        elif known.model_copy(update={"max_sessions": profile.max_sessions}) != profile:
            raise UsageError(
                f'The workers have another profile for "{profile.app}". Publish this one first.'
            )
        tasks = Tasks(client.broker)
        run = tasks.queue(request, profile.app, by=None)
        result = _wait_for_run(client, run, profile.surface, approved=approved)
        tokens = [e.detail for e in run.events() if e.kind == "tokens"]
        used = sum(n for detail in tokens for n in detail.values() if isinstance(n, int))
        made = tasks.product(run.id)
        if made and made.provenance and made.provenance.draft:
            return DiscoveryResult(result, None, used, made)
        return DiscoveryResult(result, made if result.status == "success" else None, used)


def _wait_for_run(client: "Client", run: "Run", surface: str, *, approved: bool = False) -> Result:
    from ...broker.errors import Conflict

    if not any(f"discover.{surface}" in w.queues for w in client.broker.fleet.workers()):
        say(f"No worker takes discovery jobs. Start one: deskhand worker {surface}", err=True)
    say(f"Queued as run {run.id}.", err=True)
    while not (result := run.wait(until=("waiting_approval", "waiting_operator"))).finished:
        approval = result.approval
        if approval and approved:
            roles = ("admin", *approval.roles)
            try:
                client.broker.approvals.decide(run.id, True, approval.digest, "--commit", roles)
            except Conflict:
                continue
        elif approval:
            say(f"It waits in the console for approval to {approval.action}.", err=True)
        elif result.handoff:
            say(f"It waits in the console for a person: {result.handoff.reason}", err=True)
        run.wait(until=("running", "queued"))
    return result


def report_and_exit(
    learned: DiscoveryResult,
    out: Path,
    as_json: bool,
    changes: str | None = None,
    app_file: Path | None = None,
) -> NoReturn:
    result, capability, tokens, draft, refusal = learned
    made = capability and capability.provenance
    if capability:
        write_capability(capability, out)
    elif draft:
        write_capability(draft, draft_path(out))
    added = bool(refusal and app_file and add_refusal(app_file, refusal))
    if as_json:
        more = {"file": capability and str(out), "review": made and made.review, "tokens": tokens}
        more |= {
            "draft": draft and str(draft_path(out)),
        }
        say_json(result.model_dump(mode="json") | more | ({"diff": changes} if changes else {}))
    elif capability and made:
        if changes:
            say(changes)
        say(f"Wrote {out}: {len(capability.steps)} steps, proven by a {made.proof}.")
        for line in made.review:
            say(f"  review: {line}")
        if result.written == "unknown":
            say("  If a step that is no commit writes, the proof wrote too: use --writes NAME.")
        elif result.written != "none":
            say("  The task was done once, so the app now holds that write.")
    else:
        print_result(result, False)
        say(f"{out} was not written.")
        if draft:
            _say_how_to_continue(draft, draft_path(out))
    if added and not as_json:
        say(f"Set refusal in {app_file}, so that a refused form is reported in the app's words.")
    if tokens and not as_json:
        say(f"The planner used {tokens:,} tokens.")
    exit_with(result)


def _say_how_to_continue(draft: Capability, file: Path) -> None:
    say(f"The steps that worked are in {file}. To go on from them, add --continue {file}")
    if draft.commits and draft.provenance and draft.provenance.draft == "unfinished":
        say("  Its write was made, and going on makes it again: give other values with -i.")


def repair_file(
    file: Path,
    where: tuple[str | None, Path | None],
    inputs: Mapping[str, object],
    prove: Mapping[str, object],
    choices: Mapping[str, object],
    settings: Settings,
    out: Path,
    as_json: bool,
) -> NoReturn:
    check_destination(out)
    old = load_capability(file)
    profile = options.profile_from(*where, old.app)
    check_pair(old, profile)
    request = repair_request(old, inputs, prove, choices)
    learned = discover_locally(request, profile, settings, approved=False, headed=False)
    report_and_exit(learned, out, as_json, learned.capability and diff(old, learned.capability))


def repair_published(
    what: str,
    inputs: Mapping[str, object],
    prove: Mapping[str, object],
    choices: Mapping[str, object],
    settings: Settings,
    as_json: bool,
) -> NoReturn:
    from ...jobs.client.client import Client
    from ...jobs.discovery.repair.offers import Repairs

    with Client(settings) as client:
        repairs = Repairs(client.broker)
        if re.fullmatch(r"[0-9a-f]{20}", what):
            run = repairs.of_run(what, inputs, prove, choices, by=None)
        else:
            run = repairs.of_capability(what, None, inputs, prove, choices, by=None)
        result = _wait_for_run(
            client, run, client.broker.registry.profile(run.result().app).surface
        )
        if result.status != "success":
            print_result(result, as_json)
            exit_with(result)
        offer = repairs.offer(run.id)
    if as_json:
        say_json(offer.model_dump(mode="json", exclude={"mended"}))
    else:
        say(offer.diff)
        say(f"Proven, and on offer. To make it current: deskhand repairs --approve {offer.id}")
    raise typer.Exit
