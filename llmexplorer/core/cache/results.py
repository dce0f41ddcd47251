"""Arrays about a corpus that are slow to find, kept in memory and beside its cached tokens."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.work import Runner, Work, here
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.scoring.scorer import Scorer

Array = NDArray[Any]
_MOST_BYTES_IN_MEMORY = 200_000_000
_MOST_BYTES_OF_FLAGS = 100_000_000
FEW_TOKENS = 50_000  # gone through sooner than a process starts


class ResultCache:
    """Keeps the results of functions of `corpus`. `run` runs those that take long."""

    def __init__(self, corpus: Corpus, run: Runner = here, scorer: Scorer | None = None) -> None:
        self.corpus = corpus
        self.run = run
        self.scorer = scorer  # for the column `loss`; what depends on it has it in its key
        self._known: dict[str, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds again what it needs."""
        return ResultCache, (self.corpus, here, self.scorer)

    def with_scorer(self, scorer: Scorer | None) -> "ResultCache":
        """Returns a cache that shares all results with this one."""
        return self if scorer == self.scorer else self._sharing(self.run, scorer)

    def with_runner(self, run: Runner) -> "ResultCache":
        return self._sharing(run, self.scorer)

    def _sharing(self, run: Runner, scorer: Scorer | None) -> "ResultCache":
        other = ResultCache(self.corpus, run, scorer)
        other._known = self._known
        return other

    def remember(self, function: Callable[..., Array], *arguments: object) -> Array:
        """Like `find`, for what takes milliseconds: it is kept in memory alone."""
        key = _key_of(function, arguments)
        found = self._known.pop(key, None)
        return self._keep(key, function(self.corpus, *arguments) if found is None else found)

    def remember_work(
        self, function: Callable[..., Work[Array]], *arguments: object
    ) -> Work[Array]:
        """Like `remember`, for `function(cache, *arguments)`, which builds on other results."""
        key = _key_of(function, arguments)
        found = self._known.pop(key, None)
        if found is None:
            found = yield from function(self, *arguments)
        return self._keep(key, found)

    def find(
        self,
        function: Callable[..., Work[Array]],
        *arguments: object,
        may_run_away: bool = False,
    ) -> Work[Array]:
        """Returns `function(corpus, *arguments)`, which must depend on nothing else.

        An argument is an array, or has a `repr` that tells it from every other.
        """
        key = _key_of(function, arguments)
        found = self._known.pop(key, None)
        if found is None:
            found = self._stored(key)
        if found is None:
            run = self.run if may_run_away or len(self.corpus) > FEW_TOKENS else here
            found = yield from run(function, self.corpus, *arguments)
            self._store(key, found)
        return self._keep(key, found)

    def _keep(self, key: str, found: Array) -> Array:
        found.flags.writeable = False
        self._known[key] = found
        # Flags have their own room, lest the values of a preset push out its rules' answers.
        room = {True: _MOST_BYTES_OF_FLAGS, False: _MOST_BYTES_IN_MEMORY}
        for other, array in reversed(list(self._known.items())):  # the last used first
            are_flags = array.dtype == np.bool_
            if room[are_flags] < 0:
                self._known.pop(other, None)
            room[are_flags] -= array.nbytes
        return found

    def _path(self, key: str) -> Path | None:
        lease = self.corpus.tables.lease
        return lease.folder / f"found-{key}.npz" if lease and self.corpus.complete else None

    def _stored(self, key: str) -> Array | None:
        path = self._path(key)
        if path is None or not path.exists():
            return None
        try:
            with np.load(path) as archive:  # a zip, whose checksum finds damage
                array: Array = archive["found"]
                return array
        except Exception:  # whatever is wrong with it, it can be found again
            return None

    def _store(self, key: str, found: Array) -> None:
        if path := self._path(key):
            with suppress(OSError), replacing(path) as draft:  # a full cache costs only time
                np.savez(draft, found=found)


def _key_of(function: Callable[..., object], arguments: tuple[object, ...]) -> str:
    digest = hashlib.sha256(f"{function.__module__}.{function.__qualname__}".encode())
    for each in arguments:
        digest.update(each.tobytes() if isinstance(each, np.ndarray) else ascii(each).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]
