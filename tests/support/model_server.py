"""A local stand-in for a hosted model's API. The real SDK calls it, with a made-up key."""

import json
import re

import jsonschema

from .site import Reply

KEY = "sk-made-up-for-this-test"
_UNSUPPORTED = {
    "allOf", "oneOf", "not", "if", "then", "else", "default", "dependentRequired",
    "dependentSchemas", "patternProperties", "unevaluatedProperties", "propertyNames",
}  # fmt: skip
_EMPTY = dict.fromkeys(
    ("ref", "to", "value", "output", "pattern", "expect", "dialog", "dialog_value")
)


def strict_faults(schema, depth=0):
    """Where a schema breaks the rules that the API documents for strict structured outputs."""
    faults = [f"{key} is not permitted" for key in _UNSUPPORTED & schema.keys()]
    if depth == 0 and (schema.get("type") != "object" or "anyOf" in schema):
        faults.append("the root must be an object")
    if depth > 10:
        faults.append("it nests too deeply")
    if not {"type", "anyOf", "$ref"} & schema.keys():
        faults.append("a schema must have a type")
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            faults.append("additionalProperties must be false")
        if sorted(schema.get("required", ())) != sorted(properties):
            faults.append("every property must be required")
    inner = [*properties.values(), *schema.get("anyOf", ()), *schema.get("$defs", {}).values()]
    inner += [schema["items"]] if "items" in schema else []
    return faults + [fault for each in inner for fault in strict_faults(each, depth + 1)]


class ModelServer:
    """Plays `script`: a step as a ScriptedPlanner takes it, or the name of something that fails."""

    def __init__(self, site, script, *, responses=True):
        """`responses` may be "unconstrained": llama.cpp's route, which drops the format."""
        self.responses, self.api_version = responses, "2025-04-01-preview"
        self.site, self.script, self.prompts = site, list(script), []
        for base in ("/v1", "/openai"):
            if responses:
                site.pages[f"{base}/responses"] = self._answer
        for base in ("/v1", "/openai/deployments/some-model"):
            site.pages[f"{base}/chat/completions"] = self._answer

    def env(self, planner):
        if planner == "azure":
            return {
                "AZURE_OPENAI_ENDPOINT": self.site.url,
                "AZURE_OPENAI_API_KEY": KEY,
                "OPENAI_API_VERSION": self.api_version,
            }
        return {"OPENAI_BASE_URL": f"{self.site.url}/v1", "OPENAI_API_KEY": KEY}

    def _answer(self, request):
        body, chat = json.loads(request.body), request.path.endswith("/completions")
        if KEY not in (request.headers["api-key"] or request.headers["Authorization"]):
            return _error(401)
        if self.api_version < "2025-03-01":  # Azure's words, as its users report them
            if not chat:
                said = "Responses API is enabled only for api-version 2025-03-01-preview and later"
                return _json({"error": {"code": "BadRequest", "message": said}}, 400)
            if "max_completion_tokens" in body:
                said = "Unrecognized request argument supplied: max_completion_tokens"
                return _json({"error": {"code": None, "message": said}}, 400)
        wanted = body["response_format"]["json_schema"] if chat else body["text"]["format"]
        named = re.fullmatch(r"[\w-]{1,64}", wanted["name"])
        if not (wanted["strict"] and named) or strict_faults(wanted["schema"]):
            return _error(400)
        prompt = body["messages"][-1]["content"] if chat else body["input"]
        self.prompts.append(prompt)
        turn = self.script.pop(0) if self.script else ("done", None)
        if isinstance(turn, int):
            return _error(turn)
        if isinstance(turn, dict):
            return _json({"error": {"message": f"{KEY}: private-detail", **turn}}, 400)
        if turn == "silence":
            return self.site.never(request)
        if turn == "html":
            return "<h1>Welcome to the proxy</h1>"
        text = '{"reason": "The fi'
        if isinstance(turn, tuple):
            decision = decision_for(prompt, *turn)
            jsonschema.validate(decision, wanted["schema"])
            text = json.dumps(decision)
        if chat:
            return _json(_completion(turn, text))
        response = _response(turn, text)
        if isinstance(turn, list):  # messages, each a phase and a text
            response["output"] = [
                _response("", said)["output"][-1] | {"phase": phase} for phase, said in turn
            ]
        if self.responses != "unconstrained":
            response["text"] = body["text"]
        return _json(response)


def decision_for(prompt, action, name, more=()):
    found = name and re.search(rf'\[(\d+)\] \w+ "{re.escape(name)}"', prompt)
    ref = {"ref": int(found[1])} if found else {}
    return {"reason": "", "action": action, "commit": False, **_EMPTY, **ref, **dict(more)}


def _response(turn, text):
    part = {"type": "output_text", "text": text, "annotations": []}
    if turn == "refusal":
        part = {"type": "refusal", "refusal": "I can't help with that."}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    return {
        "id": "r",
        "object": "response",
        "status": "incomplete" if turn == "cut_off" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if turn == "cut_off" else None,
        "output": [{"type": "reasoning", "id": "t", "summary": []}, message],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }


def _completion(turn, text):
    message = {"role": "assistant", "content": text, "refusal": None}
    if turn == "refusal":
        message |= {"content": None, "refusal": "I can't help with that."}
    end = "length" if turn == "cut_off" else "stop"
    return {
        "id": "c",
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _error(status):
    body = {"error": {"message": f"Incorrect request from {KEY}: private-detail"}}
    return _json(body, status, {"retry-after-ms": 1})


def _json(body, status=200, headers=()):
    return Reply(json.dumps(body), status, {"Content-Type": "application/json", **dict(headers)})
