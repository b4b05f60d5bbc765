"""Short ways to write steps, and a small app that counts its writes."""

from .site import Site


def click(name, expect=None, **more):
    expected = {"expect": [{"text": expect}]} if expect else {}
    target = [{"role": "button", "name": name}]
    return {"id": name.lower(), "action": "click", "target": target, **expected, **more}


def fill(label, value, **more):
    target = [{"label": label}]
    return {"id": label.lower(), "action": "fill", "target": target, "value": value, **more}


def read(label, output, **more):
    target = [{"label": label}]
    return {"id": f"read-{output}", "action": "read", "target": target, "output": output, **more}


def form(action, button, fields="", method="post"):
    return f'<form method={method} action="{action}">{fields}<button>{button}</button></form>'


class Books:
    """Two kinds of write, `a` and `b`, each with a form, a receipt and a page to look it up on.

    `faults[kind]` lists what its next posts do: `(lands, reply)`.
    """

    def __init__(self, site: Site):
        self.url = site.url
        self.written = []
        self.faults = {"a": [], "b": []}
        site.pages["/"] = self.page("")
        for kind in "ab":
            site.pages[f"/{kind}"] = lambda request, kind=kind: self._post(kind, request)
        site.pages["/find"] = lambda request: self.page(
            "Present" if request.form["q"] in self.written else "Absent"
        )

    @staticmethod
    def page(words):
        forms = form("/a", "A", "<label>Item <input name=item></label>") + form("/b", "B")
        return f"{words} {forms}".lstrip()

    def _post(self, kind, request):
        record = kind + request.form.get("item", "")
        faults = self.faults[kind]
        lands, reply = faults.pop(0) if faults else (True, None)
        if lands:
            self.written.append(record)
        return reply or self.page(f"Saved {record}.")

    @staticmethod
    def commit(kind, record=None, *, reconcile=True, **look):
        record = record or kind
        found = {"done": [{"text": "Present"}], "not_done": [{"text": "Absent"}]}
        more = {"reconcile": {"entry": f"/find?q={record}", **found, **look}} if reconcile else {}
        return click(kind.upper(), f"Saved {record}.", commit=True, **more)
