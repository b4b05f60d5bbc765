"""Each shape of page is got through with plain steps, or refused with a precise error."""

import pytest

from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.secrets import Secrets
from support.shapes import SHAPES
from support.site import Site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def stage(browser):
    """One warm session for all shapes, as on a worker: none may be upset by the one before it."""
    with Site() as home, Site(host="localhost") as other:
        profile = AppProfile(
            schema_version=1, app="app", base_url=home.url, policy={"origins": [other.url]}
        )
        surface = await browser.open_session(profile, Secrets(profile))
        yield home, other, surface
        await surface.close()


@pytest.mark.parametrize("name", SHAPES)
async def test_the_server_gets_what_was_meant_or_nothing(name, stage, replay_with):
    (home, other, surface), shape = stage, SHAPES[name]

    def served(page):
        def answer(request):
            reply = page(request) if callable(page) else page
            if isinstance(reply, str):
                return reply.replace("OTHER", other.url).replace("HOME", home.url)
            return reply

        return answer

    for site in (home, other):
        pages = {"/save": "<h1>Saved</h1>", "/never": site.never, **shape.pages}
        site.pages, site.requests = {path: served(page) for path, page in pages.items()}, []
    profile = {"base_url": home.url, "policy": {"origins": [other.url]}, **shape.profile}

    result = await replay_with(shape.capability(), profile, shape.inputs, surface=surface)

    status = "failure" if shape.error else "business_outcome" if shape.outcome else "success"
    assert (result.status, result.error and result.error.code) == (status, shape.error), (
        result.error
    )
    sent = [request.values(shape.encoding) for request in home.received() + other.received()]
    saved = [{name: values[-1] for name, values in fields.items()} for fields in sent]
    assert saved == ([] if shape.saved is None else [shape.saved])
    assert (result.outputs, result.outcome, result.attempts) == (shape.outputs, shape.outcome, 1)
