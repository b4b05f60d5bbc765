"""The files under one folder, or one prefix of an object store. Every failure is an OSError."""

from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..capabilities.errors import UsageError

_fsspec: Any = import_module("fsspec")
_S3 = ("s3", "s3a")
_OBJECT_STORES = (*_S3, "gs", "gcs", "az", "abfs")


class EvidenceStore:
    """Adapts fsspec. It never makes a bucket, and asks about nothing outside its prefix."""

    def __init__(self, location: str) -> None:
        self._scheme = location.partition("://")[0] if "://" in location else "file"
        options: dict[str, object] = {}
        if self._scheme in _S3:
            # s3fs repeats a timed-out request too, so with the default an outage takes minutes.
            own = _fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
            retries = {"retries": {"total_max_attempts": 2}}
            options = {"use_listings_cache": False, "config_kwargs": retries | own}
        try:
            self._files, root = _fsspec.url_to_fs(location, **options)
        except (ImportError, ValueError) as error:
            raise UsageError(
                f"Evidence can't be kept at {location}: {error}. For S3, install deskhand[s3]."
            ) from None
        self.root: str = root.rstrip("/")

    def make_folder(self) -> None:
        if self._scheme not in _OBJECT_STORES:
            with _translated():
                self._files.makedirs(self.root, exist_ok=True)

    def names(self) -> list[str]:
        parent, _, name = self.root.rpartition("/")
        with _translated():
            if self._scheme in _S3 and parent:
                # Asked for the folder itself, s3fs also looks for an object of that name.
                paths: list[str] = self._files.find(parent, prefix=f"{name}/")
            else:
                paths = self._files.find(self.root)
        return sorted(path[len(self.root) + 1 :] for path in paths)

    def read(self, name: str) -> bytes:
        with _translated():
            return self._files.cat_file(f"{self.root}/{name}")

    def write(self, name: str, data: bytes, mode: str = "overwrite") -> None:
        """With the mode "create", an existing file raises FileExistsError."""
        with _translated():
            self._files.pipe_file(f"{self.root}/{name}", data, mode=mode)

    def delete(self, name: str) -> None:
        with _translated():
            self._files.rm_file(f"{self.root}/{name}")

    def delete_all(self) -> None:
        if self._scheme in _S3:
            for name in self.names():
                self.delete(name)
            return
        with _translated():
            if self._files.exists(self.root):
                self._files.rm(self.root, recursive=True)


@contextmanager
def _translated() -> Generator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # an object store's client has exceptions of its own
        raise OSError(f"{type(error).__name__}: {error}") from None
