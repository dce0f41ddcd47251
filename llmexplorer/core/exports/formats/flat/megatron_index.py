"""The `.idx` of a Megatron dataset: the type of its `.bin`, its sequences and its documents."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained

SIGNATURE = b"MMIDIDX\0\0"
_VERSION = 1
_HEADER = struct.Struct("<9sQBQQ")  # signature, version, type, sequences, documents + 1
_DTYPES = {1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 8: "uint16"}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


class Index(NamedTuple):
    dtype: str
    token_count: int
    document_ends: Indices


def index_size(sequences: int, documents: int) -> int:
    return _HEADER.size + (4 + 8) * sequences + 8 * (documents + 1)


def encode_index(edges: Indices, dtype: str) -> Iterator[bytes]:
    """Yields an index with one sequence for each document. `edges` starts at 0."""
    count = len(edges) - 1
    yield _HEADER.pack(SIGNATURE, _VERSION, _CODES[dtype], count, count + 1)
    for block in blocks(range(count)):
        yield np.diff(edges[block.start : block.stop + 1]).astype("<i4").tobytes()
    for block in blocks(range(count)):
        yield (edges[block.start : block.stop] * np.dtype(dtype).itemsize).astype("<i8").tobytes()
    for block in blocks(range(count + 1)):
        yield np.arange(block.start, block.stop, dtype="<i8").tobytes()


def read_index(path: Path) -> Index:
    """Returns the index only if its three tables agree with each other."""
    with explained("read", path), open_regular(path) as file:
        dtype, sequences, documents = _checked_header(path, file.read(_HEADER.size))
        lengths = np.frombuffer(file.read(4 * sequences), "<i4")
        edges = _edges(path, lengths, np.frombuffer(file.read(8 * sequences), "<i8"), dtype)
        firsts = np.frombuffer(file.read(8 * (documents + 1)), "<i8")
    if firsts[0] != 0 or firsts[-1] != sequences:
        raise ExplorerError(
            f"{path} is damaged: its documents cover the sequences {firsts[0]:,} to "
            f"{firsts[-1]:,}, not 0 to {sequences:,}."
        )
    if len(backward := np.flatnonzero(firsts[1:] < firsts[:-1])):
        raise ExplorerError(f"{path} is damaged: document {backward[0]:,} ends before it starts.")
    return Index(dtype, int(edges[-1]), edges[firsts[1:]])


def _checked_header(path: Path, header: bytes) -> tuple[str, int, int]:
    if not SIGNATURE.startswith(header[: len(SIGNATURE)]):
        raise ExplorerError(
            f"{path} is damaged, or no Megatron index: it does not start with MMIDIDX. Without "
            f"it, the .bin beside it is read as bare IDs."
        )
    if len(header) < _HEADER.size:
        raise ExplorerError(f"{path} is cut off: it has no whole Megatron header.")
    _, version, code, sequences, edge_count = _HEADER.unpack(header)
    if version != _VERSION:
        raise ExplorerError(f"{path} has Megatron version {version}, which is unknown here.")
    if code not in _DTYPES:
        raise ExplorerError(f"{path} names the type {code}, which is none of Megatron's integers.")
    size, expected = path.stat().st_size, index_size(sequences, edge_count - 1)
    if size != expected or not edge_count:
        raise ExplorerError(
            f"{path} is damaged or cut off: it has {size:,} bytes, and its header calls for "
            f"{expected:,}."
        )
    return _DTYPES[code], sequences, edge_count - 1


def _edges(path: Path, lengths: Ids, starts: Indices, dtype: str) -> Indices:
    """Returns the token at which each sequence starts, and last their total."""
    if len(negative := np.flatnonzero(lengths < 0)):
        raise ExplorerError(f"{path} is damaged: sequence {negative[0]:,} has a negative length.")
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=edges[1:])
    width = np.dtype(dtype).itemsize
    if len(misplaced := np.flatnonzero(starts != edges[:-1] * width)):
        at = misplaced[0]
        raise ExplorerError(
            f"{path} is damaged: sequence {at:,} starts at byte {starts[at]:,}, but those before "
            f"it end at {edges[at] * width:,}."
        )
    return edges
