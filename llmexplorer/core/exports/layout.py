"""Which files an export has, what goes into each, and how large they will be."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import format_size
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports import batches_format, flat_formats, tokens_format
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.windows import Windows

MOST_SHARDS = 20_000
_MOST_SHARD_ROWS = 8_000_000  # a shard's starts are sorted in memory
TRAIN, VALIDATION = "train", "validation"
_PREFIXES = {TRAIN: "train", VALIDATION: "val"}
_CONTAINER_BYTES = 2600  # at most, for the zip, the pickle and a meta without sources


@dataclass(frozen=True)
class Part:
    name: str
    split: str
    side: Windows
    span: range  # its batches; in a flat format, its tokens
    size: int  # of its data


def validation_sibling(path: Path) -> Path:
    return path.with_name(f"{path.stem}.val{path.suffix}")


def lay_out(corpus: Corpus, plan: Plan, settings: ExportSettings) -> list[Part]:
    parts: list[Part] = []
    for split, side in zip(_PREFIXES, plan.sides, strict=False):
        batches = range(side.batch_count)[settings.batches if split == TRAIN else slice(None)]
        if settings.is_flat:
            parts += _flat_parts(corpus, split, side, settings.format)
        elif settings.shard_size:
            parts += _shards(corpus, split, side, batches, settings.format, settings.shard_size)
        else:
            out, rows = Path(os.path.realpath(settings.out)), len(side.rows_of(batches))
            size = rows * batches_format.row_size(side.spec.max_length)
            if settings.format == "tokens":
                size = side.token_count * corpus.tokens.itemsize + 8 * rows
            name = validation_sibling(out).name if split == VALIDATION and out.name else out.name
            parts.append(Part(name, split, side, batches, size))
    return parts


def _flat_parts(corpus: Corpus, split: str, side: Windows, format_name: str) -> Iterator[Part]:
    tokens, prefix = range(side.first_token, side.end_token), _PREFIXES[split]
    if format_name == "nanogpt":
        yield Part(f"{prefix}.bin", split, side, tokens, 2 * len(tokens))
        return
    for number, span in enumerate(_cut(tokens, flat_formats.LLMC_SHARD_TOKENS)):
        size = flat_formats.LLMC_HEADER_BYTES + corpus.tokens.itemsize * len(span)
        yield Part(f"{prefix}_{number:06d}.bin", split, side, span, size)


def _shards(
    corpus: Corpus, split: str, side: Windows, batches: range, format_name: str, shard_size: int
) -> Iterator[Part]:
    spec, token_size = side.spec, corpus.tokens.itemsize
    row_size, fixed = batches_format.row_size(spec.max_length), 0
    if format_name == "tokens":
        row_size, fixed = (
            tokens_format.shard_row_size(spec, token_size),
            token_size * spec.max_length,
        )
    room = shard_size - fixed - _CONTAINER_BYTES - 2 * len(json.dumps(corpus.facts.sources))
    each = max(1, min(room // row_size, _MOST_SHARD_ROWS) // spec.batch_size)
    if len(batches) > each * MOST_SHARDS:
        enough = shard_size - room + -(-len(batches) // MOST_SHARDS) * row_size * spec.batch_size
        raise ExplorerError(
            f"That would be over {MOST_SHARDS:,} shards, which is the limit. Raise the shard size "
            f"to more than {format_size(enough)}."
        )
    for number, span in enumerate(_cut(batches, each)):
        size = fixed + len(side.rows_of(span)) * row_size
        yield Part(f"{_PREFIXES[split]}_{number:06d}.pt", split, side, span, size)


def _cut(whole: range, size: int) -> Iterator[range]:
    return (whole[first : first + size] for first in range(0, len(whole), size))
