"""The in-memory counterpart of `site.Site`: pages by path, and a record of what they received."""

import asyncio
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from deskhand.surfaces.memory import nodes
from deskhand.surfaces.memory.network import Response

from .site import DROP, Reply
from .steps import Books


@dataclass
class Request:
    method: str
    path: str
    form: dict
    """The fields of the query and the body. A field's name is its label in lower case."""


def form(action, button, *labels):
    """A text field for each label, and a button that posts the page's fields to `action`."""

    def build(page):
        send = nodes.button(button, lambda: page.submit("POST", action), destination=action)
        return nodes.group(*map(nodes.textbox, labels), send)

    return build


def labelled(label, value):
    return nodes.text(value, label=label)


class MemorySite:
    """`site.pages[path]` is a list of parts, one text, a `Reply`, or a function of a `Request`.

    A part is a text, a node, or a function that makes a node for a page, as `form` returns.
    """

    url = "http://app.test"

    def __init__(self):
        self.pages = {"/save": "Saved"}
        self.requests = []

    def received(self, path="/save", method=None):
        return [r for r in self.requests if r.path == path and method in (None, r.method)]

    @property
    def saved(self):
        return [request.form for request in self.received()]

    async def never(self, _request):
        await asyncio.Event().wait()

    async def serve(self, sent):
        url = urlsplit(sent.url)
        fields = parse_qsl(f"{url.query}&{(sent.body or b'').decode()}", keep_blank_values=True)
        request = Request(sent.method, url.path, {name.lower(): value for name, value in fields})
        self.requests.append(request)
        reply = self.pages.get(url.path, Reply("Not found", 404))
        if callable(reply):
            reply = reply(request)
        if asyncio.iscoroutine(reply):
            reply = await reply
        if reply is DROP:
            return None
        if isinstance(reply, Reply):
            return Response(reply.status, reply.body)
        parts = [reply] if isinstance(reply, str) else reply
        return Response(render=lambda page: page.show(*(_node(part, page) for part in parts)))


def _node(part, page):
    if isinstance(part, str):
        return nodes.text(part)
    return part(page) if callable(part) else part


class MemoryBooks(Books):
    """`Books` on a `MemorySite`."""

    @staticmethod
    def page(words):
        return [words, form("/a", "A", "Item"), form("/b", "B")]
