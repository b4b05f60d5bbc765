"""Capabilities and app profiles from files, with all their faults listed together."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue, TypeAdapter, ValidationError

from ..errors import LoadError, UsageError
from ..model.capability import Capability
from ..model.cases import Cases
from ..model.profile import AppProfile
from ..model.targets import Scoped, Target
from .checks import capability_problems, profile_problems
from .decoding import evident_encoding
from .documents import MAX_BYTES, SourceDocument, read_document
from .dumping import dump_yaml
from .image_locators import embed_crops
from .pairing import check_pair
from .problems import LoadProblem, load_error, reading_problems, validation_problems

__all__ = [
    "check_pair", "decoded", "dump_yaml", "load_any", "load_capability", "load_cases",
    "load_profile", "parse_any", "parse_capability", "parse_profile",
]  # fmt: skip

SCHEMA_VERSION = 1

M = TypeVar("M", Capability, AppProfile)


def load_capability(path: str | Path) -> Capability:
    return parse_capability(_read(path), str(path), Path(path).parent)


def load_profile(path: str | Path) -> AppProfile:
    return parse_profile(_read(path), str(path), Path(path).parent)


def load_any(path: str | Path) -> Capability | AppProfile:
    return parse_any(_read(path), str(path), Path(path).parent)


def load_cases(path: str | Path) -> Cases:
    document = read_document(_read(path), str(path))
    if isinstance(document.data, dict) and "steps" in document.data:
        name = Path(path).with_suffix(".cases.yaml").name
        raise LoadError(f"{path}: is a capability. Put its cases in {name}, beside it.")
    problems = list(reading_problems(document))
    try:
        cases = Cases.model_validate(document.data)
    except ValidationError as error:
        problems += validation_problems(document, Cases, error)
        raise load_error(document, problems) from None
    if problems:
        raise load_error(document, problems)
    return cases


def parse_capability(text: str, source: str, folder: Path | None = None) -> Capability:
    """`source` names the text in messages, and `folder` holds its crops."""
    return _build(read_document(text, source), Capability, capability_problems, folder)


def parse_profile(text: str, source: str, folder: Path | None = None) -> AppProfile:
    return _build(read_document(text, source), AppProfile, profile_problems, folder)


def parse_any(text: str, source: str, folder: Path | None = None) -> Capability | AppProfile:
    document = read_document(text, source)
    if _distinctive_keys(document, AppProfile) > _distinctive_keys(document, Capability):
        return _build(document, AppProfile, profile_problems, folder)
    return _build(document, Capability, capability_problems, folder)


def parse_scoped_target(text: str) -> tuple[Target, Scoped]:
    """A target as typed at a prompt. Its locators may carry a scope: `{label: Qty, row: A-1}`."""
    data = read_document(text, "The locator").data
    locators: list[JsonValue] = []
    scope: dict[str, JsonValue] = {}
    for given in data if isinstance(data, list) else [data]:
        keys = given if isinstance(given, dict) else {"text": given}
        scope |= {key: value for key, value in keys.items() if key in Scoped.model_fields}
        locators.append({key: value for key, value in keys.items() if key not in scope})
    try:
        return TypeAdapter[Target](Target).validate_python(locators), Scoped.model_validate(scope)
    except ValidationError as error:
        first = error.errors()[0]
        is_unknown = first["type"] == "extra_forbidden"
        why = f'it has an unknown key "{first["loc"][-1]}"' if is_unknown else first["msg"]
        raise UsageError(
            f"That is no locator: {why.removeprefix('Value error, ')}. "
            "Write one as {label: Amount} or {role: button, name: Save}."
        ) from None


def _read(path: str | Path) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LoadError(f"{path}: can't be read: {error.strerror}.") from None
    return decoded(data, str(path))


def decoded(data: bytes, path: str) -> str:
    """The text of a file, however it was saved. `path` names it in messages."""
    if len(data) > MAX_BYTES:
        raise LoadError(f"{path}: is larger than the limit of {MAX_BYTES:,} bytes.")
    evident = evident_encoding(data)
    for encoding in (evident,) if evident else ("utf-8", "cp1252"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise LoadError(f"{path}: is not text in a known encoding. Save it as UTF-8.")


def _distinctive_keys(document: SourceDocument, model: type[Capability | AppProfile]) -> int:
    """How many of the document's keys only this kind of file has."""
    other = AppProfile if model is Capability else Capability
    keys = model.model_fields.keys() - other.model_fields.keys()
    return len(keys & document.data.keys()) if isinstance(document.data, dict) else 0


def _build(
    document: SourceDocument,
    model: type[M],
    check: Callable[[M], Iterable[LoadProblem]],
    folder: Path | None,
) -> M:
    _check_kind(document, model)
    problems = list(reading_problems(document))
    crops = list(embed_crops(document.data, folder))
    try:
        built = model.model_validate(document.data, by_alias=True, by_name=False)
    except ValidationError as error:
        raise load_error(
            document, [*problems, *validation_problems(document, model, error)]
        ) from None
    if problems := problems or list(check(built)) or crops:
        raise load_error(document, problems)
    return built


def _check_kind(document: SourceDocument, model: type[Capability | AppProfile]) -> None:
    nouns = {Capability: "a capability", AppProfile: "an app profile"}
    other = AppProfile if model is Capability else Capability
    if not isinstance(document.data, dict):
        reason = f'is not {nouns[model]}, which is a mapping with keys such as "schema_version".'
        raise load_error(document, [LoadProblem((), reason)])
    version = str(document.data.get("schema_version"))
    if version.isdecimal() and int(version[:9]) > SCHEMA_VERSION:
        reason = (
            f"has schema_version {version}, and this Deskhand reads up to {SCHEMA_VERSION}. "
            "It was written for a newer one; upgrade Deskhand."
        )
        raise load_error(document, [LoadProblem(("schema_version",), reason)])
    if _distinctive_keys(document, other) and not _distinctive_keys(document, model):
        reason = f"is {nouns[other]}, where {nouns[model]} is needed."
        raise load_error(document, [LoadProblem((), reason)])
