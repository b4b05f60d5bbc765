"""All that a program may rely on, as one line per fact."""

import inspect
from typing import get_args

import typer.main

import deskhand
from deskhand.capabilities.loading.editor_schemas import json_schema
from deskhand.capabilities.runs.result import ErrorCode, Status
from deskhand.cli.main import app
from deskhand.console.app import ROUTERS


def interface():
    lines = {f"status {status}" for status in get_args(Status)}
    lines |= {f"error {code}" for code in get_args(ErrorCode)}
    return lines | {*_python(), *_command("deskhand", typer.main.get_command(app)), *_rest()}


def _python():
    for name in deskhand.__all__:
        exported = getattr(deskhand, name)
        for base in exported.__mro__:
            if base.__name__ in deskhand.__all__:
                yield f"python {name} is {base.__name__}"
        yield from (f"python {name}.{field}" for field in getattr(exported, "model_fields", ()))
        for attribute, member in vars(exported).items():
            if attribute.startswith(("_", "model_")) and (name, attribute) != (
                "Client",
                "__init__",
            ):
                continue
            yield f"python {name}.{attribute}"
            if inspect.isfunction(member):
                yield from _arguments(f"python {name}.{attribute}", member)


def _arguments(prefix, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = place if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "by name"
        if parameter.kind is parameter.VAR_KEYWORD and get_args(parameter.annotation):
            (options,) = get_args(parameter.annotation)
            yield from (f"{prefix}({option}) by name" for option in options.__annotations__)
        elif place:
            yield f"{prefix}({parameter.name}) {where}"


def _command(words, command):
    yield words
    for parameter in command.params:
        yield from (f"{words} {flag}" for flag in parameter.opts if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{words} {name}", inner)


def _rest():
    for route in (route for router in ROUTERS for route in router.routes):
        if route.path.startswith(("/api/", "/healthz", "/metrics", "/openapi")):
            yield from (f"{verb} {route.path}" for verb in getattr(route, "methods", ["WS"]))
    for kind in ("capability", "profile", "result"):
        schema = json_schema(kind)
        for name, model in [("", schema), *schema.get("$defs", {}).items()]:
            yield from (f"{kind} {name}.{key}" for key in model.get("properties", ()))
