"""The console's process, its users and its webhooks."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.options import JsonFlag
from ..support.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from ...broker.store import Store

app = typer.Typer()
users = typer.Typer(help="Who may use the console and the HTTP API.", no_args_is_help=True)
webhooks = typer.Typer(help="Addresses that are told about runs.", no_args_is_help=True)
app.add_typer(users, name="user")
app.add_typer(webhooks, name="webhook")

Name = Annotated[str, typer.Argument(help="The name that the audit record shows.")]


class WebhookEvent(StrEnum):
    """The choices of `webhook add --event`."""

    FINISHED = "run.finished"
    NEEDS_PERSON = "run.needs_person"
    BATCH_FINISHED = "batch.finished"


@app.command(epilog="Example: deskhand console --port 8400")
def console(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8400,
) -> None:
    """Run the console: the pages, the HTTP API and the webhooks.

    The token in DESKHAND_TOKEN signs in as the user "admin".
    """
    from ...capabilities.settings import load_settings
    from ...console.server import serve

    serve(load_settings(), host, port)


@users.command("add", epilog="Example: deskhand user add dana --role operator --role supervisor")
def add_user(
    name: Name,
    role: Annotated[
        list[str],
        typer.Option(help="viewer, submitter, operator, admin, or one that a policy names."),
    ],
    capabilities: Annotated[
        list[str] | None,
        typer.Option("--capability", metavar="GLOB", help="Reach only these. Repeatable."),
    ] = None,
    apps: Annotated[
        list[str] | None,
        typer.Option("--app", metavar="NAME", help="Reach only this app. Repeatable."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a user, and print their token. It can't be shown again."""
    from ...broker.accounts.users import Users

    roles = [each.strip() for given in role for each in given.split(",")]
    with _store() as store:
        token = Users(store).add(name, roles, capabilities=capabilities or (), apps=apps or ())
    if as_json:
        say_json({"name": name, "roles": roles, "token": token})
    else:
        say(token)


@users.command("list", epilog="Example: deskhand user list")
def list_users(as_json: JsonFlag = False) -> None:
    """List the users and their roles."""
    from ...broker.accounts.users import Users

    with _store() as store:
        found = Users(store).all()
    if as_json:
        say_json([user.model_dump(mode="json") for user in found])
    else:
        rows = (
            (user.name, *map(", ".join, (user.roles, user.capabilities, user.apps)))
            for user in found
        )
        say_table(("NAME", "ROLES", "ONLY CAPABILITIES", "ONLY APPS"), rows)


@users.command("revoke", epilog="Example: deskhand user revoke dana")
def revoke_user(name: Name) -> None:
    """Remove a user. Their token, sign-ins and live views stop working."""
    from ...broker.accounts.users import Users

    with _store() as store:
        Users(store).revoke(name)
    say(f"Revoked {name}.")


@webhooks.command("add", epilog="Example: deskhand webhook add https://example.com/hooks/deskhand")
def add_webhook(
    url: Annotated[str, typer.Argument(help="Where the console posts each event.")],
    event: Annotated[
        list[WebhookEvent] | None, typer.Option(help="What to send.", show_default="both")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a webhook, and print the secret that signs its messages. It can't be shown again."""
    from ...broker.accounts.webhooks import Webhooks

    with _store() as store:
        hook = Webhooks(store).add(url, [each.value for each in event or ()])
    if as_json:
        say_json({"id": hook.webhook.id, "secret": hook.secret})
    else:
        say(hook.secret)


@webhooks.command("list", epilog="Example: deskhand webhook list")
def list_webhooks(as_json: JsonFlag = False) -> None:
    """List the webhooks, each with its last answer."""
    from ...broker.accounts.webhooks import Webhooks

    with _store() as store:
        found = Webhooks(store).all()
    if as_json:
        say_json([hook.model_dump(mode="json") for hook in found])
    else:
        rows = ((hook.id, hook.url, ", ".join(hook.events), hook.last_answer) for hook in found)
        say_table(("ID", "URL", "EVENTS", "LAST ANSWER"), rows)


@webhooks.command("remove", epilog="Example: deskhand webhook remove 5f0c9a1e7b3d2c4a8e61")
def remove_webhook(
    webhook: Annotated[str, typer.Argument(help="Its id, from `deskhand webhook list`.")],
) -> None:
    """Remove a webhook, and drop its unsent messages."""
    from ...broker.accounts.webhooks import Webhooks

    with _store() as store:
        Webhooks(store).remove(webhook)
    say(f"Removed {webhook}.")


@contextmanager
def _store() -> Generator["Store"]:
    from ...broker.store import Store
    from ...capabilities.settings import load_settings

    with closing(Store(load_settings())) as store:
        yield store
