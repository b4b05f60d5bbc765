"""The MCP server: guided discovery, and each published capability as a typed tool."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ....broker.errors import NotFound, Unavailable, WaitTimeout
from ....capabilities.errors import DeskhandError, UsageError
from ....capabilities.model.base import Model
from ....capabilities.model.capability import Capability
from ....capabilities.settings import Settings
from ....capabilities.values.json_schema import inputs_schema
from ...client.client import Client
from ..planners.prompt_text import step_instructions
from ..planners.protocol import Decision
from ..request import checked
from .calls import KEY, RESULT_TOOL, CapabilityCalls
from .guided import GuidedDiscovery, GuideOptions, GuideReply, GuideRequest

_START, _STEP = "deskhand_discover", "deskhand_step"
_WAIT_S = 45
"""Clients give up on a call after about a minute."""


class _Lookup(Model):
    """The result of a run that was not over when its tool answered."""

    run_id: str


async def serve(settings: Settings, options: GuideOptions) -> None:
    if options.publish and settings.redis_url is None:
        raise UsageError("--publish needs a fleet, and DESKHAND_REDIS_URL is not set.")
    client = Client(settings) if settings.redis_url else None
    guide = GuidedDiscovery(settings, options, client)
    tools = _Tools(guide, client)
    server: Server[Any] = Server(
        "deskhand",
        version=version("deskhand"),
        instructions=f"To learn a new task, call {_START}, then {_STEP} for each step.",
        on_list_tools=tools.list_tools,
        on_call_tool=tools.call_tool,
    )
    try:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
    finally:
        await guide.stop()
        if client:
            client.close()


class _Tools:
    def __init__(self, guide: GuidedDiscovery, client: Client | None) -> None:
        self._guide = guide
        self._client = client
        self._calls = client and CapabilityCalls(client)
        self._one_step = asyncio.Lock()

    async def list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        tools = [
            _tool(_START, GuideRequest, GuideRequest.__doc__),
            _tool(_STEP, Decision, f"Take one step of the discovery. {step_instructions()}"),
        ]
        if self._client:
            tools.append(_tool(RESULT_TOOL, _Lookup, _Lookup.__doc__))
            with suppress(Unavailable):
                published = await asyncio.to_thread(self._client.broker.registry.capabilities)
                tools += [
                    _capability_tool(c)
                    for c in published
                    if c.id not in (_START, _STEP, RESULT_TOOL)
                ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, _: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        name, arguments = params.name, dict(params.arguments or {})
        try:
            if name == _START:
                async with self._one_step:
                    return _guide_result(await self._guide.start(checked(GuideRequest, arguments)))
            if name == _STEP:
                async with self._one_step:
                    return _guide_result(await self._guide.step(checked(Decision, arguments)))
            if self._client is None or self._calls is None:
                raise NotFound(f"There is no tool {name[:100]!a}.")
            if name == RESULT_TOOL:
                run = await asyncio.to_thread(self._client.run, checked(_Lookup, arguments).run_id)
            else:
                run = await asyncio.to_thread(self._calls.start, name, arguments)
            with suppress(WaitTimeout):
                await run.wait_async(_WAIT_S, until=("waiting_approval", "waiting_operator"))
            return self._calls.reply(await asyncio.to_thread(self._calls.result, run))
        except DeskhandError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)


def _guide_result(reply: GuideReply) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=reply.text)],
        structured_content=reply.model_dump(mode="json"),
        is_error=reply.result is not None and reply.capability is None,
    )


def _tool(name: str, arguments: type[Model], description: str | None) -> types.Tool:
    return types.Tool(
        name=name, description=description, input_schema=arguments.model_json_schema()
    )


def _capability_tool(capability: Capability) -> types.Tool:
    schema = inputs_schema(capability.inputs)
    key = {"type": "string", "description": "A second call with this key returns the first run."}
    schema["properties"].setdefault(KEY, key)
    return types.Tool(
        name=capability.id,
        description=capability.description or capability.id,
        input_schema=schema,
        annotations=types.ToolAnnotations(destructive_hint=bool(capability.commits)),
    )
