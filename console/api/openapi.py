"""The OpenAPI document, in which each published capability is an operation of its own."""

import copy
import re
from collections.abc import Iterable

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from ...capabilities.model.capability import Capability
from ...capabilities.values.json_schema import Schema, inputs_schema, outputs_schema
from ..problems import MEDIA_TYPE, HttpProblem
from ..services import Services

router = APIRouter(include_in_schema=False)

_START = "/api/capabilities/{id}/runs"


@router.get("/openapi.json")
def get_openapi(request: Request, services: Services) -> JSONResponse:
    return JSONResponse(describe(request.app.openapi(), services.broker.registry.capabilities()))


def describe(routes: Schema, capabilities: Iterable[Capability]) -> Schema:
    document = copy.deepcopy(routes)
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        del schemas[unused]
    schemas["Problem"] = HttpProblem.model_json_schema(mode="serialization") | {"title": "Problem"}
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    problem = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": _ref("Problem")}}}
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": problem, "503": problem}
    for capability in capabilities:
        _add_operation(document, capability)
    return document


def _add_operation(document: Schema, capability: Capability) -> None:
    schemas = document["components"]["schemas"]
    words = re.findall(r"[A-Za-z0-9]+", capability.id)
    name = "".join(word.capitalize() for word in words)
    while f"{name}Request" in schemas or f"{name}Result" in schemas:
        name, words = f"{name}_", [*words, ""]

    inputs = inputs_schema(capability.inputs)
    request = schemas[f"{name}Request"] = copy.deepcopy(schemas["RunRequest"])
    request |= {"title": f"{name}Request", "required": ["inputs"] if inputs["required"] else []}
    request["properties"]["inputs"] = inputs

    result = schemas[f"{name}Result"] = copy.deepcopy(schemas["Result"])
    result["title"] = f"{name}Result"
    result["properties"]["outputs"] = outputs_schema(capability.outputs)
    outcomes = [*capability.outcomes]
    if any(step.reconcile and step.reconcile.precheck for step in capability.commits):
        outcomes.append("already_exists")
    if "refused" not in outcomes:
        outcomes.append("refused")  # the profile's `refusal`, which can be added at any time
    result["properties"]["outcome"] = {"type": ["string", "null"], "enum": [*outcomes, None]}

    operation = copy.deepcopy(document["paths"][_START]["post"])
    operation |= {
        "operationId": "_".join(["run", *map(str.lower, words)]),
        "tags": ["Published capabilities"],
        "summary": capability.description or capability.id,
        "description": f"Runs version {capability.version} in the app {capability.app}.",
        "parameters": [each for each in operation["parameters"] if each["in"] != "path"],
    }
    operation["requestBody"]["content"]["application/json"]["schema"] = _ref(f"{name}Request")
    operation["responses"]["202"]["content"]["application/json"]["schema"] = _ref(f"{name}Result")
    document["paths"][_START.format(id=capability.id)] = {"post": operation}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}
