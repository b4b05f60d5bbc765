"""A one-form app whose pages and replies a test chooses, and whose orders it then counts."""

import json
import re
import time

from .site import Reply, Site
from .steps import click, fill, form

NUMBER = "<label>Number <input name=number id=number></label>"
POST = "fetch('/orders', {method: 'POST', body: new URLSearchParams({number: number.value})})"
BANNER = "banner.textContent = 'Order saved'"
BAD_GATEWAY = Reply("Bad gateway", 502)
SERVER_ERROR = Reply("Server error", 500)
RECONCILE = {
    "entry": "/find?number={number}",
    "done": [{"text": "Order found"}],
    "not_done": [{"text": "No orders found"}],
}


class Shop:
    """`replies` lists what the next requests to `/orders` do, as `(lands, reply)`.

    A reply is what a page of a `Site` may be. Once the list is used up, a request lands and is
    answered "Order saved".
    """

    def __init__(self, site: Site):
        self.site = site
        self.orders = []
        self.replies = []
        site.pages["/"] = form("/orders", "Save", NUMBER)
        site.pages["/orders"] = self.take
        site.pages["/find"] = self.find

    @property
    def posts(self):
        return len(self.site.received("/orders"))

    def on_save(self, script, more=""):
        """Replaces the form with a button that runs this script."""
        self.site.pages["/"] = (
            f"{NUMBER}<button id=save>Save</button><p id=banner></p>{more}"
            f"<script>save.onclick = async () => {{ {script} }}</script>"
        )

    def take(self, request):
        lands, reply = self.replies.pop(0) if self.replies else (True, "Order saved")
        if lands:
            self.orders.append(self.number_in(request))
        return reply(request) if callable(reply) else reply

    def find(self, request):
        return "Order found" if request.form["number"] in self.orders else "No orders found"

    def rows(self, _request=None):
        return json.dumps(self.orders)

    def after(self, seconds, page):
        def late(request):
            self.site.closing.wait(seconds)
            return page(request) if callable(page) else page

        return late

    @staticmethod
    def number_in(request):
        """From a query, a form, JSON or a multipart body."""
        return request.form.get("number") or re.search(rb"A-\d+", request.body)[0].decode()


def save(reconcile=None, **more):
    """The commit. `reconcile` changes the usual one, and False leaves it out."""
    looks = {} if reconcile is False else {"reconcile": RECONCILE | (reconcile or {})}
    return click("Save", "Order saved", commit=True, **looks) | more


def add_order(*steps, **more):
    steps = [fill("Number", "{number}"), *(steps or [save()])]
    return {"inputs": {"number": {}}, "steps": steps, **more}


def grid(script):
    """A list that says "No orders found" until its script calls `show` with the rows."""
    return f"""<p id=list>No orders found</p><script>
        const wanted = new URLSearchParams(location.search).get('number');
        const show = rows => {{ if (rows.includes(wanted)) list.textContent = 'Order found' }};
        const load = async (...request) => (await fetch(...request)).json();
        (async () => {{ {script} }})();
    </script>"""


def ended(result):
    return result.status, result.written, result.error and result.error.code


def words(result):
    """All that a result tells its reader in prose."""
    error = result.error
    return " ".join(
        filter(None, [result.message, error and error.message, error and error.observed])
    )


def stays(value, seconds):
    """Fails as soon as `value()` changes within that time."""
    first, end = value(), time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.05)
        assert value() == first
