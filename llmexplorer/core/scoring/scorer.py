"""Which model gives the documents their loss, and what it sees of them."""

from dataclasses import field
from pathlib import Path
from typing import NamedTuple


class Scorer(NamedTuple):
    """Its `repr` holds all that decides a loss, and so is a key for the cache."""

    model: str
    heads: int | None
    max_length: int
    bos: int | None  # the token to put before each document
    only_answers: bool
    stamp: tuple[tuple[str, int, int], ...]
    device: str | None = field(default=None, repr=False)


def stamp_of(model: str) -> tuple[tuple[str, int, int], ...]:
    """Returns what changes when a model's files do. A name on the Hub has none."""
    path = Path(model)
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        found = [(str(each.resolve()), each.stat()) for each in files if each.is_file()]
    except OSError:  # loading it will tell why
        return ()
    return tuple((name, status.st_size, status.st_mtime_ns) for name, status in found)
