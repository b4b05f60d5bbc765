"""What holds of the tree as a whole."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SHIPPED = sorted(
    init.parent for init in ROOT.glob("*/__init__.py") if init.parent.name != "benchmarks"
)
HEAVY = {"playwright", "pyautogui", "mlx", "openai", "mcp", "fastapi", "flower", "openpyxl"}
FILES = {"ruamel", "regex", "fsspec", "babel"}
FLEET = {"redis", "celery", "kombu", "pydantic_settings"}
SETTINGS = "Settings(redis_url='unix:///never-opened', key='k' * 16)"


def test_every_package_of_the_tree_is_listed_for_the_wheel():
    folders = {source.parent for top in SHIPPED for source in top.rglob("*.py")}
    found = {".".join(("deskhand", *folder.relative_to(ROOT).parts)) for folder in folders}
    assert sorted(PROJECT["tool"]["setuptools"]["packages"]) == sorted({"deskhand", *found})


def test_every_package_of_the_tree_is_type_checked_and_goes_into_the_image():
    names = {top.name for top in SHIPPED}
    assert names <= set(PROJECT["tool"]["pyright"]["include"])
    assert {f"!{name}" for name in names} <= set((ROOT / ".dockerignore").read_text().split())


def test_the_pins_satisfy_every_dependency_and_name_no_place():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert all(re.fullmatch(r"==[\w.!]+", str(pin.specifier)) and not pin.url for pin in pins)
    versions = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in pins}
    wanted = PROJECT["project"]["dependencies"] + PROJECT["dependency-groups"]["dev"]
    unmet = [
        str(need)
        for need in map(Requirement, wanted)
        if need.name != "deskhand"
        and not (
            canonicalize_name(need.name) in versions
            and need.specifier.contains(versions[canonicalize_name(need.name)])
        )
    ]
    assert not unmet, "Run ./run pin"


def test_the_engine_knows_no_demo_app():
    words = re.compile(
        r"(?<![a-z])(members?|invoices?|vendors?|ledger|roundup|credit.union|sub.?accounts?)"
        r"(?![a-z])",
        re.IGNORECASE,
    )
    doors_to_the_demo = {ROOT / "cli" / name for name in ("commands/demo.py", "support/tour.py")}
    hits = [
        f"{file.relative_to(ROOT)}:{number}: {line.strip()[:100]}"
        for top in SHIPPED
        if top.name != "demo"
        for file in top.rglob("*")
        if file.suffix in {".py", ".js", ".lua", ".html", ".yaml", ".txt", ".md"}
        and file not in doors_to_the_demo
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        if words.search(line)
    ]
    assert not hits


@pytest.mark.parametrize(
    ("arguments", "loaded", "barred"),
    [
        (["-c", "from deskhand import Client"], "pydantic", HEAVY | FILES | FLEET | {"asyncio"}),
        (
            ["-c", f"from deskhand import *; Client({SETTINGS})"],
            "redis",
            HEAVY | FILES | {"celery"},
        ),
        (
            ["-c", "import deskhand.cli.support.foreground"],
            "fsspec",
            HEAVY | {"celery", "redis", "babel"},
        ),
        (["-m", "deskhand", "--help"], "typer", HEAVY | {"celery", "redis", "pydantic", "ruamel"}),
    ],
    ids=["import", "client", "run", "help"],
)
def test_the_front_doors_load_nothing_heavy(arguments, loaded, barred):
    command = [sys.executable, "-P", "-X", "importtime", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = set(re.findall(r"\| +(\w+)", trace))
    assert loaded in packages
    assert not packages & barred
