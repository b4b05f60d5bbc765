"""Routers whose JSON bodies are read exactly: no number passes through a float."""

import json
from collections.abc import Callable, Coroutine
from decimal import Decimal
from typing import Any, cast

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from ..capabilities.values.messages import quoted

MAX_NESTING = 20
_MAX_EXPONENT = 1000


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api", tags=[tag], route_class=_ExactRoute)


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False)


class _ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly


class _ExactRequest(Request):
    async def json(self) -> Any:
        return await run_in_threadpool(_parse_json, await self.body())


def _parse_json(body: bytes) -> object:
    try:
        value = json.loads(
            body, parse_float=_number, parse_constant=_number, object_pairs_hook=_mapping
        )
        _check_depth_and_text(value, MAX_NESTING)
    except RecursionError:
        raise HTTPException(400, f"The body nests deeper than {MAX_NESTING} levels.") from None
    except UnicodeError:
        raise HTTPException(400, "The body holds text that is not valid Unicode.") from None
    except (ValueError, ArithmeticError) as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
    return value


def _number(text: str) -> Decimal:
    number = Decimal(text)
    # 1e999999999 is short to send, and takes minutes to turn into an integer.
    if not number.is_finite() or abs(number.adjusted()) > _MAX_EXPONENT:
        raise ValueError("a number is out of range")
    return number


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        key.encode()
        if key in mapping:
            raise ValueError(f"the key {quoted(key)} is given twice")
        mapping[key] = value
    return mapping


def _check_depth_and_text(value: object, levels: int) -> None:
    if isinstance(value, str):
        value.encode()
    elif isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        parts = cast(dict[str, object] | list[object], value)
        for part in parts.values() if isinstance(parts, dict) else parts:
            _check_depth_and_text(part, levels - 1)
