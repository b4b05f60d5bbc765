"""`{pager: next}` leads through a list's pages, and presses nothing else."""

import json

import pytest

from deskhand.capabilities.loading.load import parse_capability

NAMES = [f"Name {letter}" for letter in "ABCDEFG"]
LIST, NEXT = [{"css": "#people"}], [{"pager": "next"}]
READ = {"action": "read", "target": LIST, "output": "people"}
CAPABILITY = {
    "schema_version": 1,
    "id": "people",
    "app": "app",
    "entry": "/",
    "outputs": {"people": {"type": "list", "fields": {"name": {}}}},
    "steps": [
        {"id": "first", **READ},
        {
            "id": "others",
            "action": "repeat",
            "until": [{"hidden": NEXT, "within": LIST}],
            "steps": [
                {"id": "next", "action": "click", "target": NEXT, "within": LIST},
                {"id": "page", **READ},
            ],
        },
    ],
}


def table(names, name="people"):
    rows = "".join(f"<tr><td>{each}<td>Bern" for each in names)
    return f"<table id={name}><tr><th>Name<th>City{rows}</table>"


def link(page, text, shown=True):
    return f"<a href='/?page={page}'>{text}</a> " if shown else ""


PAGERS = {
    "words above and below": lambda n: 2 * f"<p>{link(n + 1, 'Next &gt;', n < 3)}",
    "numbers": lambda n: "".join(f"<b>{k}</b> " if k == n else link(k, k) for k in (1, 2, 3)),
    "disabled by class": lambda n: f"<li class={'disabled' if n == 3 else 'on'}>{link(n + 1, '>')}",
    "another language": lambda n: link(n + 1, "Seuraava", n < 3),
    "never disabled": lambda n: f"<p>Page {n} of 3 {link(min(n + 1, 3), 'Next')}",
}


@pytest.fixture
def read(site, replay_with):
    async def names(page):
        site.pages["/"] = lambda request: page(int(request.form.get("page", 1)))
        result = await replay_with(parse_capability(json.dumps(CAPABILITY), "test"), site.url)
        if result.error:
            return result.error.code
        return [person["name"] for person in result.outputs["people"]]

    return names


@pytest.mark.parametrize("pager", PAGERS)
async def test_every_page_is_read_once(pager, read):
    assert await read(lambda n: table(NAMES[3 * n - 3 : 3 * n]) + PAGERS[pager](n)) == NAMES


async def test_rows_that_stay_after_load_more_are_taken_once(read):
    assert await read(lambda n: table(NAMES[: 3 * n]) + link(n + 1, "Load more", n < 3)) == NAMES


async def test_a_pager_that_leads_nowhere_fails_the_run(read):
    assert await read(lambda n: table(NAMES) + link(n + 1, "Next")) == "incomplete_read"


async def test_the_next_record_a_wizard_and_another_lists_pager_are_left_alone(read, site):
    page = (
        f"<div>{table(NAMES[:2])}<a href='/?id=8' rel=next>Next</a>"
        f"<form method=post><button>Previous</button><button>Next</button></form></div>"
        f"<div>{table(NAMES * 3, 'others')}<p>{link(2, 'Next')}</div>"
    )

    assert await read(lambda _: page) == NAMES[:2]
    assert [request.path for request in site.requests if request.form] == []
