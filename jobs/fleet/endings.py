"""Ends runs that no attempt will end: cancelled, out of attempts, overdue, or resolved by hand."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ...broker.errors import Conflict, ScriptError, Unavailable
from ...broker.runs.records import SPEC, RunRecord, milliseconds
from ...capabilities.errors import InputError, UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec
from ...capabilities.runs.progress import Ending
from ...capabilities.runs.result import ErrorCode, ErrorInfo, Event, Result
from ...capabilities.values.convert import Conventions, InputParser

if TYPE_CHECKING:
    from ...broker.broker import Broker

_CHUNK = 200
_MESSAGES: dict[ErrorCode, str] = {
    "cancelled": "The run was cancelled.",
    "deadline_passed": "The run's deadline passed before it could start.",
    "approval_required": "Nobody decided on the approval in time.",
    "approval_rejected": "The approval was rejected.",
    "worker_lost": "The worker died, hung or lost touch with Redis during the last attempt.",
}
_log = logging.getLogger("deskhand")


def close_runs(broker: "Broker", ids: Sequence[str]) -> None:
    """Give a final result to each of these runs that is marked as closing."""
    endings: list[tuple[RunRecord, Result]] = []
    for run in broker.runs.records(ids, "progress", "error", "reason"):
        if run.place == "closing" and run.finished is not None:
            ending = run.read_progress().give_up(_last_error(run))
            result = run.result_of(ending, run.finished)
            endings.append((run, seal_evidence(broker, run, result)))
    if endings:
        broker.runs.close(endings)


def close_some(broker: "Broker") -> bool:
    """Close one chunk of the runs that are marked as closing. False if there were none."""
    ids = broker.runs.closing(_CHUNK)
    if not _closed(broker, ids):
        for run_id in ids:
            _closed(broker, [run_id])
    return bool(ids)


def _closed(broker: "Broker", ids: Sequence[str]) -> bool:
    """False if the runs can't be read or closed. One that fails alone is set aside."""
    try:
        close_runs(broker, ids)
    except Exception as error:
        if isinstance(error, Unavailable) and not isinstance(error, ScriptError):
            raise
        if len(ids) == 1:
            broker.keeper.set_aside(ids[0], f"its records can't be read ({type(error).__name__})")
        return False
    return True


def resolve(
    broker: "Broker",
    run_id: str,
    *,
    done: bool,
    by: str | None,
    reason: str = "",
    attempt: int | None = None,
    outputs: Mapping[str, object] | None = None,
) -> Result:
    """Record a person's answer on whether the write of an `in_doubt` run landed.

    The script refuses a run that has changed since it was read here, so these checks can't race.
    """
    run = broker.runs.record(run_id, "progress")
    if run.status != "in_doubt":
        raise Conflict(f"Run {run_id} is {run.status}. Only a run that is in_doubt is resolved.")
    if attempt is not None and attempt != run.attempts:
        raise Conflict(
            f"This answer is for attempt {attempt}, but run {run_id} is in doubt after attempt "
            f"{run.attempts}, which may have written too. Look in the app again."
        )
    if outputs and not done:
        raise InputError("Outputs go only with a write that is done.")
    capability = broker.registry.capability(run.capability, run.version) if run.version else None
    given = _checked_outputs(capability.outputs if capability else {}, outputs or {})
    progress = run.read_progress().resolved(done=done)
    progress = progress.model_copy(update={"outputs": progress.outputs | given})
    result = None
    if done and progress.written == "all":
        doubted = run.result()
        known = doubted.outputs | given
        message = capability and _missing_outputs(capability, known)
        ending = Ending(status="success", written="all", outputs=known, message=message)
        result = run.result_of(ending, milliseconds(datetime.now(UTC))).model_copy(
            update={"duration_ms": doubted.duration_ms}
        )
    broker.runs.resolve(run, done, progress, result, by, reason)
    if result:
        seal_evidence(broker, run, result)
    else:
        close_runs(broker, [run_id])
    return broker.runs.result(run_id)


def _checked_outputs(specs: Mapping[str, FieldSpec], given: Mapping[str, object]) -> Values:
    """Parse the outputs that a person gave. All are optional."""
    optional = {
        name: spec.model_copy(update={"required": False, "default": None})
        for name, spec in specs.items()
    }
    parser = InputParser(Conventions(), None)
    values = parser.fields(optional, given, "output", sensitive=False)
    if parser.faults:
        raise InputError(parser.faults)
    return values


def _missing_outputs(capability: Capability, outputs: Values) -> str | None:
    # A success need not have an output that only an outcome or a conditional step reads.
    owed = dict.fromkeys(step.output for step in capability.steps if step.output and not step.if_)
    missing = [f'"{n}"' for n in owed if capability.outputs[n].required and n not in outputs]
    if not missing:
        return None
    return f"A person found the write in the app. Outputs that are missing: {', '.join(missing)}."


def seal_evidence(
    broker: "Broker",
    run: RunRecord,
    result: Result,
    events: Sequence[Event] | None = None,
    locale: str | None = None,
) -> Result:
    """Write the run's evidence. A full disk can't cost the result, which then names no evidence.

    `events` and `locale` are read from Redis if they are not given.
    """
    if run.evidence is None:
        return result
    from ..evidence import Evidence

    spec = (run if run.spec else broker.runs.record(run.id, SPEC)).read_spec()
    if run.version:
        capability = broker.registry.capability(run.capability, run.version)
    else:
        from ..discovery.request import DiscoveryRequest

        profile = broker.registry.profile(run.app)
        try:
            capability = DiscoveryRequest.model_validate(spec.brief).stand_in(profile)
        except ValueError:  # the run has failed on the same brief, and must still get its ending
            return result
    events = broker.runs.events(run.id) if events is None else events
    locale = locale or broker.registry.profile(run.app).locale
    try:
        Evidence(run.evidence).seal(capability, result, events, spec.inputs, locale)
    except Exception as error:
        reason = error if isinstance(error, OSError | UsageError) else type(error).__name__
        _log.warning("The evidence of run %s could not be written: %s", run.id, reason)
        return result.model_copy(update={"evidence": None})
    return result.model_copy(update={"evidence": run.evidence})


def _last_error(run: RunRecord) -> ErrorInfo:
    why = run.closing_reason or "worker_lost"
    error = run.read_error()
    if error is not None and error.code == why:
        return error
    message = _MESSAGES.get(why, "The run has no attempts left.")
    if why == "approval_rejected" and run.reason:
        message = f"{message} {run.read_rejection_reason()}".strip()
    pending = run.read_progress().pending
    return ErrorInfo(code=why, step=pending and pending.step, message=message)
