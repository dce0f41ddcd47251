"""`llmc`: shards of token IDs, each behind a header of 256 int32."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.exports.formats.flat.bare_ids import read_blocks
from llmexplorer.core.exports.formats.flat.flat_format import Gpt2Format
from llmexplorer.core.exports.layout.format import Export, PlannedFile, TokenStream
from llmexplorer.core.exports.layout.manifest import name_in_folder
from llmexplorer.core.tokenizers.base import Tokenizer

SHARD_TOKENS = 10**8
_HEADER_BYTES = 256 * 4


class _Signature(NamedTuple):
    magic: int
    version: int


_SIGNATURES = {"uint16": _Signature(20240520, 1), "uint32": _Signature(20240801, 7)}


def shards_of(tokens: range) -> list[range]:
    """Cuts a side into shards. Each must give a batch, so a tiny last one is evened out."""
    shards = list(pieces_of(tokens, SHARD_TOKENS))
    if len(shards) > 1 and len(shards[-1]) < SHARD_TOKENS // 50:
        both = range(shards[-2].start, tokens.stop)
        shards[-2:] = pieces_of(both, -(-len(both) // 2))
    return shards


def _declared_dtype(path: Path) -> str | None:
    with explained("read", path), open_regular(path) as file:
        magic = int.from_bytes(file.read(4), "little")
    return next((dtype for dtype, each in _SIGNATURES.items() if each.magic == magic), None)


class ShardedFormat(Gpt2Format):
    """Writes each side as numbered shards, each with a header."""

    def files_of(self, split: str, tokens: range, export: Export) -> list[PlannedFile]:
        dtype, files = self.dtype(export.corpus), []
        for number, shard in enumerate(shards_of(tokens)):
            size = len(self.header(0, dtype)) + np.dtype(dtype).itemsize * len(shard)
            files.append(
                PlannedFile(name_in_folder(split, self.ending, number), split, shard, size)
            )
        return files


class LlmC(ShardedFormat):
    name = "llmc"
    summary = "shards with headers, for llm.c"
    ending = ".bin"
    trainer = "llm.c"
    usual_read: Mapping[str, int] = {"B": 4, "T": 1024}

    def header(self, token_count: int, dtype: str) -> bytes:
        numbers = np.array([*_SIGNATURES[dtype], token_count], "<i4")
        return numbers.tobytes().ljust(_HEADER_BYTES, b"\0")

    def vocabulary_trouble(self, tokenizer: Tokenizer) -> str:
        if tokenizer.vocabulary.dtype.itemsize > 2:
            return (
                f"The IDs of {tokenizer.name} need uint32, which llm.c's C loader refuses. Its "
                f"Llama trainer in Python reads them, given {tokenizer.n_vocab:,} entries."
            )
        return (
            f"llm.c assumes GPT-2's vocabulary. Give its model {tokenizer.n_vocab:,} entries, and "
            f"let it decode with {tokenizer.name}."
        )

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() == self.ending and _declared_dtype(path) is not None

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        return bool(token_files) and all(map(self.claims, token_files))

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        declared = _declared_dtype(path)
        if declared is None or path.stat().st_size < _HEADER_BYTES:
            raise ExplorerError(f"{path} is damaged or cut off: it has no whole llm.c header.")
        _, version, count = np.fromfile(path, "<i4", 3).tolist()
        if version != _SIGNATURES[declared].version:
            raise ExplorerError(f"{path} has llm.c version {version}, which is unknown here.")
        if path.stat().st_size != _HEADER_BYTES + count * np.dtype(declared).itemsize:
            raise ExplorerError(
                f"{path} is damaged or cut off: its size does not match its header."
            )
        return TokenStream(path, read_blocks(path, declared, _HEADER_BYTES), count)


LLMC = LlmC()
