"""Looking after a fleet: its alerts and its key."""

import typer

from ...capabilities.errors import UsageError
from ..support.terminal import say

app = typer.Typer()
alert = typer.Typer(help="Alerts by email, Slack or Teams.", no_args_is_help=True)
app.add_typer(alert, name="alert")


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
