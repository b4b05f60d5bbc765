"""A learned capability as a file, and as a diff against the version before it."""

import difflib
import os
from pathlib import Path

from ....capabilities.errors import UsageError
from ....capabilities.loading.load import dump_yaml
from ....capabilities.model.capability import Capability


def check_destination(path: Path) -> None:
    """Check --out before starting: by its end, a discovery may have written to the app."""
    if path.is_dir():
        raise UsageError(f"--out: {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise UsageError(f"--out: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"--out: the folder {path.parent} can't be written to.")


def draft_path(out: Path) -> Path:
    """Where the draft goes, if a discovery that was to write `out` fails."""
    return out.with_name(f"{out.stem}.draft{out.suffix}")


def write_capability(capability: Capability, path: Path) -> None:
    """Write the file atomically, as YAML or, by its suffix, as JSON."""
    text = dump_yaml(capability)
    if path.suffix.lower() == ".json":
        text = capability.model_dump_json(exclude_defaults=True, indent=2) + "\n"
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise UsageError(f"{path} can't be written ({error.strerror}). It holds:\n{text}") from None


def diff(old: Capability, new: Capability) -> str:
    before, after = (dump_yaml(each).splitlines() for each in (old, new))
    was, becomes = (f"{each.id} version {each.version}" for each in (old, new))
    return "\n".join(difflib.unified_diff(before, after, was, becomes, lineterm=""))
