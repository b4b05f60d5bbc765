"""Where alerts go: the Apprise URLs in DESKHAND_ALERT_URLS."""

import hashlib
import logging
from importlib import import_module
from typing import Any

from ...capabilities.errors import UsageError
from ...capabilities.settings import Settings


class AlertChannel:
    """One address for alerts. Its URL holds a password or a token, so it is never shown."""

    def __init__(self, url: str, position: int) -> None:
        apprise: Any = import_module("apprise")
        # Apprise's own log quotes a URL that it can't read.
        logging.getLogger("apprise").disabled = True
        self.id = hashlib.sha256(url.encode()).hexdigest()
        self._apprise = apprise.Apprise(
            asset=apprise.AppriseAsset(app_id="Deskhand", app_desc="Deskhand", async_mode=False)
        )
        if not self._apprise.add(url):
            raise UsageError(
                f"Address {position} in DESKHAND_ALERT_URLS is not an Apprise URL, such as "
                "mailtos://user:password@example.com?to=ops@example.com. Put spaces between them."
            )
        self.name = f"address {position} ({self._apprise[0].service_name})"

    def send(self, title: str, body: str) -> bool:
        """True if the service took the message."""
        return bool(self._apprise.notify(title=title, body=body, body_format="text"))


def channels(settings: Settings) -> list[AlertChannel]:
    urls = settings.alert_urls.get_secret_value().split() if settings.alert_urls else []
    unique = dict.fromkeys(url.rstrip(",") for url in urls if url != ",")
    return [AlertChannel(url, position) for position, url in enumerate(unique, 1)]
