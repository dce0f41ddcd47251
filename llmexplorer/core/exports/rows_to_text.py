"""Get the text back from an export's rows, with the settings that give those rows again."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, blocks, token_blocks
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.exports.boundaries import stored_document_ends
from llmexplorer.core.exports.file_names import VALIDATION
from llmexplorer.core.exports.format import Contents, TokenStream
from llmexplorer.core.exports.meta import CUT, Meta, has_validation, spec_of
from llmexplorer.core.exports.stored_rows import StoredSide
from llmexplorer.core.exports.stream_tokens import StreamTokens
from llmexplorer.core.sampling.batches import Batches

MOST_UNUSED_IDS = 65_536


def unused_ids(tokens: StreamTokens, batches: Batches) -> list[int] | None:
    """Returns the IDs that are in no row, such as the tail, or None if they are many.

    An export stores them, so that its rows can be opened again as its whole text.
    """
    side = batches.windows
    if side.token_count - side.row_count * (side.spec.max_length + 1) > MOST_UNUSED_IDS:
        return None
    used = side.covered_by(batches.kept_runs(), with_targets=True)
    gap_starts = np.append(side.first_token, used.stops)
    gap_stops = np.append(used.starts, side.end_token)
    if (gap_stops - gap_starts).sum() > MOST_UNUSED_IDS:
        return None
    gaps = zip(gap_starts.tolist(), gap_stops.tolist(), strict=True)
    return [
        token_id for start, stop in gaps for token_id in tokens.read(range(start, stop)).tolist()
    ]


def join_sides(meta: Meta, sides: list[Contents]) -> Contents:
    """Joins training and validation into the corpus that they were, if both are whole."""
    if len(sides) == 2 and not any(side.warnings for side in sides):
        training, validation = sides
        ends = None
        if training.document_ends is not None and validation.document_ends is not None:
            ends = np.append(
                training.document_ends, validation.document_ends + training.streams[0].count
            )
        return Contents(
            training.streams + validation.streams, spec_of(meta), [], ends, meta.get(CUT)
        )
    if has_validation(meta) and meta.get("split") != VALIDATION:
        sides[0].warnings.append(Problem(Kind.PARTIAL_EXPORT, "Only the training side is shown."))
    return sides[0]


def text_of_side(path: Path, rows: StoredSide, side: Meta) -> Contents:
    """Returns one side's text. `side` has its first token, its count and its unused IDs."""
    spec, file = replace(spec_of(rows.meta), validation=0, split_at_document=False), rows.files[0]
    if file.whole_side is not None:
        span = range(len(file.whole_side))
        whole = TokenStream(path, token_blocks(file.whole_side, span), len(span))
        return Contents([whole], spec, [], stored_document_ends([side]))
    if side.get("unused_ids") is not None:
        span = range(side["first_token"], side["first_token"] + side["token_count"])
        stream = _in_text_order(rows, span, side["unused_ids"])
        whole = TokenStream(path, stream, len(span))
        return Contents([whole], spec, [], stored_document_ends([side]))
    length = spec.max_length + 1
    if not spec.shuffle and spec.stride <= length:
        span = range(int(file.positions[0]), int(rows.files[-1].positions[-1]) + length)
        stream = _in_text_order(rows, span, [])
        warning = f"This export holds only the tokens {span[0]:,} to {span[-1]:,} of its corpus."
    else:  # the same batches, from a text that is just their rows
        order = f"seed {spec.seed}" if spec.shuffle else "unshuffled"
        span = range(len(rows) * length)
        stream = _end_to_end(rows, length)
        warning = (
            f"This export holds only scattered windows (stride {spec.stride:,}, {order}), "
            f"so its rows stand one after another here, at stride {length:,}."
        )
        spec = replace(spec, stride=length, shuffle=False)
    partial = Problem(Kind.PARTIAL_EXPORT, warning, facts={"rows": len(rows)})
    return Contents([TokenStream(path, stream, len(span))], spec, [partial])


def _end_to_end(rows: StoredSide, length: int) -> Iterator[Ids]:
    for block in blocks(range(len(rows)), length):
        yield _whole_rows(rows, np.array(block)).reshape(-1)


def _whole_rows(rows: StoredSide, indices: Ids) -> Ids:
    """Returns each input with the last token of its target."""
    inputs, targets = rows.pairs(indices.astype(np.int64))
    return np.column_stack([inputs, targets[:, -1]])


def _in_text_order(rows: StoredSide, span: range, unused: list[int]) -> Iterator[Ids]:
    """Lays the rows back where they stood, and fills what they leave open from `unused`."""
    starts = np.concatenate([file.positions for file in rows.files])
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
