"""The `nanogpt` and `llmc` formats: token IDs in a row, bare or behind a header."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from llmexplorer.core.base.arrays import BLOCK_VALUES, Ids, token_blocks
from llmexplorer.core.base.errors import ExplorerError, explained

LLMC_HEADER_BYTES = 256 * 4
LLMC_SHARD_TOKENS = 10**8
_LLMC_KINDS = {"uint16": (20240520, 1), "uint32": (20240801, 7)}  # magic number and version


def write_flat(file: IO[bytes], tokens: Ids, span: range, format_name: str) -> Iterator[int]:
    """Yields the size of each block written. For `nanogpt`, the IDs must fit 16 bits."""
    dtype = "uint16" if format_name == "nanogpt" else tokens.dtype.name
    if format_name == "llmc":
        header = np.zeros(LLMC_HEADER_BYTES // 4, "<i4")
        header[:3] = *_LLMC_KINDS[dtype], len(span)
        yield file.write(header.data)
    for block in token_blocks(tokens, span):
        yield file.write(block.astype(np.dtype(dtype).newbyteorder("<")).data)


def llmc_dtype(path: Path) -> str | None:
    """None if the file has no llm.c header."""
    with explained("read", path), path.open("rb") as file:
        magic = int.from_bytes(file.read(4), "little")
    return next((dtype for dtype, kind in _LLMC_KINDS.items() if kind[0] == magic), None)


@dataclass(frozen=True)
class FlatFile:
    path: Path
    dtype: str
    offset: int
    count: int

    @classmethod
    def open(cls, path: Path, dtype_if_bare: str) -> "FlatFile":
        declared = llmc_dtype(path)
        dtype, offset = declared or dtype_if_bare, LLMC_HEADER_BYTES if declared else 0
        count, odd_bytes = divmod(path.stat().st_size - offset, np.dtype(dtype).itemsize)
        if declared:
            header = np.fromfile(path, "<i4", 3).tolist()
            if len(header) == 3 and header[1] != _LLMC_KINDS[dtype][1]:
                raise ExplorerError(f"{path} has llm.c version {header[1]}, which is unknown here.")
            if odd_bytes or header[2:] != [count]:
                raise ExplorerError(
                    f"{path} is damaged or cut off: its size does not match its header."
                )
        elif odd_bytes:
            raise ExplorerError(
                f"{path} is a binary file whose size does not fit {dtype} token IDs. It is cut "
                f"off, of another type (--dtype), or no token file."
            )
        return cls(path, dtype, offset, count)

    def blocks(self) -> Iterator[Ids]:
        """With ordinary reads: a mapped file that someone cuts short would kill the process."""
        dtype = np.dtype(self.dtype).newbyteorder("<")
        with explained("read", self.path), self.path.open("rb") as file:
            file.seek(self.offset)
            while data := file.read(BLOCK_VALUES * dtype.itemsize):
                yield np.frombuffer(data, dtype, len(data) // dtype.itemsize)
