"""Two runs under one login may mix their records, so more than one is the user's choice."""

from deskhand.capabilities.loading.load import load_profile
from deskhand.cli.support.options import profile_from
from support.command import deskhand


def test_every_generated_profile_starts_with_one_session(tmp_path):
    assert deskhand("init", tmp_path / "new").code == 0
    assert load_profile(tmp_path / "new" / "app.yaml").max_sessions == 1
    assert profile_from("http://127.0.0.1:1", None, "app").max_sessions == 1
