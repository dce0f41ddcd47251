"""What the readers of documents refuse, and how they say so."""

from collections.abc import Iterator
from contextlib import contextmanager

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import format_size
from llmexplorer.core.sources.not_text import NoTextError
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.unpacking.compression import damaged

# In bytes. A parsed tree takes ten to twenty times the memory of its markup.
LARGEST_MARKUP = 32_000_000
LARGEST_DOCUMENT = 256_000_000


def require_at_most(limit: int, size: int, name: str) -> None:
    if size > limit:
        raise ExplorerError(
            f"{name} is over the limit of {format_size(limit)} for its kind. "
            f"Split it, or save it as plain text."
        )


def whole_bytes(source: Source, limit: int) -> bytes:
    data = bytearray()
    for block in source.member.blocks:
        data += block
        require_at_most(limit, len(data), source.member.name)
    return bytes(data)


def encrypted(name: str) -> ExplorerError:
    return ExplorerError(f"{name} is encrypted. Save a copy with no password or copy protection.")


@contextmanager
def as_damage(name: str) -> Iterator[None]:
    """Words whatever a parser raises: each library has many kinds of its own."""
    try:
        yield
    except (ExplorerError, MemoryError):
        raise
    except Exception as error:
        raise damaged(name) from error


def no_text(name: str, cause: str) -> NoTextError:
    return NoTextError(Problem(Kind.NOT_TEXT, f"{name} holds no text: {cause}."))
