"""Finds the answer in the reply of a model whose server does not enforce a format."""

import json
import re

_THINKING_STARTS = re.compile(r"\s*(?:<(?:think|thinking|thought)>|\[THINK])")
_THINKING_ENDS = re.compile(r"</(?:think|thinking|thought)>|\[/THINK]")
_OBJECT = re.compile(r'\{\s*"')
_MAX_OBJECTS = 100
_DECODER = json.JSONDecoder()


def answers_in(reply: str) -> list[str]:
    """The different JSON objects that follow the model's thinking, which may hold drafts.

    Some chat templates open the thinking in the prompt, so that a reply has only its end.
    """
    if _THINKING_STARTS.match(reply):
        if not (end := _THINKING_ENDS.search(reply)):
            return []
        reply = reply[end.end() :]
    found: dict[str, str] = {}
    position = 0
    for _ in range(_MAX_OBJECTS):
        start = _OBJECT.search(reply, position)
        if _THINKING_ENDS.search(reply, position, start.start() if start else len(reply)):
            found.clear()
        if start is None:
            return list(found.values())
        try:
            value, position = _DECODER.raw_decode(reply, start.start())
            found[json.dumps(value, sort_keys=True)] = reply[start.start() : position]
        except (ValueError, RecursionError):
            position = start.end()
    return []
