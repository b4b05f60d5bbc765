"""A run's evidence: a folder, or a prefix in an object store, with a manifest of hashes."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from uuid import uuid4

from pydantic import ValidationError

from ..capabilities.errors import UsageError
from ..capabilities.loading.dumping import dump_yaml
from ..capabilities.model.base import Model, Values
from ..capabilities.model.capability import Capability
from ..capabilities.redaction import (
    Redactor,
    masked_result,
    without_sensitive_defaults,
)
from ..capabilities.runs.result import Event, Result
from .evidence_store import EvidenceStore

EVENTS, RESULT, CAPABILITY, MANIFEST = (
    "events.jsonl", "result.json", "capability.yaml", "manifest.json"
)  # fmt: skip
_PROBE_BYTES = 16_384


class Manifest(Model):
    """The list of an evidence folder's files, by which later changes can be detected."""

    schema_version: int = 1
    run_id: str
    files: dict[str, str]
    """Each file's SHA-256, by name."""


class Evidence:
    """Stores and reads one run's evidence. Nothing is created until something is stored."""

    def __init__(self, location: str) -> None:
        self._store = EvidenceStore(location)
        self.location: str = location if "://" in location else self._store.root

    def require_writable(self) -> None:
        """Write a file here and delete it, or raise UsageError."""
        name = f".probe-{uuid4().hex}"
        try:
            self._store.make_folder()
            try:
                self._store.write(name, bytes(_PROBE_BYTES))
            except OSError:
                if "://" not in self.location:  # a full disk leaves the file behind
                    with suppress(OSError):
                        self._store.delete(name)
                raise
            self._store.delete(name)
        except OSError as error:
            reason = (error.strerror or str(error)).replace(name, "").rstrip(".")
            raise UsageError(f"Evidence can't be written to {self.location}: {reason}.") from None

    def claim(self) -> None:
        """Take the folder for one run, and refuse it if it holds anything."""
        try:
            self._store.make_folder()
            if self.names():
                raise FileExistsError
            self._store.write(EVENTS, b"", mode="create")
        except FileExistsError:
            raise UsageError(
                f"{self.location} is not an empty folder, and evidence is never mixed or "
                "overwritten. Give a new one."
            ) from None
        except OSError as error:
            raise UsageError(f"Evidence can't be written to {self.location}: {error}.") from None

    def attach(self, name: str, data: bytes) -> str:
        """Store a file under a free and harmless form of `name`, which is returned."""
        safe = re.sub(r"[^\w.-]+", "_", name).strip("._")[-60:] or "file"
        self._store.make_folder()
        chosen, copy, taken = safe, 1, {EVENTS, RESULT, CAPABILITY, MANIFEST, *self.names()}
        while chosen in taken:
            copy += 1
            chosen = f"{copy}-{safe}"
        self._store.write(chosen, data)
        return chosen

    def read(self, name: str) -> bytes:
        """Raises FileNotFoundError, also for a name that leads out of the folder."""
        if "\\" in name or "\0" in name or {"", ".", ".."} & set(name.split("/")):
            raise FileNotFoundError(name)
        return self._store.read(name)

    def names(self) -> list[str]:
        return self._store.names()

    def seal(
        self,
        capability: Capability,
        result: Result,
        events: Iterable[Event],
        inputs: Values,
        locale: str,
    ) -> None:
        """Write the record and the manifest. Sealing again replaces them."""
        # Events were redacted as they happened, but a sensitive output is only known once read.
        redactor = Redactor()
        redactor.add_values(capability.inputs, inputs, locale)
        redactor.add_values(capability.outputs, result.outputs, locale)
        lines = [_redacted_event(event, redactor).model_dump_json() + "\n" for event in events]
        record = {
            EVENTS: "".join(lines),
            RESULT: _redacted_result(result, capability, redactor).model_dump_json(indent=2),
            CAPABILITY: _as_run(capability.model_dump_json(exclude_defaults=True)),
        }
        self._store.make_folder()
        hashes = {
            name: _sha256(self.read(name))
            for name in self.names()
            if name not in record and name != MANIFEST
        }
        for name, text in record.items():
            self._store.write(name, text.encode())
            hashes[name] = _sha256(text.encode())
        manifest = Manifest(run_id=result.run_id, files=hashes)
        self._store.write(MANIFEST, manifest.model_dump_json(indent=2).encode())

    def remove(self) -> None:
        self._store.delete_all()


def verify(location: str) -> list[str]:
    """What is wrong with an evidence folder: nothing, if it is as it was sealed."""
    evidence = Evidence(location)
    try:
        return _differences(evidence)
    except OSError as error:
        raise UsageError(f"{location} can't be read: {error}") from None


def _differences(evidence: Evidence) -> list[str]:
    location, present = evidence.location, set(evidence.names()) - {""}
    if not present:
        raise UsageError(f"{location} is not a folder with evidence in it.")
    if MANIFEST not in present:
        return [f"{MANIFEST} is missing."]
    try:
        manifest = Manifest.model_validate_json(evidence.read(MANIFEST))
    except ValidationError:
        return [f"{MANIFEST} is not a manifest that this version can read."]
    listed = set(manifest.files)
    return [
        *(f"{name} is missing." for name in sorted({EVENTS, RESULT, *listed} - present)),
        *(f"{name} is not in the manifest." for name in sorted(present - listed - {MANIFEST})),
        *(
            f"{name} has changed."
            for name in sorted(present & listed)
            if _sha256(evidence.read(name)) != manifest.files[name]
        ),
    ]


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@lru_cache(maxsize=64)
def _as_run(capability_json: str) -> str:
    """Writing YAML costs more than a short run does, so it is done once per capability."""
    capability = Capability.model_validate(json.loads(capability_json))
    inputs = without_sensitive_defaults(capability.inputs)
    return dump_yaml(capability.model_copy(update={"inputs": inputs}))


def _redacted_event(event: Event, redactor: Redactor) -> Event:
    return event.model_copy(update={"detail": redactor.json(event.detail)})


def _redacted_result(result: Result, capability: Capability, redactor: Redactor) -> Result:
    result = masked_result(capability, result)
    changes: dict[str, object] = {
        "outputs": redactor.json(result.outputs),
        "message": result.message and redactor.text(result.message),
    }
    if error := result.error:
        texts = {"message": error.message, "expected": error.expected, "observed": error.observed}
        redacted = {name: text and redactor.text(text) for name, text in texts.items()}
        candidates = tuple(map(redactor.text, error.candidates))
        changes["error"] = error.model_copy(update={**redacted, "candidates": candidates})
    return result.model_copy(update=changes)
