"""A one-form app whose controls stand at known points, for a scripted operator to click."""

import secrets

from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.model.profile import AppProfile

NAME, SAVE, DISMISS = ({"x": 60, "y": y} for y in (30, 130, 230))
SEND_BY_SCRIPT = "fetch('/save', {method: 'POST', body: new URLSearchParams(new FormData(form))})"

FORM = """<!doctype html><title>Form</title>
<style>.at {{ position: absolute; left: 20px; width: 200px; height: 30px }}</style>
<form method="post" action="/save">
  <input class="at" style="top: 15px" name="name" aria-label="Name" oninput="typed(this)">
  {save}
</form>
<div id="notice" hidden>
  <p class="at" style="top: 160px">System Notice</p>
  <button class="at" style="top: 215px" onclick="notice.hidden = true">
    Dismiss</button>
</div>
<script>
  let shown = false;
  function typed(field) {{
    if (!shown && field.value.startsWith("stop")) notice.hidden = !(shown = true);
  }}
</script>"""
BUTTON = '<button class="at" style="top: 115px">Save</button>'


class Counter:
    """A name that begins with "stop" brings up a notice that only a person may dismiss."""

    def __init__(self, site, client, *, rules=None, reconcile=True, commit=True, **profile):
        self.site, self.client = site, client
        self.id = f"save-{secrets.token_hex(3)}"
        site.pages["/"] = FORM.format(save=BUTTON)
        site.pages["/save"] = '<title>Saved</title><h1>Saved</h1><p id="ref">R-7</p>'
        site.pages["/find"] = lambda _: '<p id="ref">R-7</p> Found' if site.saved else "Nothing"
        read = {"action": "read", "target": {"css": "#ref"}, "output": "ref"}
        save = {"id": "save", "action": "click", "target": {"role": "button", "name": "Save"}}
        save |= {"expect": {"text": "Saved"}, "commit": commit}
        if commit and reconcile:
            save["reconcile"] = {
                "entry": "/find",
                "steps": [{"id": "find", "if": {"text": "Found"}, **read}],
                "done": {"text": "Found"},
                "not_done": {"text": "Nothing"},
            }
        fill = {"id": "name", "action": "fill", "target": {"label": "Name"}, "value": "{name}"}
        capability = {
            "schema_version": 1,
            "id": self.id,
            "app": self.id,
            "entry": "/",
            "inputs": {"name": {}},
            "outputs": {"ref": {}},
            "steps": [fill, save, {"id": "ref", **read}],
            "interruptions": {
                "notice": {"when": {"text": "System Notice"}, "handoff": "Read the notice."}
            },
            "success": {"text": "Saved"},
        }
        rules = rules or [{"id": "writes", "when": {"commit": True}, "effect": "allow"}]
        profile = {
            "schema_version": 1,
            "app": self.id,
            "base_url": site.url,
            "settle_s": 0,
            "policy": {"rules": [*rules, {"id": "rest", "effect": "allow"}]},
            **profile,
        }
        client.publish(Capability.model_validate(capability))
        client.publish(AppProfile.model_validate(profile))

    def submit(self, name="Ada", **options):
        return self.client.submit(self.id, {"name": name}, **options)

    def parked(self, name="stop", status="waiting_operator", **options):
        run = self.submit(name, **options)
        result = run.wait(90, until=[status])
        assert result.status == status, result
        return run
