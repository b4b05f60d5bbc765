"""A run's final result as the scripts take it, with the run packed if it can never change again."""

from collections.abc import Sequence
from contextlib import suppress

from ...capabilities.errors import DeskhandError
from ...capabilities.runs.progress import Ending
from ...capabilities.runs.result import Event, Result
from ..store import Store
from .packing import PackedRun
from .records import RunRecord, milliseconds
from .search_terms import output_terms

_LARGEST_SPEC = 4096
"""Lists of runs read their packs, so larger inputs stay apart."""


def ending_fields(
    store: Store, results: Sequence[Result], unsent: Sequence[Event] = (), token: str | None = None
) -> list[dict[str, object]]:
    """The holder of a lease gives its `token`, and the events that Redis does not have yet.

    Those are in the fields if these have "packed". A run that can't be packed ends all the same.
    """
    records: dict[str, RunRecord] = {}
    if ids := [result.run_id for result in results if result.status != "in_doubt"]:
        with suppress(DeskhandError, ValueError):
            reply = store.call(
                "read", ids=ids, extra=(), timeline=True, spec_up_to=_LARGEST_SPEC, token=token
            )
            records = {run["id"]: RunRecord.load(run, store) for run in reply["runs"]}
    return [_fields(store, result, records.get(result.run_id), unsent) for result in results]


def _fields(
    store: Store, result: Result, run: RunRecord | None, unsent: Sequence[Event]
) -> dict[str, object]:
    ending = Ending(**{name: getattr(result, name) for name in Ending.model_fields})
    fields: dict[str, object] = {
        "id": result.run_id,
        "status": result.status,
        "written": result.written,
        "unsealed": result.evidence is None and result.attempts > 0,
        "finished": milliseconds(result.finished_at or result.submitted_at),
    }
    if terms := output_terms(store.cipher, result.outputs):
        fields["terms"] = terms
    if result.duration_ms is not None:
        fields["duration"] = result.duration_ms
    if run is not None:
        with suppress(DeskhandError, ValueError):
            return fields | _packed(store, run, ending, unsent)
    return fields | {"sealed": store.cipher.seal(ending.model_dump_json(), result.run_id)}


def _packed(
    store: Store, run: RunRecord, ending: Ending, unsent: Sequence[Event]
) -> dict[str, object]:
    parts = PackedRun.of(
        run.id,
        run.read_label(),
        run.evidence,
        store.cipher.open(run.spec, run.id) if run.spec else "",
        ending.model_dump_json(),
        [*run.read_events(), *unsent],
        run.submitted,
    )
    dictionary = store.dictionaries.in_use(run.capability, run.version, run.app)
    if dictionary is None and run.kind == "replay" and ending.status == "success":
        dictionary = store.dictionaries.use(
            run.capability, run.version, run.app, parts.dictionary()
        )
    data = parts.deflate(dictionary.content if dictionary else b"")
    fields: dict[str, object] = {
        "packed": store.cipher.seal_bytes(data, f"packed {run.id}"),
        "entries": len(run.events),
        "spec_apart": not run.spec,
    }
    if dictionary:
        fields["dictionary"] = [dictionary.name, dictionary.sealed]
    return fields
