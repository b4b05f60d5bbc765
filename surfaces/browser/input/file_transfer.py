"""Files into a page, and out of one."""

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


async def upload(hand: InputDriver, ref: int, file: File) -> None:
    payload = {
        "name": file.name,
        "type": mimetypes.guess_type(file.name)[0] or "application/octet-stream",
        "data": base64.b64encode(file.data).decode(),
    }
    hand.window.activity.input()
    hand.make_sure()
    if "chooser" not in raise_if_refused(await hand.then("files.attach", ref, payload) or {}):
        return
    # Not a file field: a button, then, that opens the chooser of one.
    opened: list[Json] = []

    def hear(_window: BrowserWindow, method: str, params: Json) -> None:
        if method == "Page.fileChooserOpened" and params["frameId"] == hand.frame.id:
            opened.append(params)
            hand.session.pulse.beat()

    hand.session.taps.append(hear)
    channel = hand.document.channel
    try:
        await channel.send("Page.setInterceptFileChooserDialog", {"enabled": True})
        await hand.click(ref)
        if not await hand.session.pulse.until(lambda: opened, _CHOOSER_S):
            raise Fault("value_rejected", "The element is no file field, and opens none.")
        await hand.document.call_on(opened[0]["backendNodeId"], "files.put", payload)
    except CdpError:
        raise Fault("value_rejected", "The file field was gone before it got the file.") from None
    finally:
        hand.session.taps.remove(hear)
        channel.post("Page.setInterceptFileChooserDialog", {"enabled": False})


async def download(hand: InputDriver, ref: int, timeout_s: float) -> File:
    session, windows = hand.session, hand.session.windows[:]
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
            await hand.click(ref)

            def over() -> bool:
                session.check()
                return arriving.state != "inProgress"

            if not await session.pulse.until(over, timeout_s):
                what = "did not finish" if arriving.guid else "did not begin"
                raise Fault("timeout", f"The download {what} within {timeout_s:.0f} s.")
            # A tab that came with the file has nothing more to show.
            for window in session.windows[:]:
                if window not in windows and hand.window in session.windows:
                    session.close_window(window)
            return arriving.file()
        finally:
            arriving.cancel()
            session.download, session.traffic.downloading = None, False
            session.root.post("Browser.setDownloadBehavior", {**behaviour, "behavior": "deny"})
