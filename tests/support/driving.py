"""Works a browser surface directly, with no engine in between."""

import asyncio

from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.model.targets import Locator
from deskhand.capabilities.secrets import Secrets
from deskhand.surfaces.protocol import Act, DialogAnswer, Find, Mask, NotActed, TextProbe

PATIENCE_S = 60


class ScriptedGate:
    def __init__(self):
        self.asked = []
        self.answers = []
        self.socket_events = []
        self.tracking = False
        self.dialogs = []
        self.answer = DialogAnswer(accept=True)
        self.allows = True
        self.open = asyncio.Event()
        """Requests are held while it is cleared."""
        self.open.set()

    def dialog(self, dialog):
        self.dialogs.append(dialog)
        return self.answer

    async def admit(self, request):
        if not (self.tracking or request.method != "GET") or request.url.endswith("favicon.ico"):
            return True
        self.asked.append((request.method, "/" + request.url.split("/", 3)[3]))
        await self.open.wait()
        return self.allows

    def tracks(self, request):
        return self.tracking

    def release(self, request):
        return True

    def answered(self, request, status):
        self.answers.append((request, status))

    def socket(self, event):
        self.socket_events.append(event)


async def eventually(holds):
    async with asyncio.timeout(PATIENCE_S):
        while not (value := holds()):
            await asyncio.sleep(0.01)
    return value


class Driver:
    def __init__(self, surface, base_url):
        self.surface, self.base_url, self.gate = surface, base_url, ScriptedGate()

    @classmethod
    async def open(cls, browser, base_url, /, *, env=None, video_dir=None, **profile):
        profile = AppProfile(schema_version=1, app="app", base_url=base_url, **profile)
        surface = await browser.open_session(profile, Secrets(profile, environ=env), video_dir)
        driver = cls(surface, base_url)
        await surface.begin(driver.gate)
        return driver

    async def begin(self, path="/"):
        await self.surface.begin(self.gate)
        await self.goto(path)

    async def goto(self, path="/"):
        await self.surface.act(Act("goto", text=self.base_url + path))

    async def until(self, texts, finds, holds):
        async with asyncio.timeout(PATIENCE_S):
            while not holds(view := await self.surface.look(texts, finds)):
                await self.surface.changed(1)
        return view

    async def see(self, text):
        try:
            return await self.until([TextProbe(text)], [], lambda view: view.texts[0])
        except TimeoutError:
            shown = (await self.surface.capture(Mask())).text
            raise AssertionError(f"The page shows {shown!r}, not {text!r}.") from None

    async def find(self, purpose="see", **locator):
        find = Find((Locator(**locator),), purpose=purpose)
        view = await self.until([], [find], lambda view: view.found[0].matches[0])
        return view.found[0].matches[0][0]

    async def do(self, kind, value="", file=None, **locator):
        async with asyncio.timeout(PATIENCE_S):
            while True:
                element = await self.find("upload" if file else "act", **locator)
                try:
                    act = Act(kind, element, value, file=file, timeout_s=PATIENCE_S)
                    return await self.surface.act(act)
                except NotActed:
                    await self.surface.changed(1)

    async def click(self, text):
        await self.do("click", text=text)
