"""datatrove's `X.ds` of bare IDs, with `X.ds.index` and `X.ds.metadata`. We only read these."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.exports.formats.flat.bare_ids import read_bare, stand_alone
from llmexplorer.core.exports.layout.format import TokenFileReader, TokenStream

_INDEX, _METADATA = ".index", ".metadata"
_DTYPES = {"2": "uint16", "4": "uint32"}  # by the bytes of a token
_MOST_METADATA_BYTES = 1 << 16


class _Metadata(NamedTuple):
    tokenizer: str | None = None
    dtype: str | None = None
    token_count: int | None = None


class Datatrove(TokenFileReader):
    ending = ".ds"

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() == self.ending

    def companions(self, path: Path) -> list[Path]:
        return [
            each for each in (_beside(path, _INDEX), _beside(path, _METADATA)) if each.is_file()
        ]

    def described_by(self, path: Path) -> Path | None:
        tokens = path.parent / path.stem
        # The metadata of a whole folder has no token file of its own.
        is_companion = path.suffix == _INDEX or (path.suffix == _METADATA and tokens.is_file())
        return tokens if is_companion and self.claims(tokens) else None

    def names_its_type(self, path: Path) -> bool:
        return bool(_metadata(path).dtype) or _beside(path, _INDEX).is_file()

    def named_tokenizer(self, path: Path) -> str | None:
        return _metadata(path).tokenizer

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        endings = tuple(self.ending + each for each in (_INDEX, _METADATA, ".loss"))
        return stand_alone(token_files, endings)

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        metadata, ends, size = _metadata(path), _document_ends(path), path.stat().st_size
        indexed = None if ends is None else int(ends[-1:].sum())
        fitting = [each for width, each in _DTYPES.items() if int(width) * (indexed or 0) == size]
        stream = read_bare(path, metadata.dtype or next(iter(fitting), dtype))
        for ending, count in [(_INDEX, indexed), (_METADATA, metadata.token_count)]:
            if count not in (None, stream.count):
                raise ExplorerError(
                    f"{path} has {stream.count:,} tokens, but {path.name}{ending} says {count:,}. "
                    f"One of them is cut off, or they do not belong together."
                )
        return replace(stream, document_ends=ends)


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _metadata(tokens: Path) -> _Metadata:
    """Its first line is the tokenizer, in newer files with "|" and the width; then the count."""
    path = _beside(tokens, _METADATA)
    if not path.is_file():
        return _Metadata()
    with explained("read", path), open_regular(path) as file:
        text = file.read(_MOST_METADATA_BYTES).decode(errors="replace")
    first, count, *_ = [*map(str.strip, text.splitlines()), "", ""]
    tokenizer, width = first.rsplit("|", 1) if "|" in first else (first, None)
    if width is not None and width not in _DTYPES:
        raise ExplorerError(f"{path} is damaged: it gives {width!r} bytes a token, not 2 or 4.")
    is_count = count.isdecimal() and len(count) < 20
    return _Metadata(tokenizer or None, _DTYPES.get(width or ""), int(count) if is_count else None)


def _document_ends(tokens: Path) -> Indices | None:
    path = _beside(tokens, _INDEX)
    if not path.is_file():
        return None
    with explained("read", path), open_regular(path) as file:
        data = file.read()
    if len(data) % 8:
        raise ExplorerError(f"{path} is cut off: its size is no multiple of 8 bytes.")
    ends = np.frombuffer(data, "<i8")
    if len(backward := np.flatnonzero(np.diff(ends, prepend=0) < 0)):
        raise ExplorerError(f"{path} is damaged: document {backward[0]:,} ends before it starts.")
    return ends


DATATROVE = Datatrove()
