"""From an operator's input to the frame that shows it, through a console, Redis and a worker.

Run it with `python -m deskhand.benchmarks.live_latency`.
"""

import statistics
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Annotated, Any

import typer

from ..capabilities.model.capability import Capability
from ..capabilities.model.profile import AppProfile
from ..jobs.client.client import Client
from ..tests.support.console import LiveView, own_console
from .bench.report import machine

TARGET_MS = 150
_PAUSE_S = 0.12
"""Between inputs, as for a fast typist."""
_INPUTS: dict[str, dict[str, object]] = {"key": {"key": "a"}, "click": {"x": 900, "y": 400}}


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def main(inputs: Annotated[int, typer.Option(min=2, help="Of each kind.")] = 100) -> None:
    print(machine())
    pages = partial(_Quiet, directory=str(Path(__file__).parent))
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), pages) as site,
        own_console(Path(folder)) as console,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        fleet: Any = console.fleet
        fleet.start_worker()
        run_id = _parked(fleet.client, f"http://127.0.0.1:{site.server_port}")
        with console.admin.live(run_id, console.admin.claim(run_id)) as view:
            medians = [_measure(view, kind, inputs) for kind in _INPUTS]
        site.shutdown()
    print(f"The target, a median under {TARGET_MS} ms, is", end=" ")
    print("met." if max(medians) < TARGET_MS else "missed.")
    raise typer.Exit(int(max(medians) >= TARGET_MS))


def _parked(client: Client, base_url: str) -> str:
    """The run has a commit ahead, so each input also pays for the look at what it may write."""
    common = {"schema_version": 1, "app": "page"}
    save = {"id": "save", "action": "click", "target": {"text": "Save"}, "commit": True}
    capability = {
        "id": "wait",
        "entry": "/live_latency.html",
        "steps": [save | {"expect": {"text": "Saved"}}],
        "interruptions": {"notice": {"when": {"text": "Notice"}, "handoff": "Use the page."}},
    }
    client.publish(AppProfile.model_validate(common | {"base_url": base_url}))
    client.publish(Capability.model_validate(common | capability))
    result = client.submit("wait").wait(120, until=["waiting_operator"])
    if result.handoff is None:
        raise RuntimeError(f"The run did not park: {result.error}")
    return result.run_id


def _measure(view: LiveView, kind: str, count: int) -> float:
    """Each input flips the page between two pictures, so the right frame is known by its bytes."""
    pictures: list[str] = []
    for _ in range(4):
        view.send(kind, **_INPUTS[kind])
        pictures = [*pictures[-1:], _settled_picture(view)]
    if pictures[0] == pictures[1]:
        raise RuntimeError("The page did not change.")
    took_ms: list[float] = []
    for index in range(count):
        began = time.perf_counter()
        view.send(kind, **_INPUTS[kind])
        while view.next("frame")["jpeg"] != pictures[index % 2]:
            pass
        took_ms.append((time.perf_counter() - began) * 1000)
        time.sleep(_PAUSE_S)
    median, p95 = statistics.median(took_ms), statistics.quantiles(took_ms, n=20)[-1]
    size_kb = len(pictures[0]) * 3 // 4 // 1000
    print(f"{kind:5}  median {median:4.0f} ms  p95 {p95:4.0f} ms  {count} frames of {size_kb} kB")
    return median


def _settled_picture(view: LiveView) -> str:
    frame = view.next("frame")
    while True:
        try:
            frame = view.next("frame", timeout=1)
        except TimeoutError:
            return frame["jpeg"]


if __name__ == "__main__":
    typer.run(main)
