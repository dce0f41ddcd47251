"""`npy`: shards of token IDs as NumPy files. Dolma's files have this ending and no header."""

import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format

from llmexplorer.core.base.disk.export_marks import NAME_IN_FOLDER
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats.flat.bare_ids import (
    first_id_fault,
    read_bare,
    read_blocks,
    stand_alone,
    starts_with,
)
from llmexplorer.core.exports.formats.flat.llmc import ShardedFormat
from llmexplorer.core.exports.layout.format import Export, TokenStream
from llmexplorer.core.exports.layout.manifest import Manifest

_SHARD_NAME = re.compile(r"(.*_)?(train|val)_\d{6}\.npy")


class Npy(ShardedFormat):
    name = "npy"
    summary = "NumPy shards, for build-nanogpt"
    ending = ".npy"
    trainer = "build-nanogpt"
    usual_read: Mapping[str, int] = {"B": 64, "T": 1024}

    def header(self, token_count: int, dtype: str) -> bytes:
        stored, header = np.dtype(dtype).newbyteorder("<"), io.BytesIO()
        fields = {"descr": stored.str, "fortran_order": False, "shape": (token_count,)}
        npy_format.write_array_header_1_0(header, fields)
        return header.getvalue()

    def trainer_problems(self, export: Export) -> list[Problem]:
        problems = super().trainer_problems(export)
        if stray := _mistaken_for_shards(export.settings.out):
            message = (
                f"{self.trainer} takes every file with 'train' or 'val' in its name for a shard, "
                f"and will fail on {stray[0]}. Move that out of the folder."
            )
            problems.append(Problem(Kind.BAD_INPUT, message))
        return problems

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        blocks = _read_array(path).blocks  # ours are never bare
        return (yield from first_id_fault(path, blocks, listed.meta["vocab_size"]))

    def opening_code(self, path: Path, dtype: str) -> str:
        return f'np.load({str(path)!r}, mmap_mode="r")'

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() == self.ending or self.names_its_type(path)

    def names_its_type(self, path: Path) -> bool:
        return starts_with(path, npy_format.MAGIC_PREFIX)

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        are_shards = all(_SHARD_NAME.fullmatch(path.name) for path in token_files)
        return bool(token_files) and (are_shards or stand_alone(token_files, (".csv.gz",)))

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        return _read_array(path) if self.names_its_type(path) else read_bare(path, dtype)


def _mistaken_for_shards(folder: Path) -> list[str]:
    with suppress(OSError):  # as a rule it is not there yet
        names = [name for name in os.listdir(folder) if "train" in name or "val" in name]
        return sorted(name for name in names if not _is_of_an_export(name))
    return []


def _is_of_an_export(name: str) -> bool:
    """Such files make way for the new export."""
    endings = (".npy", ".bin", ".idx", ".pt")
    is_numbered = (parts := NAME_IN_FOLDER.fullmatch(name)) and parts["number"]
    return bool(is_numbered or (parts and name.endswith(endings)))


def _read_array(path: Path) -> TokenStream:
    """Reads the header as text, so an array of objects is refused without being unpickled."""
    with explained("read", path), open_regular(path) as file:
        try:
            if npy_format.read_magic(file) == (1, 0):
                shape, _, dtype = npy_format.read_array_header_1_0(file)
            else:
                shape, _, dtype = npy_format.read_array_header_2_0(file)
        except (ValueError, SyntaxError, TypeError, TokenError):
            raise ExplorerError(
                f"{path} is damaged or cut off: it has no whole NumPy header."
            ) from None
        offset = file.tell()
    if len(shape) != 1 or dtype.kind not in "iu":
        raise ExplorerError(
            f"{path} holds an array of {dtype} with shape {shape}. Token IDs must be a 1-D array "
            f"of integers."
        )
    size, expected = path.stat().st_size, offset + shape[0] * dtype.itemsize
    if size != expected:
        raise ExplorerError(
            f"{path} is damaged or cut off: it has {size:,} bytes, and its header calls for "
            f"{expected:,}."
        )
    return TokenStream(path, read_blocks(path, dtype.str, offset), shape[0])


NPY = Npy()
