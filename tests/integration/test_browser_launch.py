"""How Chromium is started: its pipe, its flags and its sandbox."""

import os
import shlex
import stat
import tempfile

import psutil
import pytest

from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.browser.cdp.connection import CdpError, Channel
from deskhand.surfaces.browser.cdp.launch import find_chromium, launch
from deskhand.surfaces.browser.chromium import Browser


def wrapped(folder, flags=""):
    """The real Chromium, behind a script that writes down its arguments."""
    script, real = folder / "chromium", shlex.quote(str(find_chromium(None, headed=False)))
    script.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >"$0.args"\nexec {real} {flags} "$@"\n')
    script.chmod(0o700)
    return script


async def test_it_runs_over_sockets_with_one_list_of_features(tmp_path, monkeypatch):
    deep = tmp_path / ("long" * 30)  # too long for a socket's path
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    monkeypatch.delattr(os, "mkfifo")  # kqueue mishandles FIFOs
    process = await launch(wrapped(tmp_path), headed=False)
    browser = Browser(process)
    try:
        root = Channel(process.pipe.connection)
        # Each is far more than a socket holds, and all are written before any is read.
        replies = [root.send(f"No.{letter * 2**21}") for letter in "abc"]
        for letter, reply in zip("abc", replies, strict=True):
            with pytest.raises(CdpError, match=f"No.{letter * 9}"):
                await reply
        assert await browser.responsive()
        assert os.getpgid(browser.pid) == browser.pid
        if psutil.LINUX:
            ends = [os.stat(f"/proc/{browser.pid}/fd/{number}") for number in (3, 4)]  # noqa: PTH116
            assert all(stat.S_ISSOCK(end.st_mode) for end in ends)
    finally:
        await browser.close()
    arguments = (tmp_path / "chromium.args").read_text().splitlines()
    (features,) = [each for each in arguments if each.startswith("--disable-features=")]
    ours, playwrights = "RenderDocument", "AvoidUnnecessaryBeforeUnloadCheckSync"
    assert {ours, playwrights} <= set(features.partition("=")[2].split(","))


@pytest.mark.debian
async def test_with_no_sandbox_to_be_had_it_starts_only_by_the_setting(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.delenv("DESKHAND_BROWSER_SANDBOX", raising=False)
    script = str(wrapped(tmp_path, "--disable-namespace-sandbox --disable-setuid-sandbox"))

    with pytest.raises(Fault, match="DESKHAND_BROWSER_SANDBOX=false"):
        await Browser.launch(script)

    monkeypatch.setenv("DESKHAND_BROWSER_SANDBOX", "false")
    browser = await Browser.launch(script)
    try:
        assert await browser.responsive()
    finally:
        await browser.close()
