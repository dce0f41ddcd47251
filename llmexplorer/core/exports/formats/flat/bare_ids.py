"""Token IDs in a row in a file: read them, find foreign ones, and tell a trainer's folder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import BLOCK_VALUES, Ids
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.layout.format import Contents, TokenStream

USUAL_DTYPE = "uint16"
_ABOUT_THE_DATA = re.compile(
    r"\..*|(readme|licen[cs]e).*|merges\.txt|prepare\.py|logs?|cache|.*\.(log|pkl|sh|ya?ml|model)"
    r"|(.*config|.*stats|.*info|tokenizer.*|special_tokens.*|vocab|meta.*|manifest)\.json",
    re.IGNORECASE,
)


def starts_with(path: Path, signature: bytes) -> bool:
    with explained("read", path), open_regular(path) as file:
        return file.read(len(signature)) == signature


def read_blocks(path: Path, dtype: str, offset: int = 0) -> Iterator[Ids]:
    """Yields a file's IDs. It is not mapped: if someone cut it short, that would kill us."""
    stored = np.dtype(dtype).newbyteorder(">" if dtype.startswith(">") else "<")
    with explained("read", path), open_regular(path) as file:
        file.seek(offset)
        while data := file.read(BLOCK_VALUES * stored.itemsize):
            yield np.frombuffer(data, stored, len(data) // stored.itemsize)


def read_bare(path: Path, dtype: str | None) -> TokenStream:
    """Opens a file that holds nothing but IDs, and does not give their type."""
    dtype = dtype or USUAL_DTYPE
    count, odd_bytes = divmod(path.stat().st_size, np.dtype(dtype).itemsize)
    if odd_bytes:
        message = (
            f"{path} is a binary file whose size does not fit {dtype} token IDs. It is cut "
            f"off, of another type, or no token file."
        )
        fix = Fix("Name its type", asks=("dtype",))
        raise ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, fix, {"dtype": dtype}))
    return TokenStream(path, read_blocks(path, dtype), count)


def with_indexed_documents(contents: Contents) -> Contents:
    """Takes the documents from the files' indexes, if every file has one."""
    ends, before, lacking = [], 0, []
    for stream in contents.streams:
        if stream.document_ends is None:
            lacking.append(stream.path.name)
        else:
            is_filled = np.diff(stream.document_ends, prepend=0) > 0
            ends.append(before + stream.document_ends[is_filled])
        before += stream.count
    if not ends:
        return contents
    if lacking:
        message = f"{lacking[0]} has no index, so all documents are taken to end at end-of-text."
        warnings = [*contents.warnings, Problem(Kind.ASSUMED_TOKENS, message)]
        return replace(contents, warnings=warnings)
    return replace(contents, document_ends=np.concatenate(ends), is_indexed=True)


def first_outside(ids: Ids, vocab_size: int) -> int | None:
    """Returns the position of the first ID outside the vocabulary, counted through all rows.

    >>> first_outside(np.array([[1, 2], [9, 3]]), vocab_size=5)
    2
    """
    if not ids.size or 0 <= int(ids.min()) <= int(ids.max()) < vocab_size:
        return None
    return int(np.argmax((ids < 0) | (ids >= vocab_size)))


def first_id_fault(path: Path, stream: Iterable[Ids], vocab_size: int) -> Work[str | None]:
    done = 0
    for block in stream:
        if (at := first_outside(block, vocab_size)) is not None:
            return out_of_range(path, f"token {done + at}", block[at], vocab_size)
        done += len(block)
        yield Progress("Checking the IDs")
    return None


def out_of_range(path: Path, where: str, token_id: object, vocab_size: int) -> str:
    return f"{path}: {where} has the ID {token_id}, out of the range 0 to {vocab_size - 1}."


def stand_alone(token_files: list[Path], other_endings: tuple[str, ...]) -> bool:
    """Tells whether all else in their folder belongs to these files, or only describes them."""
    if not token_files:
        return False
    folder = token_files[0].parent
    # Megatron keeps what it has computed in a folder that is named after the dataset.
    own = {name for path in token_files for name in (path.name, path.stem)}
    with explained("read", folder):
        return all(
            path.name in own
            or path.name.lower().endswith(other_endings)
            or _ABOUT_THE_DATA.fullmatch(path.name)
            for path in folder.iterdir()
        )
