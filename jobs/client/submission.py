"""Turns checked inputs into sealed runs, and queues them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict, get_args

from pydantic_core import to_json

from ...broker.errors import KeyConflict, Unavailable
from ...broker.runs.batches import BatchLabel
from ...broker.runs.records import ReplayOptions, RunRecord, RunSpec, milliseconds
from ...broker.runs.runs import NewBatch, NewRun, QueueOptions
from ...broker.store import new_ids
from ...broker.views import Priority
from ...capabilities.errors import InputError, UsageError
from ...capabilities.loading.pairing import check_pair
from ...capabilities.model.base import Values
from ...capabilities.redaction import REDACTED, Redactor
from ...capabilities.values.convert import by_value
from ...capabilities.values.keys import key_is_sensitive, record_key, record_key_label
from .chunks import Lookahead, chunked
from .earlier_runs import Digests, EarlierRuns, SubmitResult

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ..sheets import Sheet, SpooledRun
    from .received_rows import ReceivedRows

    Rows = Sheet | ReceivedRows

MAX_KEY = 1000
MAX_TAGS = 50
MAX_TAG = 100
"""The most characters in a key, tags on a run, and characters in a tag, for every way in."""
_QUEUE_OPTIONS = {field.name for field in fields(QueueOptions)} - {"app", "version"}
"""The options that `QueueOptions` takes as given. The registry resolves the other two."""
_RUN_BYTES = 1900
"""What Redis needs for a queued row, besides its inputs."""
_TABLE_LINES = 5000
"""Lines of the file per call. It is large because they are one value, and each call syncs to
disk."""
_LISTED = 50


class Options(TypedDict, total=False):
    """The keyword options of `Client.submit` and `Client.batch`."""

    priority: Priority
    app: str | None
    """Another app profile than the capability's own."""
    version: int | None
    tags: Sequence[str]
    rehearse: bool
    retry: bool
    """Supersede a run with the same key that ended without success and wrote nothing."""
    not_before: datetime | None
    deadline: datetime | None
    """A run that has not started by then fails."""
    screenshot_each_step: bool
    by: str | None
    """The submitter, who can't approve the run."""


class Submission:
    """One call's capability and options, under which it queues a run or a batch.

    A caller that may have to repeat the call gives a `request_id`. It keys the runs that have no
    other key, so that the repeat follows them.
    """

    def __init__(
        self, broker: "Broker", capability_id: str, options: Options, request_id: str | None = None
    ) -> None:
        check_options(options)
        self._request_id = request_id
        self.warnings: list[str] = []
        self._broker = broker
        capability = broker.registry.capability(capability_id, options.get("version"))
        profile = broker.registry.profile(options.get("app") or capability.app)
        check_pair(capability, profile)
        self.capability = capability
        self._locale = profile.locale
        self._terms = broker.runs.input_terms(capability)
        self._ids, self._seal = new_ids(), broker.runs.sealer()
        self._hides_own_key = key_is_sensitive(capability)
        given = {**options, "tags": tags_of(options)}
        spec = RunSpec(inputs={}, **_only(given, ReplayOptions.model_fields))
        self._rehearse = spec.rehearse
        self._shared_spec = {name: value for name, value in spec if value}
        """What the runs' orders share, without the defaults."""
        self._queue_options = QueueOptions(
            queue=f"replay.{capability.surface}",
            capability=capability.id,
            version=capability.version,
            app=profile.app,
            key_inputs=None if self._rehearse else " ".join(sorted(capability.key)),
            **_only(given, _QUEUE_OPTIONS),
        )
        self._earlier = EarlierRuns(broker, capability, self._queue_options)

    def queue_run(self, inputs: Values, key: str | None) -> tuple[str, bool]:
        """The run's id, and whether it is a new run."""
        check_key(key)
        hide_key = key is not None and self._contains_sensitive_input(key, inputs)
        run = self._sealed(
            inputs, key and key.strip(), record_key(self.capability, inputs), hide_key
        )
        if not self._rehearse:
            self._earlier.index()
        answer = self._earlier.submit([run], [inputs])
        for reason in answer.conflicts.values():
            raise KeyConflict(f"This {reason}")
        for _, earlier, status in answer.repeats if key is None else ():
            warning = (
                f"Run {run.id} has no key, and repeats the inputs of run {earlier} ({status})."
            )
            self.warnings.append(warning)
            logging.getLogger("deskhand").warning("%s", warning)
        return answer.ids[0], answer.ids[0] == run.id or not (key or self.capability.key)

    def check_batch(self, sheet: "Rows") -> None:
        """Compare the rows with earlier runs. Adds to the sheet's notes, and leaves rows out."""
        capability = self.capability
        if self._queue_options.retry and not (sheet.has_keys or sheet.has_run_ids):
            raise UsageError(
                "--retry needs a key in the capability, --key-column or a results file: without "
                "one, every row would run again."
            )
        if self._rehearse or sheet.checked_under == self._queue_options:
            return
        self._earlier.index()
        conflicts: list[str] = []
        if sheet.has_keys or sheet.has_run_ids or capability.commits:
            for chunk in self._earlier.with_a_past(sheet):
                conflicts += self._compare(sheet, chunk)[: _LISTED - len(conflicts)]
                if len(conflicts) == _LISTED and not sheet.skips_invalid:
                    break
        if conflicts and not (sheet.skips_invalid and len(sheet)):
            advice = "" if sheet.skips_invalid else " --skip-invalid queues the other rows."
            raise KeyConflict([*conflicts, f"Nothing was queued.{advice}"])
        if not len(sheet):
            raise InputError([*sheet.notes, "No row is left to queue."])
        sheet.checked_under = self._queue_options

    def queue_batch(self, sheet: "Rows", label: BatchLabel, stop_after: int | None) -> str:
        """Queue a sheet that has passed `check_batch`, and return the batch's id."""
        # Inputs are stored twice, as a run's and as the file's cells, and grow when sealed.
        self._broker.runs.require_room(len(sheet) * _RUN_BYTES + 3 * sheet.size)
        facts = {"rehearsal": self._rehearse, "skipped": sheet.skipped, "left_out": sheet.left_out}
        batch = self._broker.batches.new_batch(label.model_copy(update=facts), stop_after)
        queued, hide_key = 0, sheet.key_is_sensitive
        rows = (
            (self._sealed(e.inputs, e.key, e.own_key, hide_key, e.row, e.run_id), e.inputs)
            for e in sheet
        )
        chunks = Lookahead(chunked(rows, lambda row: len(row[0].spec)))
        try:
            for lines in chunked(sheet.table(), len, _TABLE_LINES):
                table = self._broker.batches.seal_table(batch.id, lines)
                self._broker.runs.submit(self._queue_options, [], batch._replace(table=table))
            for chunk in chunks:
                runs, inputs = [run for run, _ in chunk], [values for _, values in chunk]
                last = queued + len(chunk) == len(sheet)
                part = batch._replace(complete=last)
                answer = self._earlier.submit(runs, inputs, part, meanwhile=chunks.prepare)
                for index, reason in answer.conflicts.items():
                    raise KeyConflict(
                        f"Row {runs[index].number}: its {reason} "
                        f"Batch {batch.id} ends after its first {queued} runs."
                    )
                queued += len(chunk)
        except Unavailable as error:
            raise Unavailable(
                f"{error} Batch {batch.id} got {queued} of its {len(sheet)} runs. With keys, "
                "running it again does only what is missing."
            ) from None
        return batch.id

    def replacement(self, old: RunRecord, inputs: Values, number: int | None = None) -> NewRun:
        """The row that runs `old` again, and takes over its key.

        A run with no key gives its replacements one, so that at most one of them ever writes.
        """
        label = old.result().key if old.key_digest else None
        run = self._sealed(
            inputs, label, record_key(self.capability, inputs), False, number, old.id
        )
        return run._replace(key=old.key_digest or self._broker.runs.digest("retry", old.id))

    def submit_rows(
        self, rows: Sequence[NewRun], inputs: Sequence[Values], batch: NewBatch | None = None
    ) -> SubmitResult:
        """Queue all these rows, or none if one conflicts with an earlier run."""
        if not self._rehearse:
            self._earlier.index()
        return self._earlier.submit(rows, inputs, batch)

    def _contains_sensitive_input(self, key: str, inputs: Values) -> bool:
        """Whether the key contains a sensitive input's value, and so must be stored redacted.

        This is a best effort. Evidence and pages hide the key of any run with sensitive inputs.
        """
        redactor = Redactor()
        redactor.add_values(self.capability.inputs, inputs, self._locale)
        plain = _letters(key)
        return any(_letters(spelling) in plain for spelling in redactor.spellings)

    def _compare(self, sheet: "Rows", entries: Sequence["SpooledRun"]) -> list[str]:
        """Compare these rows with earlier runs, and return a message for each conflict."""
        forgotten = self._forgotten(entries)
        rows = [
            NewRun("", "", **self._earlier.digests(e.inputs, e.key, e.own_key, e.run_id)._asdict())
            for e in entries
        ]
        answer = self._earlier.submit(rows, [entry.inputs for entry in entries], check=True)
        for index in sorted(forgotten - {*answer.conflicts, *(i for i, _, _ in answer.follows)}):
            sheet.pass_over(
                entries[index],
                f"is not queued: its run {entries[index].run_id} may have written, and is no "
                "longer kept. To run the row all the same, clear its run_id.",
            )
        for index, earlier, status in answer.repeats:
            if index in forgotten:
                continue
            sheet.note(
                entries[index].row,
                f"has the same inputs as run {earlier} ({status}). No key ties it to that run, so "
                "it runs again.",
            )
        for index, earlier, status in answer.follows:
            sheet.mark_repeated(entries[index], f"Run {earlier} ({status}) stands for it.")
        if sheet.skips_invalid:
            for index, reason in answer.conflicts.items():
                sheet.refuse(entries[index], f"its {reason}")
        return [f"Row {entries[i].row}: its {reason}" for i, reason in answer.conflicts.items()]

    def _forgotten(self, entries: Sequence["SpooledRun"]) -> set[int]:
        """The rows whose run may have written but is past retention. Only a key can check them."""
        named = {at: e.run_id for at, e in enumerate(entries) if e.run_id and not e.failed}
        if not named or not self.capability.commits:
            return set()
        known = {record.id for record in self._broker.runs.records(list(named.values()))}
        return {at for at, run_id in named.items() if run_id not in known}

    def _sealed(
        self,
        inputs: Values,
        key: str | None,
        own_key: str | None,
        hide_key: bool,
        number: int | None = None,
        sent_back: str | None = None,
    ) -> NewRun:
        run_id, name = next(self._ids), self.capability.serialize_by
        spec = to_json({**self._shared_spec, "inputs": inputs})
        serial = None
        if name is not None and name in inputs:
            value = by_value(inputs[name], self.capability.inputs[name])
            # An app seldom tells "acme" from "ACME", and keeping them apart costs only time.
            serial = self._broker.runs.digest("serial", " ".join(str(value).casefold().split()))
        label = key
        if key is None and own_key:
            label = record_key_label(self.capability, inputs)[:MAX_KEY]
            hide_key = self._hides_own_key
        if label:
            shown = REDACTED if hide_key else label
            label = self._seal(shown.encode(errors="surrogatepass"), run_id)
        terms, request_key = self._terms.of(inputs, key), None
        if key is None and self._request_id and not own_key:
            key, request_key = f"request {self._request_id} {number}", True
        digests = (
            Digests() if self._rehearse else self._earlier.digests(inputs, key, own_key, sent_back)
        )
        return NewRun(
            run_id, self._seal(spec, run_id), label, serial, number, terms, request_key, *digests
        )


def check_key(key: str | None) -> None:
    if key is not None and not 0 < len(key.strip()) <= MAX_KEY:
        raise UsageError(f"A key has 1 to {MAX_KEY} characters.")


def check_options(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    if options.get("priority", "normal") not in get_args(Priority):
        raise UsageError("A priority is high, normal or low.")
    tags = tags_of(options)
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG for tag in tags):
        raise UsageError(f"A run has at most {MAX_TAGS} tags of at most {MAX_TAG} characters each.")
    start, end = options.get("not_before"), options.get("deadline")
    if any(at and not 1971 <= at.year <= 2200 for at in (start, end)):
        raise UsageError("A not-before time or a deadline lies between the years 1971 and 2200.")
    if start and end and milliseconds(end) <= milliseconds(start):
        raise UsageError("The deadline is not after the not-before time, so nothing could start.")


def _only(options: Mapping[str, object], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def tags_of(options: Options) -> tuple[str, ...]:
    tags = options.get("tags", ())
    return (tags,) if isinstance(tags, str) else tuple(tags)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
