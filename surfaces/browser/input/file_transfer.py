"""Uploads and downloads."""

import base64
import mimetypes
import tempfile
from pathlib import Path

from ....capabilities.runs.result import Fault
from ...protocol import File
from ..cdp.connection import CdpError, Json
from ..page.window import BrowserWindow
from .downloads import Download
from .driver import InputDriver, raise_if_refused

_CHOOSER_S = 3.0


async def upload(driver: InputDriver, ref: int, file: File) -> None:
    payload = {
        "name": file.name,
        "type": mimetypes.guess_type(file.name)[0] or "application/octet-stream",
        "data": base64.b64encode(file.data).decode(),
    }
    driver.window.activity.note_input()
    driver.raise_if_replaced()
    if "chooser" not in raise_if_refused(
        await driver.call_after_input("files.attach", ref, payload) or {}
    ):
        return
    # The element is not a file field, so it should be a button that opens a file chooser.
    opened: list[Json] = []

    def on_event(_window: BrowserWindow, method: str, params: Json) -> None:
        if method == "Page.fileChooserOpened" and params["frameId"] == driver.frame.id:
            opened.append(params)
            driver.session.notifier.notify()

    driver.session.event_listeners.append(on_event)
    channel = driver.document.channel
    try:
        await channel.send("Page.setInterceptFileChooserDialog", {"enabled": True})
        await driver.click(ref)
        if not await driver.session.notifier.until(lambda: opened, _CHOOSER_S):
            raise Fault("value_rejected", "The element is not a file field and opens none.")
        await driver.document.call_on(opened[0]["backendNodeId"], "files.put", payload)
    except CdpError:
        raise Fault("value_rejected", "The file field was gone before it got the file.") from None
    finally:
        driver.session.event_listeners.remove(on_event)
        channel.post("Page.setInterceptFileChooserDialog", {"enabled": False})


async def download(driver: InputDriver, ref: int, timeout_s: float) -> File:
    session, windows = driver.session, driver.session.windows[:]
    behaviour = {"browserContextId": session.context_id, "eventsEnabled": True}
    with tempfile.TemporaryDirectory(prefix="deskhand-", ignore_cleanup_errors=True) as folder:
        arriving = session.download = Download(session.root, session.context_id, Path(folder))
        session.traffic.downloading = True
        try:
            await session.root.send(
                "Browser.setDownloadBehavior",
                {**behaviour, "behavior": "allowAndName", "downloadPath": folder},
            )
            await session.interceptor.update()
            await driver.click(ref)

            def over() -> bool:
                session.check()
                return arriving.state != "inProgress"

            if not await session.notifier.until(over, timeout_s):
                what = "did not finish" if arriving.guid else "did not begin"
                raise Fault("timeout", f"The download {what} within {timeout_s:.0f} s.")
            # Close any tab that was opened only for the download.
            for window in session.windows[:]:
                if window not in windows and driver.window in session.windows:
                    session.close_window(window)
            return arriving.file()
        finally:
            arriving.cancel()
            session.download, session.traffic.downloading = None, False
            session.root.post("Browser.setDownloadBehavior", {**behaviour, "behavior": "deny"})
