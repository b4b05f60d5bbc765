"""Receiving one file."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import MAX_FILE_BYTES
from ...protocol import File
from ..cdp.connection import Channel, Json


@dataclass(slots=True)
class Download:
    """The first download that a session begins while a step waits for one."""

    root: Channel
    context_id: str
    folder: Path
    guid: str = ""
    name: str = ""
    state: str = "inProgress"

    def on_event(self, method: str, params: Json, frame_ids: set[str]) -> None:
        if method == "Browser.downloadWillBegin":
            if not self.guid and params["frameId"] in frame_ids:
                self.guid, self.name = params["guid"], params["suggestedFilename"]
        elif params["guid"] == self.guid and self.state == "inProgress":
            self.state = params["state"]
            if max(params["receivedBytes"], params["totalBytes"]) > MAX_FILE_BYTES:
                self.state = "too large"

    def cancel(self) -> None:
        if self.guid and self.state != "completed":
            self.root.post(
                "Browser.cancelDownload", {"guid": self.guid, "browserContextId": self.context_id}
            )

    def file(self) -> File:
        if self.state == "too large":
            raise Fault("limit_exceeded", f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
        if self.state != "completed":
            raise Fault(
                "app_unreachable", "The download was interrupted before the end of the file."
            )
        # Chromium stores it under its own id, so the app's name for it is never a path.
        return File(safe_name(self.name), (self.folder / self.guid).read_bytes())


def safe_name(name: str) -> str:
    bare = re.split(r"[/\\]", name)[-1]
    shown = "".join("_" if unicodedata.category(c)[0] == "C" else c for c in bare)
    bare = re.sub(r'[:*?"<>|]', "_", shown).strip(". ")
    # The end is kept for the sake of the extension.
    return bare.encode()[-200:].decode(errors="ignore").lstrip(". ") or "download"


def as_attachment(status: int, headers: list[Json]) -> list[Json] | None:
    """The headers that make a browser save a reply that it would show, such as a PDF.

    None for a web page, which may be a step on the way to the file, or the app's refusal.
    """
    known = {header["name"].lower(): header["value"] for header in headers}
    if status != 200 or "html" in known.get("content-type", "html").lower():
        return None
    name = re.sub(r"^\s*(inline|attachment)\s*;?", "", known.get("content-disposition", ""))
    others = [header for header in headers if header["name"].lower() != "content-disposition"]
    return [*others, {"name": "Content-Disposition", "value": f"attachment;{name}"}]
