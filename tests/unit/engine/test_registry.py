"""A surface is reached through the registry, and its traits decide what loads."""

import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.loading.load import parse_capability
from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.secrets import Secrets
from deskhand.surfaces.local import LocalOptions, local_sessions
from deskhand.surfaces.memory import local, virtual_time
from support.replaying import replayer


def test_the_in_memory_surface_is_opened_by_its_name(site, books, tmp_path, monkeypatch):
    monkeypatch.setitem(local.APPS, books.url, site)

    def open_session(profile, secrets):
        return local_sessions(profile, secrets, LocalOptions()).open()

    replay = replayer(open_session, tmp_path)
    capability = {"surface": "memory", "steps": [books.commit("a")]}
    profile = {"surface": "memory", "base_url": books.url}
    result = virtual_time.run(replay(capability, profile, commit=True))
    assert (result.status, books.written) == ("success", ["a"])


def test_an_address_with_no_in_memory_app_is_named():
    profile = AppProfile(schema_version=1, app="a", surface="memory", base_url="http://none.test")
    with pytest.raises(UsageError, match=r"none\.test"):
        local_sessions(profile, Secrets(profile), LocalOptions()).check()


def test_an_action_that_a_surface_lacks_is_a_load_error():
    text = """{schema_version: 1, id: c, app: a, surface: desktop,
      steps: [{id: go, action: goto, value: /}]}"""
    with pytest.raises(UsageError, match="the desktop has no goto"):
        parse_capability(text, "c.yaml")
