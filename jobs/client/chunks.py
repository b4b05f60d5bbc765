"""Cuts a batch into the chunks that Redis gets, and has the next one ready."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
_CHUNK_ROWS = 500
_CHUNK_BYTES = 2**20


def chunked(
    items: Iterable[T], size_of: Callable[[T], int], most: int = _CHUNK_ROWS
) -> Iterator[list[T]]:
    """Split into chunks small enough that no call keeps Redis from renewing leases."""
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if len(chunk) == most or size > _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Lookahead(Generic[T]):
    """Iterates over items. `prepare` makes the next one early, while its caller has to wait."""

    def __init__(self, items: Iterator[T]) -> None:
        self._items = items
        self._ready: list[T] = []
        self._error: Exception | None = None

    def prepare(self) -> None:
        """An error is kept until the item is wanted, so the caller's own work is not cut short."""
        if not self._ready and self._error is None:
            try:
                self._ready.append(next(self._items))
            except Exception as error:  # StopIteration too
                self._error = error

    def __iter__(self) -> Iterator[T]:
        return self

    def __next__(self) -> T:
        self.prepare()
        if self._error is not None:
            raise self._error
        return self._ready.pop()
