"""Unpack gzip, bzip2, xz and Zstandard streams, to their proper end or not at all.

The standard readers will not do: some stop without a word at a cut, or at a damaged second stream.
"""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import format_size
from llmexplorer.core.sources.unpacking.blocks import BLOCK_BYTES, Blocks

# Real text shrinks 3 to 10 times, and the most repetitive logs about 100 times.
MOST_EXPANSION = 500
ANY_EXPANSION_BYTES = 256_000_000
_PIECE_BYTES = 1 << 15  # of input, which bounds what gzip gives at once


class Expansion:
    """How much one file on disk has grown to, through all its layers."""

    def __init__(self, name: str, packed_size: int) -> None:
        self._name, self._packed_size, self._size = name, packed_size, 0

    def add(self, size: int) -> None:
        self._size += size
        self.require_modest(self._size, self._packed_size)

    def require_modest(self, size: int, packed_size: int) -> None:
        if size > max(ANY_EXPANSION_BYTES, MOST_EXPANSION * packed_size):
            raise ExplorerError(
                f"{self._name} expands to over {MOST_EXPANSION} times its size and over "
                f"{format_size(ANY_EXPANSION_BYTES)}, which is the limit. If that is intended, "
                f"unpack it and open the result."
            )


class _Gzip:
    """zlib with the interface of the bz2 and lzma decompressors."""

    needs_input = True

    def __init__(self) -> None:
        self._inner: Any = zlib.decompressobj(16 + zlib.MAX_WBITS)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        return bytes(self._inner.decompress(data))  # a piece grows 1,032 times at most

    @property
    def eof(self) -> bool:
        return bool(self._inner.eof)

    @property
    def unused_data(self) -> bytes:
        return bytes(self._inner.unused_data)


def _zstandard() -> Any:
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})


_KINDS: list[tuple[tuple[str, ...], bytes, Callable[[], Any]]] = [
    ((".gz", ".gzip", ".tgz"), rb"\x1f\x8b\x08", _Gzip),
    ((".bz2", ".tbz", ".tbz2"), rb"BZh[1-9]1AY&SY", bz2.BZ2Decompressor),
    ((".xz", ".txz"), rb"\xfd7zXZ\0", lzma.LZMADecompressor),
    ((".zst", ".zstd", ".tzst"), rb"\x28\xb5\x2f\xfd", _zstandard),
]


def compression_of(name: str, head: bytes) -> tuple[Callable[[], Any], str] | None:
    """Returns the decompressor, by the content or else by the ending, and the unpacked name."""
    by_content = [new for _, magic, new in _KINDS if re.match(magic, head)]
    for endings, _magic, new in _KINDS:
        if name.lower().endswith(endings):
            stem, _, ending = name.rpartition(".")
            return [*by_content, new][0], f"{stem}.tar" if ending.startswith("t") else stem
    return (by_content[0], name) if by_content else None


def damaged(name: str) -> ExplorerError:
    return ExplorerError(f"{name} is damaged or cut off. Copy or download it again.")


def unpack(blocks: Blocks, new: Callable[[], Any], name: str, expansion: Expansion) -> Blocks:
    """While the output grows suspiciously fast we read ahead, so that a bomb is refused at once."""
    held: list[bytes] = []
    held_size = size = 0
    for packed_size, data in _decompress(blocks, new, name):
        held.append(data)
        held_size, size = held_size + len(data), size + len(data)
        expansion.add(len(data))
        expansion.require_modest(size, packed_size)
        if held_size >= BLOCK_BYTES and size <= MOST_EXPANSION * packed_size:
            yield from _evenly(held)
            held_size = 0
    yield from _evenly(held)


def _evenly(held: list[bytes]) -> Blocks:
    data = b"".join(held)
    held.clear()
    for start in range(0, len(data), BLOCK_BYTES):
        yield data[start : start + BLOCK_BYTES]


def _decompress(blocks: Blocks, new: Callable[[], Any], name: str) -> Iterator[tuple[int, bytes]]:
    """Yields the packed bytes used so far, and new output. Streams may follow one another."""
    stream, used = new(), 0
    for block in blocks:
        for start in range(0, len(block), _PIECE_BYTES):
            data = block[start : start + _PIECE_BYTES]
            used += len(data)
            while data or not (stream.eof or stream.needs_input):
                if stream.eof:
                    if not (data := data.lstrip(b"\0")):  # padding
                        break
                    stream = new()
                try:
                    output = stream.decompress(data, BLOCK_BYTES)
                except Exception as error:  # each library has its own kind
                    raise damaged(name) from error
                yield used, output
                data = stream.unused_data if stream.eof else b""
    if not stream.eof:
        raise damaged(name)
