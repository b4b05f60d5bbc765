"""The hand-written contenders: A, B and the floor, the last two with or without screenshots."""

import asyncio
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from playwright.async_api import Browser, StorageState, async_playwright

from ...capabilities.settings import load_settings
from ...surfaces.browser.cdp.launch import FLAGS, find_chromium
from .cdp import raw_chromium
from .flows import FloorFlow, Flow, Outputs, Row

Lane = Callable[[Row], Awaitable[Outputs]]
"""Does one run at a time."""
Lanes = Callable[[Flow, int], AbstractAsyncContextManager[list[Lane]]]
Runner = Callable[[Sequence[Row]], list[Outputs]]


def chromium() -> Path:
    return find_chromium(load_settings(find_up=False).browser, headed=False)


@asynccontextmanager
async def _playwright(flags: Sequence[str]) -> AsyncGenerator[Browser]:
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(
            executable_path=chromium(), args=flags, chromium_sandbox=os.geteuid() != 0
        ) as browser,
    ):
        yield browser


@asynccontextmanager
async def new_contexts(flow: Flow, concurrency: int) -> AsyncGenerator[list[Lane]]:
    """A: a context per run, with the login's saved state, as Playwright's docs teach."""

    async def lane(browser: Browser, login: StorageState, row: Row) -> Outputs:
        async with await browser.new_context(storage_state=login) as context:
            return await flow.script(await context.new_page(), row, nullcontext)

    async with _playwright([]) as browser:
        async with await browser.new_context() as first:
            await flow.script_login(await first.new_page())
            login = await first.storage_state()
        yield [partial(lane, browser, login)] * concurrency


@asynccontextmanager
async def warm_pages(
    flow: Flow, concurrency: int, *, screenshots: bool = False
) -> AsyncGenerator[list[Lane]]:
    """B: the same script on logged-in pages that stay open, with Deskhand's launch flags."""
    async with _playwright(FLAGS) as browser:
        pages = [await browser.new_page() for _ in range(concurrency)]
        for page in pages:
            await flow.script_login(page)
        yield [
            partial(
                flow.script, page, commit=partial(_around, page.screenshot if screenshots else None)
            )
            for page in pages
        ]


@asynccontextmanager
async def floor(
    flow: Flow, concurrency: int, *, screenshots: bool = False
) -> AsyncGenerator[list[Lane]]:
    """F: raw CDP on warm pages."""
    assert isinstance(flow, FloorFlow)
    async with raw_chromium(chromium(), FLAGS) as connection:
        tabs = [await connection.open_tab() for _ in range(concurrency)]
        for tab in tabs:
            await flow.floor_login(tab)
        yield [
            partial(
                flow.floor, tab, commit=partial(_around, tab.screenshot if screenshots else None)
            )
            for tab in tabs
        ]


@asynccontextmanager
async def _around(screenshot: Callable[[], Awaitable[object]] | None) -> AsyncGenerator[None]:
    """A commit's two screenshots, which here are neither masked nor stored."""
    if screenshot:
        await screenshot()
    yield
    if screenshot:
        await screenshot()


@contextmanager
def scripted(lanes: Lanes, flow: Flow, concurrency: int) -> Generator[Runner]:
    with asyncio.Runner() as loop:
        opening = lanes(flow, concurrency)
        opened = loop.run(opening.__aenter__())
        try:
            yield lambda rows: loop.run(_share(opened, rows))
        finally:
            loop.run(opening.__aexit__(None, None, None))


async def _share(lanes: Sequence[Lane], rows: Sequence[Row]) -> list[Outputs]:
    outputs: dict[int, Outputs] = {}
    backlog = enumerate(rows)

    async def work(lane: Lane) -> None:
        for index, row in backlog:
            outputs[index] = await lane(row)

    await asyncio.gather(*map(work, lanes))
    return [outputs[index] for index in range(len(rows))]
