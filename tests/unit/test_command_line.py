"""The command line, where it needs no services."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.settings import load_settings
from deskhand.cli.main import app
from deskhand.cli.support.options import expand_input_pairs, gather_inputs
from deskhand.cli.support.queueing import parse_time
from deskhand.cli.support.terminal import printable
from support.apps.launcher import ROOT
from support.apps.ledger import Ledger
from support.command import deskhand
from support.up import DESKHAND, bare_env


def commands(group=None, path=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name))


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DESKHAND_REDIS_URL", "DESKHAND_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize("command", list(commands()))
def test_every_command_has_an_example_in_its_help_and_a_place_in_the_manual(command):
    shown = deskhand(*command.split(), "--help").out
    assert "Example:" in shown and f"deskhand {command}" in shown.partition("Example:")[2]
    assert f"`deskhand {command}" in (ROOT / "docs" / "cli.md").read_text()


def test_one_flag_may_carry_several_pairs():
    words = ["run", "-i", "a=1", "b=2", "c=", "add.yaml", "--key", "k=1", "d=4"]
    assert expand_input_pairs(words) == ["run", "-i", "a=1", "-i", "b=2", "-i", "c=", *words[5:]]


def test_a_number_that_no_decimal_can_hold_is_bad_usage():
    with pytest.raises(UsageError, match="too large"):
        gather_inputs(None, '{"sum": 1e99999999999999999999}')


def test_the_version_is_the_packages():
    version = deskhand("--version").out.split()[1]
    assert f'version = "{version}"' in (ROOT / "pyproject.toml").read_text()


def test_the_shell_completes_commands():
    env = bare_env(_DESKHAND_COMPLETE="complete_bash", COMP_WORDS="deskhand res", COMP_CWORD="1")
    offered = subprocess.run(DESKHAND, env=env, capture_output=True, text=True).stdout
    assert sorted(offered.split()) == ["resolve", "results", "resume"]


@settings(derandomize=True)
@given(st.text(st.characters(max_codepoint=0xFF)))
def test_no_text_reaches_a_terminal_with_a_control_character(text):
    assert not [c for c in printable(text) if c not in "\t\n" and (c < " " or "~" < c < "\xa0")]


@settings(derandomize=True)
@given(st.text() | st.from_regex(r"\+?[0-9]{1,8}[smhd]|(0001|9999)-(01-01|12-31)", fullmatch=True))
def test_a_time_is_understood_or_refused_and_always_has_a_zone(text):
    try:
        assert parse_time(text).utcoffset() == timedelta(0)
    except UsageError as error:
        assert "is not a time" in str(error)


def test_a_time_may_be_a_span_or_carry_an_offset():
    before = datetime.now(UTC)
    assert before <= parse_time("+90m") - timedelta(minutes=90) <= datetime.now(UTC)
    assert parse_time("2026-04-03T18:00+02:00") == datetime(2026, 4, 3, 16, tzinfo=UTC)


def test_init_makes_files_that_validate_and_fit_their_schemas_and_overwrites_nothing(nowhere):
    assert deskhand("init", "--app", "no").code == 0
    assert deskhand("validate", "app.yaml", "check-page.yaml").code == 0
    for name, kind in (("app", "profile"), ("check-page", "capability")):
        schema = json.loads((nowhere / "schemas" / f"{kind}.json").read_text())
        jsonschema.validate(YAML(typ="safe").load(nowhere / f"{name}.yaml"), schema)
    (nowhere / "app.yaml").write_text("mine")
    assert deskhand("init").code == 2
    assert (nowhere / "app.yaml").read_text() == "mine"


def test_check_reads_a_sheet_against_a_file_with_no_fleet(nowhere):
    (nowhere / "rows.csv").write_text(
        "Supplier;Number;Date;Description;Qty;Price\nAcme;007;03/04/2026;Crate;2;1.234,50\n"
    )
    check = ["batch", Ledger().capability("post-invoice"), "rows.csv", "--check"]
    check += ["--map", "Supplier=vendor", "--group-by", "number"]
    ambiguous = deskhand(*check)
    assert ambiguous.code == 2 and "--date-order" in ambiguous.err
    assert deskhand(*check, "--date-order", "dmy").json == {
        "vendor": "Acme",
        "number": "007",
        "date": "2026-04-03",
        "lines": [{"description": "Crate", "qty": 2, "price": "1234.50"}],
    }


def test_a_command_that_needs_a_fleet_says_how_to_get_one(nowhere):
    reply = deskhand("submit", "anything")
    assert reply.code == 2 and "deskhand up" in reply.err


def test_a_local_fleets_key_is_never_paired_with_another_redis(nowhere, monkeypatch):
    (nowhere / ".deskhand").mkdir()
    (nowhere / ".deskhand" / "env").write_text("DESKHAND_REDIS_URL=redis://a\nDESKHAND_KEY=local\n")
    assert load_settings().key.get_secret_value() == "local"
    monkeypatch.setenv("DESKHAND_REDIS_URL", "redis://b")
    assert load_settings().key is None
