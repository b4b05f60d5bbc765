"""Windows, played on this system: it names itself, and lacks what Python documents as Unix only."""

import subprocess
import sys

import pytest

WINDOWS = """
import os, platform, signal, socket, sys
platform.system = lambda: "Windows"
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios", "pty"]))
for name in ("geteuid", "getuid", "killpg", "getpgid", "setsid", "mkfifo", "O_NOFOLLOW"):
    delattr(os, name)
del signal.SIGHUP, signal.SIGKILL, signal.SIGUSR1, socket.AF_UNIX
"""


def on_windows(code, *arguments):
    command = [sys.executable, "-c", WINDOWS + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_client_and_the_sheet_reader_can_be_imported():
    done = on_windows("from deskhand import *; import deskhand.jobs.sheets; print(Client.__name__)")

    assert (done.stdout, done.stderr) == ("Client\n", "")


@pytest.mark.parametrize("command", ["worker", "up", "run"])
def test_what_needs_a_worker_says_at_once_that_it_needs_wsl(command, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "look.yaml").write_text(
        "{schema_version: 1, id: look, app: app, entry: /, "
        "steps: [{id: a, action: wait, expect: {text: a}}]}"
    )
    more = {"worker": ["browser"], "run": ["look.yaml", "--base-url", site.url]}

    done = on_windows("from deskhand.cli.main import main; main()", command, *more.get(command, ()))

    assert (done.returncode, "WSL" in done.stderr) == (2, True), done.stderr
