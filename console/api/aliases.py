"""Other spellings of body fields that a release accepted. They stay accepted; add no new ones."""

from pydantic import AliasChoices

POLICY_INPUTS = AliasChoices("inputs", "input")
"""`POST /api/policies/evaluate` also takes `input`, as a rule spells it."""

_RESOLUTION_KEYS = (
    "resolution", "decision", "outcome", "result", "status", "verdict", "finding", "done",
)  # fmt: skip


def normalize_resolution(body: dict[str, object]) -> dict[str, object]:
    """The body of `POST /api/runs/{id}/resolve`, with its answer under `resolution`.

    Only the first key found is renamed, so a body that has two is refused for the other.
    """
    key = next((key for key in _RESOLUTION_KEYS if key in body), None)
    if key is None:
        return body
    rest = dict(body)
    answer = rest.pop(key)
    if key == "done" and isinstance(answer, bool):
        answer = "done" if answer else "not-done"
    return {**rest, "resolution": "not-done" if answer == "not_done" else answer}


def normalize_live_input(message: dict[str, object]) -> dict[str, object]:
    """A live view's `text` or `key` message may carry its content under `value`."""
    kind, renamed = str(message.get("type")), dict(message)
    if kind in ("text", "key") and kind not in message and "value" in message:
        renamed[kind] = renamed.pop("value")
    return renamed
