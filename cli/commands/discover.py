"""Commands that learn or repair a capability: `discover`, `record`, `mcp` and `repair`."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...capabilities.errors import UsageError
from ..support import options
from ..support.terminal import say, say_json, say_table

app = typer.Typer()

Goal = Annotated[
    str, typer.Option(metavar="TEXT", help='The task in plain words, with "the text at its end".')
]
Out = Annotated[Path, typer.Option(metavar="FILE", help="Where to write the proven capability.")]
Entry = Annotated[str | None, typer.Option(metavar="PATH", help="The page to start at.")]
Prove = Annotated[
    list[str] | None, typer.Option(metavar="K=V", help="Another value, for the proof. Repeatable.")
]
Id = Annotated[str | None, typer.Option("--id", help="The capability's id; else the file's name.")]
Sensitive = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="An input to keep out of logs. Repeatable.")
]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="NAME=TYPE", help="An input's type, such as file. Repeatable."),
]
Outputs = Annotated[
    list[str] | None, typer.Option("--output", metavar="NAME", help="A value to read. Repeatable.")
]
Outcomes = Annotated[
    list[str] | None,
    typer.Option(
        "--outcome", metavar="NAME:K=V", help="An input that the app refuses. Repeatable."
    ),
]
Key = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT", help="An input that identifies the record. Repeatable."),
]
Search = Annotated[
    str | None, typer.Option(metavar="PATH", help="The page that lists or searches for the record.")
]
Draft = Annotated[
    Path | None, typer.Option("--continue", metavar="FILE", help="A failed discovery's draft.")
]
Harmless = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A control that only looks like a write. Repeatable."),
]
Writes = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A control that writes, whatever its name. Repeatable."),
]
PlannerOption = Annotated[
    Literal["openai", "azure", "rules", "command", "local"] | None,
    typer.Option(help="Who decides the steps; else DESKHAND_PLANNER, else rules."),
]
ModelOption = Annotated[str | None, typer.Option(help="For openai and azure; else OPENAI_MODEL.")]
Command = Annotated[
    str | None, typer.Option(help="The program for --planner command, with its arguments.")
]
Commit = Annotated[bool, typer.Option("--commit", help="Approve its writes. Overrides no deny.")]
Headed = Annotated[bool, typer.Option("--headed", help="Show the browser, and ask here for help.")]


@app.command(
    epilog="Example: deskhand discover --goal 'Add an order, until \"Saved\"' --app app.yaml "
    "-i number=A-1 --prove number=A-2 --commit --out add-order.yaml"
)
def discover(
    goal: Goal,
    out: Out,
    base_url: options.BaseUrl = None,
    app_file: options.AppFile = None,
    entry: Entry = None,
    pairs: options.InputPairs = None,
    inputs: options.InputsJson = None,
    prove: Prove = None,
    name: Id = None,
    sensitive: Sensitive = None,
    types: Types = None,
    outputs: Outputs = None,
    outcomes: Outcomes = None,
    key: Key = None,
    search: Search = None,
    draft: Draft = None,
    harmless: Harmless = None,
    writes: Writes = None,
    planner: PlannerOption = None,
    model: ModelOption = None,
    command: Command = None,
    commit: Commit = False,
    max_steps: Annotated[int, typer.Option(min=1, max=500, help="Step limit.")] = 40,
    max_seconds: Annotated[float, typer.Option(min=1, max=86_400, help="Time limit.")] = 600,
    max_tokens: Annotated[int, typer.Option(min=1, help="The planner's token limit.")] = 200_000,
    queue: Annotated[bool, typer.Option("--queue", help="Do it on a worker.")] = False,
    headed: Headed = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Learn a capability from a goal. It is written only if it replays on other inputs."""
    from ..support import discovery

    settings = discovery.settings_with(planner, command, queue=queue)
    profile = options.profile_from(base_url, app_file, _app_name(base_url))
    request = discovery.build_request(
        discovery.samples(options.gather_inputs(pairs, inputs), prove, outcomes, sensitive, types),
        out,
        id=name,
        goal=goal,
        entry=entry,
        outputs=outputs,
        key=key,
        search=search and {"entry": search},
        draft=discovery.load_draft(draft),
        harmless=harmless,
        writes=writes,
        planner=settings.planner,
        model=model,
        limits={"steps": max_steps, "seconds": max_seconds, "tokens": max_tokens},
    )
    if queue:
        learned = discovery.discover_on_worker(request, profile, settings, approved=commit)
    else:
        learned = discovery.discover_locally(
            request, profile, settings, approved=commit, headed=headed
        )
    discovery.report_and_exit(learned, out, as_json, app_file=app_file)


@app.command(
    epilog="Example: deskhand record --goal 'Add an order' --app app.yaml -i number=A-1 "
    "--prove number=A-2 --out add-order.yaml"
)
def record(
    out: Out,
    goal: Goal = "A recorded task",
    base_url: options.BaseUrl = None,
    app_file: options.AppFile = None,
    entry: Entry = None,
    pairs: options.InputPairs = None,
    inputs: options.InputsJson = None,
    prove: Prove = None,
    name: Id = None,
    sensitive: Sensitive = None,
    types: Types = None,
    outputs: Outputs = None,
    outcomes: Outcomes = None,
    key: Key = None,
    search: Search = None,
    draft: Draft = None,
    harmless: Harmless = None,
    writes: Writes = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Learn a capability from you: do the task once in a browser, with the values of -i."""
    from ..support import discovery

    profile = options.profile_from(base_url, app_file, _app_name(base_url))
    request = discovery.build_request(
        discovery.samples(options.gather_inputs(pairs, inputs), prove, outcomes, sensitive, types),
        out,
        mode="record",
        id=name,
        goal=goal,
        entry=entry,
        outputs=outputs,
        key=key,
        search=search and {"entry": search},
        draft=discovery.load_draft(draft),
        harmless=harmless,
        writes=writes,
    )
    with_long_timeout = profile.model_copy(update={"handoff_timeout_s": 3600})
    # The person makes each write themselves, so none needs approval.
    learned = discovery.discover_locally(
        request, with_long_timeout, discovery.settings_with(), approved=True, headed=True
    )
    discovery.report_and_exit(learned, out, as_json, app_file=app_file)


@app.command(epilog="Example: deskhand mcp --app app.yaml --out capabilities")
def mcp(
    app_files: Annotated[
        list[Path] | None,
        typer.Option("--app", metavar="FILE", help="An app that the agent may learn. Repeatable."),
    ] = None,
    base_url: options.BaseUrl = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where proven capabilities are written.")
    ] = None,
    commit: Commit = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Publish what is proven, if its id is new.")
    ] = False,
) -> None:
    """Serve an outside agent over stdio: guided discovery, and each published capability."""
    import asyncio

    from ...capabilities.loading.load import load_profile
    from ...capabilities.settings import load_settings

    try:
        from ...jobs.discovery.mcp.server import serve
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("mcp"):
            raise
        raise UsageError("This command needs: pip install 'deskhand[discovery]'") from None
    from ...jobs.discovery.mcp.guided import GuideOptions

    profiles = [load_profile(file) for file in app_files or ()]
    if base_url:
        profiles.append(options.profile_from(base_url, None, _app_name(base_url)))
    try:
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--out: the folder {out} can't be made: {error.strerror}.") from None
    asyncio.run(serve(load_settings(), GuideOptions(tuple(profiles), out, commit, publish)))


@app.command(epilog="Example: deskhand repair 3f2a9c0d1e4b5a6c7d8e")
def repair(
    what: Annotated[
        str,
        typer.Argument(metavar="RUN|ID|FILE", help="A run that broke, or a capability with -i."),
    ],
    pairs: options.InputPairs = None,
    inputs: options.InputsJson = None,
    prove: Prove = None,
    base_url: options.BaseUrl = None,
    app_file: options.AppFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a file: where its new version goes.")
    ] = None,
    harmless: Harmless = None,
    writes: Writes = None,
    planner: PlannerOption = None,
    model: ModelOption = None,
    command: Command = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Repair a broken step, prove the fix, and offer the new version as a diff."""
    from ..support import discovery

    is_file = Path(what).suffix.lower() in (".yaml", ".yml", ".json")
    settings = discovery.settings_with(planner, command, queue=not is_file)
    given, other = options.gather_inputs(pairs, inputs), options.gather_inputs(prove, None)
    choices: dict[str, object] = {"planner": settings.planner, "model": model}
    choices |= {"harmless": harmless or (), "writes": writes or ()}
    if is_file:
        if out is None:
            raise UsageError("Say where the new version goes, with --out FILE.")
        where = (base_url, app_file)
        discovery.repair_file(Path(what), where, given, other, choices, settings, out, as_json)
    elif base_url or app_file or out:
        raise UsageError("--base-url, --app and --out are for a capability's file.")
    else:
        discovery.repair_published(what, given, other, choices, settings, as_json)


@app.command(epilog="Example: deskhand repairs --approve 3f2a9c0d1e4b5a6c7d8e")
def repairs(
    show: Annotated[str | None, typer.Argument(metavar="[OFFER]", help="Print its diff.")] = None,
    approve: Annotated[
        str | None, typer.Option(metavar="OFFER", help="Publish it as the current version.")
    ] = None,
    reject: Annotated[str | None, typer.Option(metavar="OFFER", help="Turn it down.")] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """List the repairs on offer, show one, or decide on one."""
    from ...jobs.client.client import Client
    from ...jobs.discovery.repair.offers import Repairs

    if sum(choice is not None for choice in (show, approve, reject)) > 1:
        raise UsageError("Give one of OFFER, --approve and --reject.")
    with Client() as client:
        repair_offers = Repairs(client.broker)
        if decided := approve or reject:
            offers = [repair_offers.decide(decided, approved=approve is not None, by=None)]
        else:
            offers = [repair_offers.offer(show)] if show else repair_offers.offers()
    if as_json:
        listed = [offer.model_dump(mode="json", exclude={"mended"}) for offer in offers]
        say_json(listed[0] if show or approve or reject else listed)
    elif show:
        say(offers[0].diff)
    else:
        rows = [(o.id, o.capability, o.base, o.state, o.published) for o in offers]
        say_table(("OFFER", "CAPABILITY", "MENDS", "STATE", "PUBLISHED AS"), rows)


@app.command(epilog="Example: deskhand rollback add-order")
def rollback(
    capability: Annotated[str, typer.Argument(metavar="ID", help="A published capability.")],
    to: Annotated[
        int | None, typer.Option(min=1, metavar="VERSION", help="Else the one before the current.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Make an earlier version current. Runs that are already queued keep theirs."""
    from ...jobs.client.client import Client
    from ...jobs.discovery.repair.offers import Repairs

    with Client() as client:
        version = Repairs(client.broker).roll_back(capability, to, by=None)
    if as_json:
        say_json({"capability": capability, "version": version})
    else:
        say(f"{capability} is now at version {version}.")


def _app_name(base_url: str | None) -> str:
    host = re.sub(r"^\w+://([^/@]*@)?|[/?#].*", "", base_url or "")
    return re.sub(r"[^A-Za-z0-9.]+", "-", host).strip("-.")[:100] or "app"
