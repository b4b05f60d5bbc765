"""Reads plain tables of growing length, and commits on a page that has a long one.

    python -m deskhand.benchmarks.long_lists [ROWS...]

Each case runs `deskhand run` in a process of its own, and counts its browser too.
Time and memory should grow in proportion.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

_RECEIPT_ROWS = 50_000
_FIELDS = {"order": {}, "customer": {}, "amount": {"type": "decimal"}}
_READ = {
    "outputs": {"rows": {"type": "list", "fields": _FIELDS}},
    "steps": [{"id": "read", "action": "read", "target": [{"css": "table"}], "output": "rows"}],
}
_SAVE = {"id": "save", "action": "click", "target": [{"role": "button", "name": "Save"}]}
_COMMIT = {"steps": [{**_SAVE, "commit": True, "expect": [{"text": "Order saved"}]}]}


def _table(count: int) -> str:
    rows = "".join(f"<tr><td>A-{n}<td>Customer {n % 97}<td>{n % 1000}.50" for n in range(count))
    return f"<table><tr><th>Order<th>Customer<th>Amount{rows}</table>"


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        count = self.path.removeprefix("/")
        form = "<form method=post><button>Save</button></form>"
        self._send(_table(int(count)) if count.isdigit() else form)

    def do_POST(self) -> None:
        self._send(f"<h1>Order saved</h1>{_table(_RECEIPT_ROWS)}")

    def _send(self, html: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<!doctype html>{html}".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def _usage(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Wait for the process. Returns the CPU seconds and the peak bytes of it and its browser."""
    parent, cpu_s, peak = psutil.Process(process.pid), dict[int, float](), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    return sum(cpu_s.values()), peak


def _run(label: str, url: str, capability: dict[str, object], rows: int) -> bool:
    """Print the case's figures. True if it succeeded with this many records."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.json")
        path.write_text(json.dumps({"schema_version": 1, "id": "task", "app": "app", **capability}))
        command = [sys.executable, "-P", "-m", "deskhand", "run", str(path), "--base-url", url]
        printed = Path(folder, "result.json")
        with printed.open("wb") as out:
            process = subprocess.Popen([*command, "--commit", "--json"], cwd=folder, stdout=out)
        cpu_s, peak = _usage(process)
        result = json.loads(printed.read_bytes())
    read = len(result["outputs"].get("rows", ()))
    print(
        f"{label}: {result['status']}, {read:,} records, {result['duration_ms'] / 1000:.1f} s, "
        f"{cpu_s:.1f} CPU s, {peak / 2**20:.0f} MB resident {result['error'] or ''}",
        flush=True,
    )
    return result["status"] == "success" and read == rows


def main() -> int:
    counts = [int(count) for count in sys.argv[1:]] or [10_000, 100_000]
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        passed = [_run(f"commit over {_RECEIPT_ROWS:,} rows", url, {"entry": "/", **_COMMIT}, 0)]
        passed += [_run(f"read {n:,} rows", url, {"entry": f"/{n}", **_READ}, n) for n in counts]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
