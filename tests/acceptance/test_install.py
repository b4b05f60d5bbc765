"""Deskhand works when it is installed away from the checkout, with nothing optional."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.apps.launcher import ROOT
from support.up import bare_env

pytestmark = pytest.mark.timeout(900)
UV = Path(sys.executable).with_name("uv")


def call(*command, cwd):
    env = bare_env(PYTHONDONTWRITEBYTECODE="")  # else each process compiles every library again
    ended = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in call("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    call("git", "init", "-q", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call("git", *author, "commit", "-qm", "Copy", "--no-gpg-sign", "--no-verify", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    call(UV, "build", "-q", "--wheel", "--python", sys.executable, cwd=source)
    (built,) = (source / "dist").glob("*.whl")
    return built


def install(requirement, folder):
    venv = folder / "venv"
    call(UV, "venv", "-q", "--python", sys.executable, venv, cwd=folder)
    pins = ROOT / "requirements.txt"
    call(UV, "pip", "install", "-q", "--python", venv, "-c", pins, requirement, cwd=folder)
    (packages,) = venv.glob("lib/python*/site-packages")
    assert (packages / "deskhand" / "py.typed").exists()
    assert not (packages / "openai").exists()
    return venv / "bin" / "deskhand"


def test_the_wheel_holds_every_file_of_the_package_and_no_other(source, wheel):
    tops = {init.parent.name for init in source.glob("*/__init__.py")} - {"benchmarks"}
    wanted = call("git", "ls-files", *tops, "__init__.py", "__main__.py", "py.typed", cwd=source)
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {f"deskhand/{name}" for name in wanted.splitlines()}


def test_installed_from_a_wheel_it_replays_the_demo_through_the_queue(wheel, tmp_path):
    shown = call(install(wheel, tmp_path), "demo", "tour", cwd=tmp_path)
    assert "member_not_found" in shown
    assert "The app's own database holds 5 new accounts." in shown
    assert "6 rows already done, and 5 accounts." in shown


@pytest.mark.long
def test_installed_from_git_it_replays_the_demo(source, tmp_path, credit_union):
    deskhand = install(f"git+{source.as_uri()}", tmp_path)
    shipped = Path(call(deskhand, "demo", "path", "credit-union", cwd=tmp_path).strip())
    assert shipped.is_relative_to(tmp_path)
    inputs = ["-i", "member_id=12345", "-i", "deposit=40", "-i", "nickname=Boat"]
    capability = shipped / "create-savings-subaccount.yaml"
    call(deskhand, "run", capability, "--app", credit_union.profile(), *inputs, cwd=tmp_path)
    assert [account["nickname"] for account in credit_union.accounts()] == ["Boat"]
