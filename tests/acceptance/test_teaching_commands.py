"""A teaching steered over HTTP by a scripted teacher, on pages whose requests are counted."""

from support.waiting import PATIENCE_S, eventually

AT = "position:fixed;left:0;width:200px;height:40px;top"
FORM = f"""<h1>Karte</h1><label>Name <input id=name style="{AT}:100px"></label>
<button style="{AT}:200px" onclick="send('/preis')">Berechnen</button>
<button style="{AT}:300px" onclick="send('/save')">Speichern</button><div id=said></div>
<script>async function send(path) {{
  const body = new URLSearchParams({{name: document.getElementById('name').value}});
  said.innerHTML = await (await fetch(path, {{method: 'POST', body}})).text();
}}</script>"""
FIELD, CALCULATE, SAVE = 120, 220, 320


class Teacher:
    def __init__(self, admin, run):
        self.admin, self.run = admin, run

    def state(self):
        return self.admin.get(f"/api/teachings/{self.run}").json()["state"]

    def send(self, type, **more):
        return self.admin.post(f"/api/teachings/{self.run}/commands", json={"type": type, **more})

    def take_control(self):
        status = lambda: self.admin.get(f"/api/runs/{self.run}").json()["status"]  # noqa: E731
        eventually(lambda: status() == "waiting_operator", "the screen")
        return self.admin.live(self.run, self.admin.claim(self.run))

    def answers(self, type):
        question = eventually(lambda: self.state()["question"], "a step to be held")
        self.send(type, question=question["id"]).raise_for_status()
        return question["id"]

    def has_steps(self, count):
        eventually(lambda: len(self.state()["steps"]) == count, f"{count} steps")


def test_requests_are_held_whatever_a_button_says_and_a_lost_worker_loses_no_step(console, site):
    fleet, admin = console.fleet, console.admin
    fleet.configure(lease_s=8)
    site.pages["/"], site.pages["/preis"] = FORM, "<dl><dt>Preis</dt><dd>12.50</dd></dl>"
    site.pages["/save"] = "<h2>Gespeichert</h2>"
    first = fleet.start_worker()
    fleet.start_keeper()
    app = {"url": site.url, "name": "karten", "allow_writes": True}
    admin.post("/api/apps", json=app).raise_for_status()
    task = {"app": "karten", "id": "karte", "goal": "Eine Karte anlegen"}
    teacher = Teacher(admin, admin.post("/api/teachings", json=task).json()["id"])

    with teacher.take_control() as view:
        view.send("click", x=50, y=FIELD)
        view.send("text", text="Ada")
        teacher.has_steps(1)
    first.kill()
    fleet.start_worker()
    eventually(lambda: fleet.client.run(teacher.run).result().attempts == 2, "another attempt")
    with teacher.take_control() as view:
        view.send("click", x=50, y=SAVE)
        declined = teacher.answers("decline")
        eventually(lambda: teacher.state()["notice"], "the step to be given up")
        assert teacher.send("approve", question=declined).status_code == 409
        assert site.saved == []

        view.send("click", x=50, y=CALCULATE)
        teacher.answers("harmless")
        teacher.has_steps(2)
        prices = lambda: [r for r in teacher.state()["readable"] if "12.50" in r["label"]]  # noqa: E731
        teacher.send("read", ref=eventually(prices, "the price")[0]["ref"]).raise_for_status()
        view.send("click", x=50, y=SAVE)
        teacher.answers("approve")
        teacher.has_steps(4)
        assert "can't be undone" in teacher.send("undo").text
        teacher.send("done").raise_for_status()
        assert "other values" in teacher.send("prove").text
        inputs = [{"input": "name", "name": "holder", "other": "Bo"}]
        outputs = [{"output": "preis", "name": "price"}]
        teacher.send("prove", inputs=inputs, outputs=outputs).raise_for_status()
        result = fleet.client.run(teacher.run).wait(PATIENCE_S)

    assert (result.status, result.written) == ("success", "all"), result.error
    twice = [admin.post(f"/api/teachings/{teacher.run}/publish").json() for _ in range(2)]
    assert [(each["version"], each["changed"]) for each in twice] == [(1, True), (1, False)]
    run = fleet.client.submit("karte", {"holder": "Cy"}).wait(PATIENCE_S)
    assert (run.status, run.outputs) == ("success", {"price": "12.50"})
    assert site.saved == [{"name": "Ada"}, {"name": "Cy"}]
