"""A scripted person who teaches in the console's pages, with the mouse and the keyboard."""

import os
from pathlib import Path

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

SCREEN = {"width": 1280, "height": 800}
WINDOW = {"width": 1500, "height": 950}


class Person:
    """The live screen is a picture, so `twin`, a page of the same size on the same app, stands
    in for the person's eyes: it says where on that picture a control is. It sends no form."""

    def __init__(self, page, twin, console):
        self.page, self.twin, self.console = page, twin, console
        self.steps = page.get_by_role("list", name="Steps", exact=True).get_by_role("listitem")

    async def sign_in(self, user=None):
        await self.page.goto(f"{self.console.url}/teach")
        await self.page.get_by_label("Token").fill((user or self.console.admin).token)
        await self.press("Sign in")
        await expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    async def press(self, name):
        await self.page.get_by_role("button", name=name, exact=True).click()

    async def fill_in(self, fields, within=None):
        for label, text in fields.items():
            await (within or self.page).get_by_label(label).fill(text)

    async def sees(self, text):
        await expect(self.page.get_by_role("main")).to_contain_text(text, use_inner_text=True)

    async def start(self, app, name, goal, entry):
        await self.page.goto(f"{self.console.url}/teach")
        await self.page.get_by_role("link", name=f"Teach a task in {app}", exact=True).click()
        await self.fill_in({"Task name": name, "What it does": goal, "First page": entry})

    async def click(self, url, selector):
        """Click on the live screen, once it shows this address."""
        await expect(self.page.locator("#live.mine #live-address")).to_contain_text(url)
        if self.twin.url != url:
            await self.twin.goto(url)
        there = await self.twin.locator(selector).first.bounding_box()
        screen = self.page.locator("#live-screen")
        await expect(screen).to_be_visible()  # the address may come before the first frame
        scale = (await screen.bounding_box())["width"] / SCREEN["width"]
        x, y = there["x"] + min(there["width"] / 2, 20), there["y"] + there["height"] / 2
        await screen.click(position={"x": x * scale, "y": y * scale})

    async def type(self, url, selector, text):
        await self.click(url, selector)
        await self.page.keyboard.type(text)

    async def has_taken(self, *steps):
        await expect(self.steps).to_have_count(len(steps))
        await expect(self.steps).to_contain_text(list(steps))

    def value(self, label):
        return self.page.get_by_role("group", name=label)

    async def checks_page(self, name):
        """The page passes axe and fits a phone. With SHOTS set, it is also saved there."""
        page, folder = self.page, os.environ.get("SHOTS")
        found = (await Axe().run(page)).response["violations"]
        assert [v for v in found if v["impact"] in ("serious", "critical")] == [], name
        assert await page.locator("img[src=x]").count() == 0
        for size, suffix in (({"width": 360, "height": 700}, "-phone"), (WINDOW, "")):
            await page.set_viewport_size(size)
            assert await page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            if folder:
                await page.screenshot(path=Path(folder) / f"{name}{suffix}.png", full_page=True)
