"""`deskhand connect`: from an app's address to a profile whose login has been tried."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...capabilities.errors import UsageError
from ..support.options import JsonFlag
from ..support.terminal import say, say_json

if TYPE_CHECKING:
    from ...capabilities.model.profile import AppProfile
    from ...capabilities.settings import Settings

app = typer.Typer()


@app.command(
    epilog="Example: deskhand connect https://shop.example.com --user robot "
    "--password-env SHOP_PASSWORD --out app.yaml"
)
def connect(
    url: Annotated[str, typer.Argument(help="The app's address, or that of its login page.")],
    user: Annotated[str, typer.Option(metavar="NAME", help="Whom to log in as.")],
    password_env: Annotated[
        str, typer.Option(metavar="VARIABLE", help="The variable that holds the password.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path(
        "app.yaml"
    ),
    name: Annotated[str | None, typer.Option(help="The app's name; else from its host.")] = None,
    totp_env: Annotated[
        str | None,
        typer.Option(metavar="VARIABLE", help="The variable that holds a one-time code's seed."),
    ] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option("--origin", metavar="URL", help="Another origin that the login uses."),
    ] = None,
    allow_writes: Annotated[
        bool, typer.Option("--allow-writes", help="Let commits run with no approval.")
    ] = False,
    skip_refusal: Annotated[
        bool,
        typer.Option("--skip-refusal", help="Make no failed login to see where errors appear."),
    ] = False,
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find an app's login, try it, and write the app's profile."""
    import asyncio

    from ...jobs.discovery.compile.output import check_destination
    from ...jobs.discovery.login.new_profile import bare_profile
    from ...jobs.discovery.login.profile_text import commented, split_address

    check_destination(out)
    if out.exists():
        raise UsageError(f"--out: {out} is there already. Remove it, or name another file.")
    base_url, entry = split_address(url)
    profile = bare_profile(
        base_url, name, password_env, totp_env, origins or (), allow_writes=allow_writes
    )
    profile = asyncio.run(
        _with_login(profile, user, entry, headed=headed, refusal=not skip_refusal)
    )
    try:
        out.write_text(commented(profile), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{out} can't be written: {error.strerror}.") from None
    if as_json:
        say_json({"file": str(out), "app": profile.app, "base_url": base_url})
    else:
        say(f'Logged in to {base_url}, and wrote {out} for the app "{profile.app}".')
        if profile.refusal is None and not skip_refusal:
            say(
                "It did not find where the app shows its errors. discover --outcome can learn that."
            )
        say(f"Next: deskhand discover --app {out} --goal ...")


async def _with_login(
    bare: "AppProfile", user: str, entry: str, *, headed: bool, refusal: bool
) -> "AppProfile":
    from ...capabilities.runs.result import Fault
    from ...capabilities.secrets import Secrets
    from ...capabilities.settings import load_settings
    from ...jobs.discovery.login.connect import with_login
    from ...surfaces.local import LocalOptions, local_sessions

    secrets = Secrets(bare)
    try:
        secrets.check()
    except Fault as fault:
        raise UsageError(str(fault)) from None
    sessions = local_sessions(bare, secrets, LocalOptions(load_settings().browser, headed))
    sessions.check()
    try:
        return await with_login(bare, secrets, sessions.open, user, entry, refusal=refusal)
    except Fault as fault:
        if fault.code == "policy_denied":
            raise Fault(fault.code, f"{fault} If you trust it, add it with --origin.") from None
        raise
    finally:
        await sessions.close()


def login_findings(
    file: Path, settings: "Settings"
) -> Iterator[tuple[Literal["ok", "warning"], str]]:
    """For `deskhand doctor --app`. A login that fails raises its fault."""
    import asyncio

    from ...capabilities.loading.load import load_profile
    from ...capabilities.secrets import Secrets
    from ...jobs.discovery.login.check import logs_in
    from ...surfaces.local import LocalOptions, local_sessions

    profile = load_profile(file)
    secrets = Secrets(profile)
    secrets.check()
    sessions = local_sessions(profile, secrets, LocalOptions(settings.browser))
    sessions.check()

    async def try_it() -> bool:
        try:
            async with sessions.open() as surface:
                return await logs_in(profile, secrets, surface)
        finally:
            await sessions.close()

    if asyncio.run(try_it()):
        yield "ok", f'The app "{profile.app}" accepts the login.'
    elif profile.login is None:
        yield "ok", f'The app "{profile.app}" answers. The profile has no login.'
    else:
        yield "warning", 'The login was not tried: "login.when" does not hold on the first screen.'
