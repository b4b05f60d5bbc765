"""The few words by which a person tells one run from another in a list."""

from collections.abc import Sequence

from ...broker.runs.records import SPEC
from ...capabilities.redaction import REDACTED, masked_inputs, masked_result
from ...capabilities.runs.result import Result
from ..masking import capability_of
from ..services import Backend

_INPUTS_SHOWN = 3


def captions(backend: Backend, results: Sequence[Result]) -> dict[str, str]:
    """By run id: its key, or else its first inputs. Never a sensitive value."""
    found = dict.fromkeys((result.run_id for result in results), "")
    for record in backend.broker.runs.records(list(found), SPEC):
        capability = capability_of(backend, result := record.result())
        key = masked_result(capability, result).key
        inputs = masked_inputs(capability, record.read_spec().inputs).values()
        plain = [str(v) for v in inputs if v != REDACTED and not isinstance(v, list | dict | bool)]
        found[record.id] = key if key and key != REDACTED else " · ".join(plain[:_INPUTS_SHOWN])
    return found
