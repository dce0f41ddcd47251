"""A corpus's list of sources as the cache holds it."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any


class StoredSources(Sequence[dict[str, Any]]):
    """Parsed only when it is read: it can be long, and opening a corpus does without it."""

    def __init__(self, stored: bytes) -> None:
        self._stored = stored

    @cached_property
    def _sources(self) -> list[dict[str, Any]]:
        return list(json.loads(self._stored))

    def __getitem__(self, index: Any) -> Any:
        return self._sources[index]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, StoredSources):
            return self._stored == other._stored
        return self._sources == other

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredSources, (self._stored,)

    def __repr__(self) -> str:
        return repr(self._sources)
