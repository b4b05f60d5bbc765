"""The capability and the profile for each shape, loaded and checked once."""

import json
from functools import cache

from ...capabilities.loading.checks import capability_problems
from ...capabilities.loading.load import parse_profile
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from .app import BASE_URL
from .scenario import Scenario, Shape

Document = dict[str, object]


def inputs_for(scenario: Scenario) -> Values:
    email = "not-an-email" if scenario.bad_email else "buyer@example.com"
    orders: list[Values] = [{"ref": ref, "amount": sum} for ref, sum in scenario.orders.items()]
    if scenario.shape.loop:
        return {"email": email, "orders": [*orders]}
    return {"email": email, **orders[0]}


def profile_for(shape: Shape) -> AppProfile:
    return _profile(shape.refusal == "profile", shape.ignores_noise)


def capability_for(shape: Shape) -> Capability:
    refusal = "outcome" if shape.refusal == "outcome" else None
    return _capability(shape._replace(refusal=refusal, ignores_noise=False))


@cache
def _profile(declares_refusal: bool, ignores_noise: bool) -> AppProfile:
    profile: Document = {
        "schema_version": 1,
        "app": "orders",
        "base_url": BASE_URL,
        "login": {"when": {"text": "Please sign in"}, "steps": [_click("sign-in", "Sign in")]},
        "policy": {
            "rules": [
                {"id": "commits", "when": {"commit": True}, "effect": "allow"},
                {"id": "rest", "effect": "allow"},
            ]
        },
    }
    if declares_refusal:
        profile["refusal"] = {"css": "#error"}
    if ignores_noise:
        profile["ignore_requests"] = ["/collect*", "/poll*"]
    return parse_profile(json.dumps(profile), "profile")


@cache
def _capability(shape: Shape) -> Capability:
    order: Document = {"ref": {"type": "string"}, "amount": {"type": "string"}}
    steps: list[Document] = _steps(shape, "order." if shape.loop else "")
    if shape.loop:
        order = {"orders": {"type": "list", "fields": order}}
        steps = [
            {"id": "all", "action": "each", "value": "{orders}", "as": "order", "steps": steps}
        ]
    if shape.proof == "none":
        steps.append(_click("home", "Home") | {"expect": {"text": "Welcome"}})
    capability: Document = {
        "schema_version": 1,
        "id": "enter-order",
        "app": "orders",
        "entry": "/new",
        "inputs": {"email": {"type": "string"}, **order},
        "steps": steps,
        "success": {"text": "Welcome" if shape.proof == "none" else "Order saved"},
        "interruptions": {
            "supervisor": {"when": {"text": "Supervisor needed"}, "handoff": "Sign it off."}
        },
    }
    if shape.refusal:
        capability["outcomes"] = {"refused": {"when": {"text": "Not accepted"}, "written": False}}
    # There are hundreds of shapes, and reading each from text would take most of a short run.
    built = Capability.model_validate(capability)
    if problems := list(capability_problems(built)):
        raise ValueError(f"The loader would refuse this capability: {problems}")
    return built


def _steps(shape: Shape, item: str) -> list[Document]:
    ref, amount = f"{{{item}ref}}", f"{{{item}amount}}"
    banner = {"text": f"Order saved: {ref}" if shape.loop else "Order saved"}
    save = _click("save", "Save") | {"commit": True}
    if shape.proof == "expect":
        save["expect"] = banner
    if shape.reconcile:
        save["reconcile"] = {
            "entry": f"/orders?Reference={ref}",
            "done": {"text": f"Found {ref}" if shape.shallow else f"Found {ref} for {amount}"},
            "not_done": {"text": "No orders found"},
            "precheck": shape.precheck,
            "confirm": shape.confirm,
            **({"resume_at": "all"} if shape.loop else {}),
        }
    steps: list[Document] = [{"id": "new", "action": "goto", "value": "/new"}] if shape.loop else []
    steps += [_fill("Reference", ref), _fill("Email", "{email}"), _fill("Amount", amount)]
    if shape.tab:
        steps.append(_click("details", "Details"))
    steps.append(save)
    if shape.proof == "wait":
        steps.append({"id": "saved", "action": "wait", "expect": banner})
    return steps


def _fill(label: str, value: str) -> Document:
    return {"id": label.lower(), "action": "fill", "target": {"label": label}, "value": value}


def _click(step: str, name: str) -> Document:
    return {"id": step, "action": "click", "target": {"role": "button", "name": name}}
