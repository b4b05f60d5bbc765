"""Looking after a fleet: its alerts and its key."""

import typer

from ...capabilities.errors import UsageError
from ..support.terminal import say

app = typer.Typer()
alert = typer.Typer(help="Alerts by email, Slack or Teams.", no_args_is_help=True)
app.add_typer(alert, name="alert")
key = typer.Typer(help="The key that encrypts what Redis holds.", no_args_is_help=True)
app.add_typer(key, name="key")


@alert.command("test", epilog="Example: deskhand alert test")
def send_test_alert() -> None:
    """Send a test message to each address in DESKHAND_ALERT_URLS. Exits with 1 if one fails."""
    from ...capabilities.settings import load_settings
    from ...jobs.fleet.alert_channels import channels

    if not (to := channels(load_settings())):
        raise UsageError("DESKHAND_ALERT_URLS is not set. Give it one or more Apprise URLs.")
    failed = False
    for channel in to:
        if channel.send("Deskhand: a test", "Deskhand's alerts will arrive here."):
            say(f"Sent to {channel.name}.")
        else:
            say(f"Not sent to {channel.name}. Check its host, port and credentials.", err=True)
            failed = True
    raise typer.Exit(1 if failed else 0)


@key.command("rotate", epilog="Example: DESKHAND_NEW_KEY=... deskhand key rotate")
def rotate_key() -> None:
    """Change the fleet's key from DESKHAND_KEY to DESKHAND_NEW_KEY. Safe to run again."""
    from contextlib import closing

    from ...broker.store import Store
    from ...capabilities.settings import load_settings

    settings = load_settings(find_up=False)
    if settings.redis_url is None and load_settings().redis_url is not None:
        raise UsageError("For `deskhand up`: stop it, and start it with DESKHAND_NEW_KEY set.")
    if settings.new_key is None:
        raise UsageError(
            "DESKHAND_NEW_KEY is not set. Make a key with `openssl rand -base64 32`, and keep it "
            "somewhere safe first: nothing else will open this fleet's data."
        )
    with closing(Store(settings)) as store:
        changed = store.rotate_key(settings.new_key.get_secret_value())
    say(
        f"{'The key is changed.' if changed else 'That is already the key.'} Set DESKHAND_KEY to "
        "it everywhere, and start each process again."
    )
