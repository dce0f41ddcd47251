"""Get the stream of tokens back from an export's rows, with the settings that give those rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from llmexplorer.core.base.arrays import Ids, blocks, token_blocks
from llmexplorer.core.exports.meta import Meta, spec_of
from llmexplorer.core.exports.reading import ExportedRows
from llmexplorer.core.exports.tokens_format import StoredTokens
from llmexplorer.core.sampling.spec import SamplingSpec


@dataclass(frozen=True)
class Restored:
    stream: Iterable[Ids]
    token_count: int
    spec: SamplingSpec
    warning: str = ""  # set where this is not the whole of its side


def restore(rows: ExportedRows, side: Meta) -> Restored:
    """`side` has the first token, the token count and the IDs that are in no row."""
    spec, file = replace(spec_of(rows.meta), validation=0, split_at_document=False), rows.files[0]
    if isinstance(file, StoredTokens) and not file.is_shard:
        return Restored(token_blocks(file.tokens, range(len(file.tokens))), len(file.tokens), spec)
    if side.get("unused_ids") is not None:
        span = range(side["first_token"], side["first_token"] + side["token_count"])
        return Restored(_in_text_order(rows, span, side["unused_ids"]), len(span), spec)
    if not spec.shuffle and spec.stride <= spec.max_length + 1:
        first = int(file.corpus_starts[0])
        span = range(first, first + (len(rows) - 1) * spec.stride + spec.max_length + 1)
        warning = f"This export holds only the tokens {span[0]:,} to {span[-1]:,} of its corpus."
        return Restored(_in_text_order(rows, span, []), len(span), spec, warning)
    # The same batches, from a text that is just their rows.
    length, order = spec.max_length + 1, f"seed {spec.seed}" if spec.shuffle else "unshuffled"
    warning = (
        f"This export holds only scattered windows (stride {spec.stride:,}, {order}), "
        f"so its rows stand one after another here, at stride {length:,}."
    )
    stream = (
        _whole_rows(rows, np.array(span)).reshape(-1) for span in blocks(range(len(rows)), length)
    )
    return Restored(
        stream, len(rows) * length, replace(spec, stride=length, shuffle=False), warning
    )


def _whole_rows(rows: ExportedRows, indices: Ids) -> Ids:
    """Each input with the last token of its target."""
    inputs, targets = rows.pairs(indices.astype(np.int64))
    return np.column_stack([inputs, targets[:, -1]])


def _in_text_order(rows: ExportedRows, span: range, unused: list[int]) -> Iterator[Ids]:
    """Lay the rows back where they stood, and fill what they leave open from `unused`."""
    starts = np.concatenate([file.corpus_starts for file in rows.files])
    order, length = np.argsort(starts), rows.meta["max_length"] + 1
    done, used = span.start, 0
    for block in blocks(range(len(order)), length):
        indices = order[block.start : block.stop]
        first = min(done, int(starts[indices[0]]))
        stretch = np.full(int(starts[indices[-1]]) + length - first, -1, np.int64)
        stretch[(starts[indices] - first)[:, None] + np.arange(length)] = _whole_rows(rows, indices)
        stretch = stretch[done - first :]
        gaps = np.flatnonzero(stretch < 0)
        stretch[gaps] = unused[used : used + len(gaps)]
        done, used = done + len(stretch), used + len(gaps)
        yield stretch
    yield np.array(unused[used:], np.int64)
