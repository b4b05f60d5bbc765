"""The compact form of a finished run's key, inputs, ending and timeline.

They are five lines of JSON, deflated together. Runs of one capability differ in little but their
values and times, so the compressor starts from a dictionary: the text of one such run, with all
that was its own taken out.
"""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from pydantic import JsonValue

from ...capabilities.runs.result import Event

_FORMAT = b"\x01"
_RAW_DEFLATE = -15
_DICTIONARY_BYTES = 16_384
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_ORIGIN = re.compile(r"https?://[^/@?#]+/")
_FIXED_DETAILS = {
    "step_done": ("action", "locator", "by"),
    "screenshot": ("why", "file"),
    "intent": ("by",),
    "landed": ("known_by",),
}
"""The details that come from the capability or the engine, and never from a run's values."""


@dataclass(frozen=True, slots=True)
class PackedRun:
    """A finished run's parts. Each is JSON, which is parsed only when it is needed."""

    names: str
    """The key as results show it, and where the evidence is."""
    spec: str
    """Empty if it is stored apart, for its size."""
    ending: str
    shapes: str
    """The events, without their times."""
    times: str

    @classmethod
    def of(
        cls,
        run_id: str,
        label: str | None,
        evidence: str | None,
        spec: str,
        ending: str,
        events: Sequence[Event],
        start_ms: int,
    ) -> Self:
        names = _JSON.encode([label, evidence and evidence.split(run_id)])
        times = _JSON.encode(list(_times(events, start_ms)))
        return cls(names, spec, ending, _JSON.encode([_shape(each) for each in events]), times)

    @classmethod
    def inflate(cls, data: bytes, dictionary: bytes) -> Self:
        if not data.startswith(_FORMAT):
            raise ValueError("A later release of Deskhand has stored this run.")
        text = zlib.decompressobj(_RAW_DEFLATE, dictionary).decompress(data[1:])
        return cls(*text.decode(errors="surrogatepass").split("\n"))

    def deflate(self, dictionary: bytes) -> bytes:
        compressor = zlib.compressobj(wbits=_RAW_DEFLATE, zdict=dictionary)
        lines = (self.names, self.spec, self.ending, self.shapes, self.times)
        return _FORMAT + compressor.compress(_joined(lines)) + compressor.flush()

    def dictionary(self) -> bytes:
        """What other runs of its capability will repeat. It outlives the run, so it holds names
        and steps, and no key, input, output or text of the app."""
        ending = json.loads(self.ending)
        lines = (
            ["", json.loads(self.names)[1]],
            _blanked(json.loads(self.spec or "{}")),
            {n: v if n in ("status", "written") else _blanked(v) for n, v in ending.items()},
            [
                [version, attempt, kind, step, dict(_fixed_details(kind, detail))]
                for version, attempt, kind, step, detail in json.loads(self.shapes)
            ],
        )
        return _joined([_JSON.encode(line) for line in lines])[:_DICTIONARY_BYTES]

    @property
    def label(self) -> str | None:
        return json.loads(self.names)[0]

    def evidence(self, run_id: str) -> str | None:
        around = json.loads(self.names)[1]
        return around and run_id.join(around)

    def events(self, start_ms: int) -> list[Event]:
        times: Iterator[int | str] = iter(json.loads(self.times))
        at, events = _EPOCH + timedelta(milliseconds=start_ms), list[Event]()
        for version, attempt, kind, step, detail in json.loads(self.shapes):
            if _is_timed(detail):
                detail["ms"] = next(times)
            rest = next(times)
            gap = int(rest) if isinstance(rest, str) else 1000 * (rest + _duration(detail))
            at += gap * _MICROSECOND
            events.append(
                Event(
                    schema_version=version,
                    at=at,
                    attempt=attempt,
                    kind=kind,
                    step=step,
                    detail=detail,
                )
            )
        return events


def _joined(lines: Sequence[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogatepass")


def _is_timed(detail: dict[str, JsonValue]) -> bool:
    return type(detail.get("ms")) is int


def _duration(detail: dict[str, JsonValue]) -> int:
    ms = detail.get("ms")
    return ms if type(ms) is int else 0


def _shape(event: Event) -> list[JsonValue]:
    detail = event.detail | {"ms": 0} if _is_timed(event.detail) else event.detail
    return [event.schema_version, event.attempt, event.kind, event.step, detail]


def _times(events: Sequence[Event], start_ms: int) -> Iterator[int | str]:
    """For each event its duration, if it has one, and the other milliseconds since the last
    event, which are few. A gap that is no whole milliseconds is text, in microseconds."""
    last = _EPOCH + timedelta(milliseconds=start_ms)
    for event in events:
        gap, last = (event.at - last) // _MICROSECOND, event.at
        if _is_timed(event.detail):
            yield _duration(event.detail)
        yield str(gap) if gap % 1000 else gap // 1000 - _duration(event.detail)


def _blanked(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _blanked(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each) for each in value[:2]]
    if value is None:
        return None
    return "" if isinstance(value, str) else 0


def _fixed_details(kind: str, detail: dict[str, JsonValue]) -> Iterator[tuple[str, JsonValue]]:
    for name, value in detail.items():
        if name in _FIXED_DETAILS.get(kind, ()):
            yield name, value
        elif (kind, name) == ("open", "url") and (origin := _ORIGIN.match(str(value))):
            yield name, origin[0]
        else:
            yield name, 0 if isinstance(value, int) else ""
