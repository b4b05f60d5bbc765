"""The manual's commands and snippets do what it says."""

import csv
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
import typer.main

from deskhand.capabilities.loading.load import parse_any
from deskhand.capabilities.runs.result import ErrorCode
from deskhand.capabilities.settings import Settings
from deskhand.cli.main import app
from support.apps.launcher import free_port
from support.up import bare_env

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONTRIBUTING = ROOT / "CONTRIBUTING.md"
each_page = pytest.mark.parametrize("page", [*PAGES, CONTRIBUTING], ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
@pytest.mark.quick
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
@pytest.mark.quick
def test_every_whole_file_loads_and_every_command_has_the_flags_shown(page):
    for kind, text in blocks(page):
        if kind == "yaml" and text.startswith("schema_version"):
            parse_any(text, page.name)
        lines = re.findall(r"^deskhand (.*)", text.replace("\\\n", " "), re.MULTILINE)
        for line in lines if kind == "sh" else ():
            command, words = typer.main.get_command(app), shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {flag for p in command.params for flag in p.opts + p.secondary_opts}
            assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known, line


@pytest.mark.quick
def test_the_manual_names_every_page_error_code_and_setting():
    manual = "".join(page.read_text() for page in PAGES)
    wanted = [
        *(f"(docs/{page.name})" for page in PAGES[1:]),
        *(f"`{code}`" for code in ErrorCode.__args__),
        *(name.upper() for name in Settings.model_fields),
    ]
    assert [words for words in wanted if words not in manual] == []


@pytest.mark.quick
def test_every_path_that_contributing_names_exists():
    paths = re.findall(r"`([a-z]+/[\w/.]*)`", CONTRIBUTING.read_text())
    assert "jobs/replay/engine.py" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.quick
async def test_the_readme_capability_finds_a_member(replay_with, credit_union):
    (capability,) = (text for kind, text in blocks(PAGES[0]) if kind == "yaml")
    found = await replay_with(capability, credit_union.profile(), {"member_id": "12345"})
    assert (found.status, found.outputs) == ("success", {"name": "Marta Quill"})
    missing = await replay_with(capability, credit_union.profile(), {"member_id": "99999"})
    assert missing.outcome == "member_not_found"


@pytest.mark.quick
def test_the_readme_script_enqueues_its_batch(fleet, credit_union):
    fleet.client.publish(credit_union.profile())
    fleet.client.publish(credit_union.capability("create-savings-subaccount"))
    fleet.start_worker()
    (script,) = (text for kind, text in blocks(PAGES[0]) if kind == "python")
    for _ in range(2):
        command = [sys.executable, "-P", "-c", script]
        printed = subprocess.check_output(command, env=bare_env(**fleet.env), text=True)
        assert printed.count("success") == len(credit_union.accounts()) == 2


def test_the_tutorial_works_word_for_word(tmp_path):
    script = ""
    for kind, text in blocks(ROOT / "docs" / "tutorial.md"):
        if kind == "sh":
            script += text.replace("8100", "$PORT")
    script = script.replace("deskhand up", f"deskhand up --port {free_port()}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = bare_env(PATH=path, PORT=str(free_port()))
    shell = subprocess.Popen(["bash", "-ec", script], cwd=tmp_path, env=env, start_new_session=True)
    try:
        assert shell.wait(280) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
        groups = sorted(name for (name,) in database.execute("SELECT name FROM auth_group"))
    assert groups == ["Auditors", "Buyers", "Équipe & co"]
    with (tmp_path / "done.csv").open(encoding="utf-8-sig") as file:
        ends = [row["outcome"] or row["status"] for row in csv.DictReader(file)]
    assert ends == ["success", "already_exists", "success"]
