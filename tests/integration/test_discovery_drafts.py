"""A discovery that fails keeps its verified steps, and another goes on from them."""

import pytest

from deskhand.capabilities.loading.load import load_capability, parse_profile
from deskhand.capabilities.settings import load_settings
from deskhand.jobs.discovery.mcp.guided import GuidedDiscovery, GuideOptions, GuideRequest
from deskhand.jobs.discovery.planners.protocol import Decision
from support.command import deskhand
from support.model_server import decision_for
from support.shapes import NAME, form

pytestmark = pytest.mark.slow

GOAL = 'Save it, until "Saved"'


@pytest.fixture
def discover(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = ["--goal", GOAL, "--base-url", site.url, "-i", "name=Ann Lee", "--out", "save.yaml"]
    return lambda *more: deskhand("discover", *given, *more)


def test_a_draft_does_not_run_and_is_finished_by_going_on_from_it(site, discover):
    site.pages["/"] = form(NAME)

    stopped = discover("--prove", "name=Bob")
    refused = deskhand("run", "save.draft.yaml", "--base-url", site.url, "-i", "name=Cy")
    finished = discover("--prove", "name=Bob", "--continue", "save.draft.yaml", "--commit")

    assert (stopped.code, "--continue save.draft.yaml" in stopped.out) == (1, True), stopped.out
    assert (refused.code, "unfinished draft" in refused.err) == (2, True)
    assert finished.code == 0, finished.out
    assert [step.id for step in load_capability("save.yaml").steps] == ["enter-name", "save"]
    assert site.saved == [{"name": "Ann Lee"}]


@pytest.mark.long
def test_after_a_failed_proof_the_write_is_not_made_again(site, discover):
    site.pages["/"] = form("<label>Name <input name=name maxlength=8></label>")

    failed = discover("--prove", "name=Bartholomew", "--commit")
    proven = discover("--prove", "name=Bob", "--continue", "save.draft.yaml")

    assert (failed.code, proven.code) == (1, 0), proven.out
    made = load_capability("save.yaml").provenance
    assert (made.proof, made.draft, site.saved) == ("rehearsal", None, [{"name": "Ann Lee"}])


async def test_an_agent_is_told_the_step_and_the_evidence_and_goes_on(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site.pages["/"] = form(NAME)
    profile = parse_profile(f"{{schema_version: 1, app: app, base_url: '{site.url}'}}", "test")
    guide = GuidedDiscovery(load_settings(), GuideOptions((profile,), tmp_path, False, False), None)
    start = GuideRequest(id="save", goal=GOAL, inputs={"name": "Ann"}, prove={"name": "Bob"})

    try:
        reply = await guide.start(start)
        for step in (("fill", "Name", {"value": "{name}"}), ("click", "Save")):
            reply = await guide.step(Decision(**decision_for(reply.text, *step)))
        again = await guide.start(start.model_copy(update={"continue_draft": True}))
    finally:
        await guide.stop()

    assert "Step: save" in reply.text
    assert f"Evidence: {reply.result.evidence}" in reply.text
    assert load_capability("save.draft.yaml").steps[0].id == "enter-name"
    assert "Inputs: name (string, used)" in again.text


@pytest.mark.long
def test_the_mcp_server_makes_its_folder(tmp_path, monkeypatch):
    async def serve(*_):
        """The real one would wait for a client on stdin."""

    monkeypatch.setattr("deskhand.jobs.discovery.mcp.server.serve", serve)

    assert deskhand("mcp", "--out", tmp_path / "new" / "folder").code == 0
    assert (tmp_path / "new" / "folder").is_dir()
